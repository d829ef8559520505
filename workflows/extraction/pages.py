"""The text of HTML, as a reader sees it: a line for each block, and a tab between a table's cells."""

import re
from collections.abc import Iterator
from itertools import islice

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from workflows.extraction.errors import NotFound, Unreadable, quoted

_UNSEEN = {"script", "style", "template", "noscript", "head", "svg", "iframe", "select", "datalist", "rp"}
_PARAGRAPHS = {"p", "h1", "h2", "h3", "h4", "h5", "h6", "table", "blockquote", "pre", "hr", "article", "section"}
_LINES = {
    *("div", "li", "ul", "ol", "dl", "dt", "dd", "tr", "caption", "figure", "figcaption", "address", "details"),
    *("summary", "header", "footer", "main", "nav", "aside", "form", "fieldset", "legend", "center", "option"),
}
# What would read as something else if it ran into its neighbours: 10² as 102, or an old price as part of the new one.
_MARKS = {"sup": ("^", ""), "del": ("~~", "~~"), "s": ("~~", "~~"), "strike": ("~~", "~~"), "button": (" ", " ")}
_HIDING_STYLE = re.compile(r"(?:^|;)\s*display\s*:\s*none", re.IGNORECASE)
_MAIN = "main:not([hidden]), [role=main]:not([hidden])"
_MENUS = "nav, [role=navigation]"
_FRAME = ":is(header, footer, aside):not(article *, section *), [role=banner], [role=contentinfo]"
_SPACES = re.compile(r"\s+")
_NEEDS_SCRIPTS = "If the page is filled in by JavaScript, read the address that it gets its data from."


def of_page(html: str, select: str | None) -> str:
    """The text of what `select` matches or, without it, of the page's content. Raises rather than give none."""
    page = LexborHTMLParser(html)
    if select is not None:
        return _selected(page, select)
    for menu in reversed(page.css(_MENUS)):
        menu.decompose()
    if text := _joined(_outermost(page.css(_MAIN))):
        return text
    whole = _joined(page.css("body"))
    for part in reversed(_outermost(page.css(_FRAME))):
        if part.css_first("h1") is None:
            part.decompose()
    if text := _joined(page.css("body")) or whole:
        return text
    raise Unreadable(f"This page has no text. {_NEEDS_SCRIPTS}")


def of_fragment(html: str) -> str:
    """All the text of a piece of HTML, which may be none."""
    return _joined(LexborHTMLParser(html).css("body"))


def _selected(page: LexborHTMLParser, select: str) -> str:
    try:
        found = _outermost(page.css(select))
    except SelectolaxError:
        raise Unreadable(f"{quoted(select)} is not a CSS selector. Write one such as “main .price”.") from None
    if not found:
        title = page.css_first("title")
        named = f" {quoted(title.text())}" if title is not None else ""
        raise NotFound(f"Nothing on the page{named} matches {quoted(select)}. {_NEEDS_SCRIPTS}")
    if not (text := _joined(found)):
        raise NotFound(f"What matches {quoted(select)} has no text. {_NEEDS_SCRIPTS}")
    return text


def _outermost(nodes: list[LexborNode]) -> list[LexborNode]:
    """Each once, and without those that are inside another."""
    by_id = {node.mem_id: node for node in nodes}
    return [node for node in by_id.values() if not any(above.mem_id in by_id for above in _ancestors(node))]


def _ancestors(node: LexborNode) -> Iterator[LexborNode]:
    above = node.parent
    while above is not None:
        yield above
        above = above.parent


def _joined(nodes: list[LexborNode]) -> str:
    return "\n".join(filter(None, map(_text, nodes)))


def _text(root: LexborNode) -> str:
    if root.tag == "meta":
        return (root.attrs.get("content") or "").strip()
    written: list[str] = []
    breaks = 0  # Owed before the next words.
    for piece in _pieces(root):
        if isinstance(piece, int):
            breaks = max(breaks, piece)
            continue
        if breaks or not written or written[-1][-1] in " \t\n":
            piece = piece if isinstance(piece, _Preformatted) else piece.lstrip(" ")
        if piece:
            written.append("\n" * breaks + piece)
            breaks = 0
    lines = "".join(written).replace(" \t", "\t").split("\n")
    return re.sub(r"\n{3,}", "\n\n", "\n".join(line.rstrip() for line in lines)).strip("\n")


class _Preformatted(str):
    """Text whose white space counts."""


def _pieces(root: LexborNode) -> Iterator[str | int]:
    """Text, and the numbers of line breaks between it. Not recursive, since unclosed tags can nest very deep."""
    stack: list[tuple[LexborNode | str | int, bool]] = [(root, False)]
    while stack:
        node, is_preformatted = stack.pop()
        if isinstance(node, str | int):
            yield node
        elif node.is_text_node:
            text = (node.text_content or "").replace("\xad", "")
            yield _Preformatted(text) if is_preformatted else _SPACES.sub(" ", text)
        elif node.is_element_node and (node is root or not _is_hidden(node)):
            before, after = _around(node)
            yield from before
            stack.append((after, False))
            is_preformatted = is_preformatted or node.tag in ("pre", "script")
            stack.extend((child, is_preformatted) for child in reversed(list(node.iter(include_text=True))))


def _is_hidden(node: LexborNode) -> bool:
    return node.tag in _UNSEEN or "hidden" in node.attrs or bool(_HIDING_STYLE.search(node.attrs.get("style") or ""))


def _around(node: LexborNode) -> tuple[list[str | int], str | int]:
    """What stands before an element's content, and what after."""
    tag, parent = node.tag or "", node.parent
    if tag == "br":
        return ["\n"], 0
    if tag in ("td", "th"):
        return [], "\t"
    if tag in _MARKS and node.text(strip=True):
        return [_MARKS[tag][0]], _MARKS[tag][1]
    if tag in ("p", "div") and parent is not None and parent.tag in ("td", "th") and _is_short(parent):
        return [" "], " "  # Word puts each cell's text in a paragraph. The row stays on one line.
    breaks = 2 if tag in _PARAGRAPHS else int(tag in _LINES)
    return [breaks], breaks


def _is_short(cell: LexborNode) -> bool:
    """Whether a cell holds a value, and not a whole column of a page that is laid out as a table."""
    return next(islice(cell.iter(), 3, None), None) is None
