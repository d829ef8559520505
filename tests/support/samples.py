"""Small files of each kind that the `extract` step reads."""

import io
import zipfile
import zlib

import xlsxwriter

RSS = """<?xml version="1.0" encoding="UTF-8"?>
<rss version="2.0" xmlns:content="http://purl.org/rss/1.0/modules/content/" xmlns:dc="http://purl.org/dc/elements/1.1/">
<channel><title>News</title><link>https://news.example.com/</link>
<item><title>Café &amp; bar</title><link>https://news.example.com/1?a=1&amp;b=2</link>
  <guid isPermaLink="false">007</guid><pubDate>Mon, 04 Jan 2027 09:00:00 +0100</pubDate>
  <description><![CDATA[<p>It <b>opens</b>.</p><script>track()</script>]]></description></item>
<item><title>Second</title><link>/2</link><dc:date>2027-01-03T10:00:00Z</dc:date>
  <content:encoded>&lt;p&gt;Long&lt;/p&gt;</content:encoded></item>
</channel></rss>
"""

ERROR_PAGE = "<!DOCTYPE html>\n<html><head><title>502 Bad Gateway</title></head><body><h1>Sorry</h1></body></html>"


def archive(parts):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as zipped:
        for name, content in parts.items():
            with zipped.open(name, "w") as part:
                for piece in [content.encode()] if isinstance(content, str) else content:
                    part.write(piece)
    return file.getvalue()


def word(body, prolog=""):
    namespace = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    document = f'{prolog}<w:document xmlns:w="{namespace}"><w:body>{body}</w:body></w:document>'
    return archive({"word/document.xml": document})


def paragraph(text):
    return f"<w:p><w:r><w:t>{text}</w:t></w:r></w:p>"


def workbook(**sheets):
    """Each sheet is a list of rows, or a function of the workbook and the sheet that fills it."""
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True, "default_date_format": "dd/mm/yyyy hh:mm"}) as book:
        for name, content in sheets.items():
            sheet = book.add_worksheet(name)
            if callable(content):
                content(book, sheet)
            else:
                for number, row in enumerate(content):
                    sheet.write_row(number, 0, row)
    return file.getvalue()


def pdf(*pages, trailer=b""):
    """A page is its text, None for a scan, or bytes for a compressed stream of drawing commands."""
    kids = b" ".join(b"%d 0 R" % (4 + 2 * index) for index in range(len(pages)))
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Kids[%s]/Count %d>>" % (kids, len(pages)),
        b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>",
    ]
    for page in pages:
        if page is None:
            page = zlib.compress(b"q 600 0 0 800 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q")
        elif isinstance(page, str):
            page = zlib.compress(b"BT /F 12 Tf 72 700 Td (%s) Tj ET" % page.encode("cp1252"))
        objects.append(
            b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources<</Font<</F 3 0 R>>>>/Contents %d 0 R>>"
            % (len(objects) + 2)
        )
        objects.append(b"<</Filter/FlateDecode/Length %d>>\nstream\n%s\nendstream" % (len(page), page))
    file, table = b"%PDF-1.4\n", b"0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(file)
        file += b"%d 0 obj\n%s\nendobj\n" % (number, content)
    size = len(objects) + 1
    ending = b"xref\n0 %d\n%strailer\n<</Size %d/Root 1 0 R%s>>\nstartxref\n%d\n%%%%EOF\n"
    return file + ending % (size, table, size, trailer, len(file))
