import pytest

from tests.support import samples
from tests.support.samples import paragraph

PAGE = """<!doctype html><title>Shop</title><style>p {color: red}</style>
<header>Acme</header><nav><a href="/">Home</a></nav>
<h1>Café   <em>prices</em></h1><script>track()</script><p hidden>Sold out</p>
<p>One<br>Two &amp; 10<sup>2</sup><p class="price"><del>9</del><span class="price">7</span> €
<table><tr><th>Size<th>Note<th>Price<tr><td>S<td><td> 007 </table><pre>a
  b</pre><div id="app"></div><footer>Imprint</footer>"""
CONTENT = "Café prices\n\nOne\nTwo & 10^2\n\n~~9~~7 €\n\nSize\tNote\tPrice\nS\t\t007\n\na\n  b"


def test_a_page_gives_what_a_reader_sees_without_its_menus(extract):
    assert extract(PAGE, "text") == {"text": CONTENT}
    assert extract(PAGE, "text", select="body")["text"] == f"Acme\nHome\n\n{CONTENT}\n\nImprint"
    assert extract("<div>Cookies?</div><main><p>News</p></main>", "text")["text"] == "News"


def test_a_selector_gives_each_match_once(extract):
    assert extract(PAGE, "text", select="h1, .price, p.price")["text"] == "Café prices\n~~9~~7 €"


@pytest.mark.parametrize(
    ("select", "message"),
    [
        (".cost", "not_in_file: Nothing on the page “Shop” matches “.cost”"),
        ("#app", "not_in_file: What matches “#app” has no text"),
        ("p[", "is not a CSS selector"),
        ("", "is not a CSS selector"),
    ],
)
def test_a_selector_that_finds_no_text_fails(select, message, refusal):
    assert message in refusal(PAGE, "text", select=select)


@pytest.mark.parametrize(
    ("content", "source"),
    [
        ("<p>Café".encode("cp1252"), {"charset": "iso-8859-1"}),
        ("<p>Café".encode("cp1252"), {"encoding": "windows-1252", "charset": "utf-8"}),
        ("<meta charset=latin1><p>Café".encode("cp1252"), {}),
        ("<meta charset=latin1><p>Café".encode(), {"charset": "iso-8859-1"}),
        ("<p>Café".encode("utf-16"), {}),
    ],
)
def test_a_page_is_read_in_its_encoding(content, source, extract):
    assert extract(content, "text", source)["text"] == "Café"


def test_plain_text_stays_as_it_is_and_unclosed_tags_lose_nothing(extract):
    assert extract("a < b\r\n  ada <ada@example.com>", "text")["text"] == "a < b\n  ada <ada@example.com>"
    assert extract("<html>" + "<span>" * 3000 + "deep", "text")["text"] == "deep"


def test_a_piece_of_a_page_is_html_too(extract):
    assert extract("<ul><li>One<li>Two</ul>", "text")["text"] == "One\nTwo"


def test_a_pdf_gives_its_pages_and_says_which_are_pictures(extract):
    text = extract(samples.pdf("Café 007", None, "End"), "text")["text"]
    assert text == "Café 007\n\n[Page 2 is a picture, with no text.]\n\nEnd"


def test_a_word_document_gives_its_paragraphs_and_tables_without_what_was_deleted(extract):
    deleted = "<w:p><w:del><w:r><w:delText>Old</w:delText></w:r></w:del></w:p>"
    row = f"<w:tr><w:tc>{paragraph('Fee')}</w:tc><w:tc>{paragraph('007')}</w:tc></w:tr>"
    document = samples.word(f"{paragraph('A &lt;b&gt; é')}{deleted}<w:tbl>{row}{row}</w:tbl>")
    assert extract(document, "text")["text"] == "A <b> é\n\nFee\t007\nFee\t007"


LOCK = b"/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<%s>/U<%s>>>" % (b"ab" * 32, b"cd" * 32)
WITHOUT_TEXT = {
    "This PDF has no text. It may be a scan": samples.pdf(None, None),
    "This PDF is encrypted": samples.pdf("Secret", trailer=LOCK),
    "This PDF is damaged or cut short": samples.pdf("One", "Two")[:-250],
    "This PDF is damaged": b"%PDF-1.4 nonsense %%EOF",
    "a part of it cannot be unpacked": samples.pdf("One", b"x\x9cnot compressed at all"),
    "This Word document has no text": samples.word("<w:p/>"),
    "it cannot be unpacked": samples.word(paragraph("One"))[:-30],
    "may be damaged": samples.word("<w:p>"),
    "This file is encrypted": b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"),
    "the old format (.doc)": b"\xd0\xcf\x11\xe0" + "WordDocument".encode("utf-16-le"),
    "a picture": b"\x89PNG\r\n",
    "This page has no text": "<html><script>render()</script><div id=app></div>",
    "is empty": " \n",
    "use “format: feed”": samples.RSS,
    "use “format: rows”": samples.workbook(A=[["a"]]),
    "“encoding: windows-1252”": "<p>Café au lait".encode("cp1252"),
}


@pytest.mark.parametrize("message", WITHOUT_TEXT)
def test_a_file_without_text_to_read_says_why(message, refusal):
    assert message in refusal(WITHOUT_TEXT[message], "text")
