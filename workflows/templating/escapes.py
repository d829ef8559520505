"""Keeping a value as text where it lands: in a page, or in the path of a URL."""

import html
import re
from typing import Any
from urllib.parse import quote, unquote

from workflows.templating import syntax, values

LINK_SCHEMES = {"http", "https", "mailto", "tel", "cid"}
# Stands before the HTML that a filter has made, until `html_whole` has seen where it landed. No value can hold a "<".
MARKUP_FOLLOWS = "<!--markup-->"

_HTML_TAG = re.compile(r"""<[a-z](?:[^>"']|"[^"]*+"|'[^']*+')*+>""", re.IGNORECASE)
_TAG_START = re.compile(r"<[a-z]", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"""([\w:-]++)\s*=\s*("[^"]*"|'[^']*'|[^\s>]+)""")
_LINK_ATTRIBUTES = {"href", "xlink:href", "src", "action", "formaction", "background", "poster", "data"}
_SCHEME = re.compile(r"([a-z][a-z0-9+.-]*):")
_PICTURE = re.compile(r"data:image/(?:png|jpeg|gif|webp)[;,]")
_QUOTED = re.compile(r""""[^"]*"|'[^']*'""")


def html_value(value: Any) -> str:
    return html.escape(values.text(value))


def check_html_source(source: str) -> None:
    """Refuse a template that prints a value inside an HTML tag without quotes.

    Escaping protects a value between tags or between quotes. Elsewhere a space would start a new attribute.
    """
    pieces, position = [], 0
    for tag in syntax.tags(source):
        pieces += [source[position : tag.start], "\0" if source.startswith("{{", tag.start) else ""]
        position = tag.end
    for markup in _HTML_TAG.findall("".join(pieces) + source[position:]):
        if "\0" in _QUOTED.sub("", markup):
            raise ValueError('a value inside an HTML tag needs quotes, as in <a href="{{ link }}">')


def html_whole(page: str) -> str:
    """Disarm links that would run code. Done on the whole page, since two values can make one link."""
    *before_markup, rest = page.split(MARKUP_FOLLOWS)
    if any(_TAG_START.search(_HTML_TAG.sub("", piece)) for piece in before_markup):
        raise ValueError("as_markdown makes HTML, so it cannot stand inside a tag. Leave it out there")
    page = "".join([*before_markup, rest])
    return _HTML_TAG.sub(lambda tag: _ATTRIBUTE.sub(_disarmed, tag[0]), page)


def _disarmed(attribute: re.Match[str]) -> str:
    if attribute[1].lower() not in _LINK_ATTRIBUTES:
        return attribute[0]
    # Browsers drop control characters and leading spaces before they look for the scheme.
    address = re.sub(r"[\x00-\x20]", "", html.unescape(attribute[2].strip("\"'"))).lower()
    scheme = _SCHEME.match(address)
    if scheme is None or scheme[1] in LINK_SCHEMES or _PICTURE.match(address):
        return attribute[0]
    return f'{attribute[1]}="#"'


def path_value(value: Any) -> str:
    """A value, percent-encoded as one segment of a path."""
    if value is None or value == "":
        # `/tickets/{{ id }}` would otherwise address every ticket.
        raise ValueError("a value in the path is empty")
    return quote(values.text(value), safe="")


def path_whole(path: str) -> str:
    """Return a rendered path, unless it has a `.` or `..` segment."""
    # Decoded first, because some servers decode %2F before they resolve dots.
    if {".", ".."} & set(re.split(r"[/\\]", unquote(path.partition("?")[0]))):
        raise ValueError("the path has a “.” or “..” part, which would lead to another address")
    return path
