"""`format: text`: the words of a web page, a PDF, a Word document or a text file."""

import io
import re
import zlib
from typing import Any

from workflows.extraction import limits, pages
from workflows.extraction.errors import PastLimit, Unreadable
from workflows.extraction.sources import Kind, Source

_CONTROLS = re.compile(r"[\x00-\x08\x0b\x0e-\x1f]")
_COMPRESSED = re.compile(rb">>\s*stream\r?\n(?=x[\x01\x5e\x9c\xda])")
_SCAN = "It may be a scan: have its text recognised (OCR) first."


def read(source: Source, *, select: str | None = None) -> dict[str, Any]:
    kind = source.kind
    if kind is Kind.HTML or (kind in (Kind.PLAIN, Kind.XML) and (select is not None or source.has_html)):
        text = pages.of_page(source.text(forgiving=True), select)
    elif select is not None:
        raise source.is_not("a web page, which “select” needs")
    elif kind is Kind.PDF:
        text = _of_pdf(source.data)
    elif kind is Kind.WORD:
        text = _of_word(source.data)
    elif kind is Kind.PLAIN:
        text = source.text()
    else:
        raise source.is_not("a web page, a PDF or a Word document")
    return {"text": _CONTROLS.sub("", re.sub(r"\r\n?", "\n", text)).rstrip()}


def _of_pdf(data: bytes) -> str:
    import pypdfium2

    if b"%%EOF" not in data.rstrip(b"\0 \r\n")[-4096:]:  # PDFium would give the pages that it can still find.
        raise Unreadable("This PDF is damaged or cut short.")
    if b"/Encrypt" not in data:
        _check_streams(data)
    try:
        with pypdfium2.PdfDocument(data) as document:
            texts = [_of_pdf_page(page) for page in document]
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY):
            raise Unreadable("This PDF is encrypted. Save it without a password.") from None
        raise Unreadable("This PDF is damaged or cut short.") from None
    if not any(texts):
        raise Unreadable(f"This PDF has no text. {_SCAN}")
    shown = (f"[Page {number} is a picture, with no text.]" if t is None else t for number, t in enumerate(texts, 1))
    return "\n\n".join(filter(None, shown))


def _check_streams(data: bytes) -> None:
    """PDFium reads a page whose compressed content is damaged as blank, or only as far as the damage."""
    room = limits.UNPACKED_BYTES
    for found in _COMPRESSED.finditer(data):
        description = data[max(0, found.start() - 1000) : found.start()].rpartition(b" obj")[2]
        if b"/FlateDecode" not in description or b"/Image" in description or b"/Length1" in description:
            continue  # Pictures and fonts hold no text.
        try:
            room -= len(zlib.decompressobj().decompress(data[found.end() : data.find(b"endstream", found.end())], room))
        except zlib.error as error:
            if "data check" not in str(error):  # Some programs write a wrong checksum, or none.
                raise Unreadable("This PDF is damaged: a part of it cannot be unpacked.") from None
        if room <= 0:
            raise PastLimit(f"This PDF unpacks past the limit of {limits.UNPACKED_BYTES // limits.MEGABYTE} MB.")


def _of_pdf_page(page: Any) -> str | None:
    """None if something is drawn on the page, but none of it is text."""
    # PDFium joins a word that is broken over two lines, and marks the place of its hyphen.
    text = re.sub("[\x02\ufffe]", "-", page.get_textpage().get_text_range()).strip()
    is_blank = not text and next(page.get_objects(), None) is None
    page.close()
    return text if text or is_blank else None


def _of_word(data: bytes) -> str:
    import mammoth

    converted = mammoth.convert_to_html(
        io.BytesIO(data), convert_image=lambda image: [], include_embedded_style_map=False, external_file_access=False
    )
    if text := pages.of_fragment(converted.value):
        return text
    raise Unreadable(f"This Word document has no text. {_SCAN}")
