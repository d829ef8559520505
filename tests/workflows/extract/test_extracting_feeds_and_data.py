import pytest

from synapse.formats.exact import ExactNumber
from tests.support.samples import ERROR_PAGE, RSS

ITEMS = [
    {
        "id": "007",
        "title": "Café & bar",
        "link": "https://news.example.com/1?a=1&b=2",
        "published": "2027-01-04T08:00:00Z",
        "summary": "It opens.",
    },
    {
        "id": "https://news.example.com/2",
        "title": "Second",
        "link": "https://news.example.com/2",
        "published": "2027-01-03T10:00:00Z",
        "summary": "Long",
    },
]
IN_THE_WILD = {
    "plain": RSS,
    "a byte-order mark and blank lines": "\ufeff\n\n" + RSS,
    "a warning from PHP": "<br />\n<b>Warning</b>: deprecated<br />\n" + RSS,
    "bare ampersands": RSS.replace("&amp;", "&"),
    "HTML's entities": RSS.replace("é", "&eacute;"),
    "Latin-1": RSS.replace("UTF-8", "ISO-8859-1").encode("latin-1"),
    "UTF-8 that says otherwise": RSS.replace("UTF-8", "ISO-8859-1"),
    "UTF-16": RSS.replace("UTF-8", "UTF-16").encode("utf-16"),
    "a zone's name": RSS.replace("+0100", "CET"),
    "a style sheet": RSS.replace("?>", '?><?xml-stylesheet href="a.xsl"?><!-- <item> -->', 1),
    "a note at the end": RSS + "<!-- cached -->\nServed in 0.2 s",
}


@pytest.mark.parametrize("way", IN_THE_WILD)
def test_rss_gives_the_same_items_however_it_is_served(way, extract):
    assert extract(IN_THE_WILD[way], "feed") == {"items": ITEMS, "count": 2}


def test_atom_gives_each_entrys_page_and_plain_words(extract):
    atom = """<feed xmlns="http://www.w3.org/2005/Atom" xml:base="https://a.example.com/"><title>A</title>
      <entry><id>tag:a,2027:1</id><title type="html">A &lt;em&gt;b&lt;/em&gt;</title>
        <link rel="edit" href="/edit"/><link href="/1"/><updated>2027-01-04T09:00:00-05:00</updated>
        <content type="xhtml"><div xmlns="http://www.w3.org/1999/xhtml"><p>1 &lt; 2</p></div></content></entry>
      <entry><id>urn:2</id><title>Use &lt;b&gt;</title></entry></feed>"""
    assert [list(item.values()) for item in extract(atom, "feed")["items"]] == [
        ["tag:a,2027:1", "A b", "https://a.example.com/1", "2027-01-04T14:00:00Z", "1 < 2"],
        ["urn:2", "Use <b>", None, None, ""],
    ]


def test_rss_1_and_an_empty_feed_are_read(extract):
    rdf = """<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="http://purl.org/rss/1.0/">
      <channel><items><rdf:Seq/></items></channel><item rdf:about="urn:1"><title>A</title></item></rdf:RDF>"""
    assert [item["id"] for item in extract(rdf, "feed")["items"]] == ["urn:1"]
    assert extract("<rss><channel><title>A</title></channel></rss>", "feed") == {"items": [], "count": 0}


def test_items_with_neither_id_nor_web_address_still_differ(extract):
    items = "<item><title>A</title><link>javascript:go()</link></item><item><title>B</title></item>"
    first, second = extract(f"<rss><channel>{items}</channel></rss>", "feed")["items"]
    assert first["link"] is None
    assert first["id"] != second["id"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (ERROR_PAGE, "wrong_format: This is a web page (“502 Bad Gateway”), not an RSS or Atom feed"),
        ("<Error><Code>AccessDenied</Code></Error>", "It begins “<Error><Code>AccessDenied"),
        ("Too many requests", "It begins “Too many requests”"),
        ("<feed><product>1</product></feed>", "not an RSS or Atom feed"),
        ("", "is empty"),
        (RSS[: RSS.index("<item><title>Second")], "cut short"),
    ],
)
def test_what_is_no_whole_feed_is_not_an_empty_or_a_shorter_one(content, message, refusal):
    assert message in refusal(content, "feed")


def test_json_keeps_its_numbers_exact(extract):
    data = extract('\ufeff{"a": 0.12345678901234567890, "b": 12345678901234567890, "c": "007"}', "data")["data"]
    assert data == {"a": "0.12345678901234567890", "b": 12345678901234567890, "c": "007"}
    assert (type(data["a"]), type(data["c"])) == (ExactNumber, str)


def test_json_lines_give_a_list(extract):
    assert extract('{"a": "x\u2028y"}\r\n\r\n{"a": 2}\r\n', "data")["data"] == [{"a": "x\u2028y"}, {"a": 2}]
    assert extract('{"a": 1}\r{"a": 2}\r', "data")["data"] == [{"a": 1}, {"a": 2}]
    assert extract('{"a": 1}\n', "data", {"name": "one.jsonl"})["data"] == [{"a": 1}]


def test_xml_gives_text_and_lists_of_one_shape(extract):
    xml = """<?xml version="1.0" encoding="ISO-8859-1"?><orders>
      <order id="007"><line>é</line><line/></order><order><line>b</line><x:sum in="EUR">1.50</x:sum></order></orders>"""
    orders = [{"@id": "007", "line": ["é", ""]}, {"line": ["b"], "x:sum": {"@in": "EUR", "#text": "1.50"}}]
    assert extract(xml.encode("latin-1"), "data")["data"] == {"orders": {"order": orders}}
    assert extract("<a><b>1</b></a>", "data", lists=["b"])["data"] == {"a": {"b": ["1"]}}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"a": 1}\n{"a": 2}\n{"a"', "not valid JSON: Expecting ':' delimiter (line 3"),
        ('{\n"a": [1,', "(line 2, column 9)"),
        ("<a><b>1</b>", "This XML is damaged or cut short"),
        (ERROR_PAGE, "This is a web page"),
        ("a,b\n1,2", "This is plain text, not JSON"),
        ("[" * 200 + "]" * 200, "extract_limit: This JSON nests deeper"),
        ("<a>" * 60 + "</a>" * 60, "extract_limit: This XML nests deeper"),
    ],
)
def test_data_that_cannot_be_read_says_where(content, message, refusal):
    assert message in refusal(content, "data")
