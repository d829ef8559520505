import zlib

import pytest

from tests.support import samples
from workflows.extraction import limits

LAUGHS = '<!ENTITY e0 "ha">' + "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10}">' for n in range(1, 10))


def feed(doctype, title):
    return f"<!DOCTYPE rss {doctype}>\n<rss><channel><item><title>{title}</title></item></channel></rss>"


def test_an_archive_that_unpacks_past_the_limit_is_not_opened(refusal):
    bomb = samples.archive({"word/document.xml": [b" " * limits.MEGABYTE] * 251})
    assert refusal(bomb, "text") == "extract_limit: This file unpacks to 251 MB; the limit is 250 MB."


def test_a_pdf_that_unpacks_past_the_limit_is_not_opened(refusal):
    page = zlib.compress(b" " * 10 * limits.MEGABYTE)
    assert refusal(samples.pdf(*[page] * 26), "text") == "extract_limit: This PDF unpacks past the limit of 250 MB."


@pytest.mark.parametrize("format", ["feed", "data"])
def test_entities_do_not_unpack(format, refusal):
    assert "entities" in refusal(feed(f"[{LAUGHS}]", "&e9;"), format)


def test_entities_do_not_unpack_in_a_word_document(refusal):
    assert "entities" in refusal(samples.word(samples.paragraph("&e9;"), f"<!DOCTYPE d [{LAUGHS}]>"), "text")


@pytest.mark.parametrize(
    ("corner", "message"),
    [("XFD1048576", "5,000,000 cells"), ("CA1048576", "the limit of 1 GB"), ("Z300000", "300,000 rows")],
)
def test_a_sparse_sheet_fails_alone(corner, message, extract, refusal):
    book = samples.workbook(A=lambda book, sheet: (sheet.write("A1", "a"), sheet.write(corner, "b")))
    assert message in refusal(book, "rows")
    assert extract("a\n1", "rows")["count"] == 1


def test_rows_are_refused_only_past_their_limit(extract, refusal):
    assert extract("a\n" + "1\n" * limits.ROWS, "rows")["count"] == limits.ROWS
    assert "limit of 100,000" in refusal("a\n" + "1\n" * (limits.ROWS + 1), "rows")


def test_a_result_is_refused_past_its_limit(refusal):
    assert "limit of 50 MB" in refusal("a" * 60_000 + "\n" + "1\n" * 1000, "rows")


def test_nothing_that_a_file_names_is_fetched_or_opened(extract, refusal, http_server, tmp_path):
    (path := tmp_path / "feed.xml").write_text(samples.RSS)
    for address in (f"{http_server.url}/feed.xml", str(path), path.as_uri()):
        assert "This is plain text" in refusal(address, "feed")
        assert extract(feed(f'SYSTEM "{address}"', "A"), "feed")["count"] == 1
        for format in ("feed", "data"):
            assert "entities" in refusal(feed(f'[<!ENTITY e SYSTEM "{address}">]', "&e;"), format)
        assert extract(f'<p>A<img src="{address}"><iframe src="{address}">', "text")["text"] == "A"
    assert not http_server.requests
