"""A message's blocks as a flat list of parts, since neither Slack nor Teams can nest one block in another."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal, NamedTuple

from synapse.messages import markdown
from synapse.messages import text as plain_text
from synapse.messages.blocks import NO_DATA, Block, Chart, Column, Figures, Markdown, Table, named
from synapse.outbound.errors import OutboundError

if TYPE_CHECKING:
    from markdown_it.tree import SyntaxTreeNode

MAX_LINK_CHARACTERS = 40_000  # Checked early: a short text can name one long address again and again.
WIDEST_PADDED = 40  # A longer cell pushes its own row out of line, and leaves the other rows narrow.

_STYLES = {"strong": "bold", "em": "italic", "s": "strike", "code_inline": "code"}


class Span(NamedTuple):
    """Text in one style. A line break is a span of its own."""

    text: str
    styles: frozenset[str] = frozenset()  # Of bold, italic, strike and code.
    url: str = ""


@dataclass(frozen=True)
class Paragraph:
    spans: Sequence[Span]
    kind: Literal["text", "heading", "code"] = "text"
    is_quoted: bool = False
    depth: int = 0  # How many lists it is in.
    starts_item: bool = False
    number: int | None = None  # Of its item, in a numbered list.


class Rule:
    """A line across the message."""


Part = Paragraph | Rule | Figures | Table  # A table here has rows, and its title is a heading before it.

LINE_BREAK = Span("\n")


def of(blocks: Sequence[Block]) -> list[list[Part]]:
    """The parts of each block."""
    return [_of_block(block, named(number, block)) for number, block in enumerate(blocks, 1)]


def _of_block(block: Block, name: str) -> list[Part]:
    if isinstance(block, Markdown):
        tree = markdown.parse(block.text)
        if sum(len(str(node.attrs["href"])) for node in tree.walk() if node.type == "link") > MAX_LINK_CHARACTERS:
            fault = f"{name} has too many long links for a chat. Use fewer, or send the message by email."
            raise OutboundError(fault, code="message_too_large")
        return list(_parts(tree.children, Paragraph(())))
    if isinstance(block, Figures):
        return [block] if block.items else []
    table = block.as_table() if isinstance(block, Chart) else block
    title: list[Part] = [Paragraph([Span(one_line(table.title))], "heading")] if table.title.strip() else []
    return [*title, Paragraph([Span(NO_DATA, frozenset({"italic"}))]) if table.is_empty else table]


def cells(table: Table) -> list[list[str]]:
    """Its headings and then its rows, with each cell on one line."""
    return [[one_line(cell) for cell in row] for row in [[column.title for column in table.columns], *table.rows]]


def widths(rows: Sequence[Sequence[str]]) -> list[int]:
    """The width of each column in a fixed-width font."""
    return [min(max(map(plain_text.width, column)), WIDEST_PADDED) for column in zip(*rows, strict=True)]


def aligned(table: Table) -> list[str]:
    """Its lines for a fixed-width font, with numbers to the right and a rule under the headings."""
    headings, *rows = cells(table)
    wanted = widths([headings, *rows])

    def line(row: Sequence[str]) -> str:
        gaps = (" " * (width - plain_text.width(cell)) for cell, width in zip(row, wanted, strict=True))
        padded = zip(map(_isolated, row), gaps, table.columns, strict=True)
        return "  ".join(gap + cell if column.is_numeric else cell + gap for cell, gap, column in padded).rstrip()

    return [line(headings), line(["-" * width for width in wanted]), *map(line, rows)]


def one_line(text: str) -> str:
    return " ".join(text.split())


def _isolated(cell: str) -> str:
    """Arabic or Hebrew would otherwise draw the numbers beside it into its own order, and so swap the columns."""
    is_right_to_left = not cell.isascii() and any(unicodedata.bidirectional(each) in ("R", "AL") for each in cell)
    return f"\u200e{cell}\u200e" if is_right_to_left else cell


def _parts(nodes: Sequence["SyntaxTreeNode"], place: Paragraph) -> Iterator[Part]:
    """`place` is an empty paragraph that says which lists and quotes the nodes are in."""
    for node in nodes:
        if node.type in ("bullet_list", "ordered_list"):
            for number, item in enumerate(node.children, int(node.attrs.get("start", 1))):
                counted = number if node.type == "ordered_list" else None
                yield from _item(item, replace(place, depth=place.depth + 1, number=counted))
        elif node.type == "blockquote":
            yield from _parts(node.children, replace(place, is_quoted=True))
        elif node.type == "hr":
            yield Rule()
        elif node.type == "table":
            yield _table(node)
        elif node.type in ("fence", "code_block"):
            if node.content.strip():
                yield replace(place, spans=[Span(node.content.rstrip("\n"))], kind="code")
        elif spans := list(_spans(node, Span(""))):
            yield replace(place, spans=spans, kind="heading" if node.type == "heading" else "text")


def _item(item: "SyntaxTreeNode", place: Paragraph) -> list[Part]:
    parts = list(_parts(item.children, place))
    first = parts[0] if parts else None
    if isinstance(first, Paragraph) and first.depth == place.depth and first.kind != "code":
        return [replace(first, starts_item=True), *parts[1:]]
    return [replace(place, spans=[Span(" ")], starts_item=True), *parts]


def _spans(node: "SyntaxTreeNode", around: Span) -> Iterator[Span]:
    if node.type in _STYLES:
        around = around._replace(styles=around.styles | {_STYLES[node.type]})
    if node.type == "hardbreak":
        yield LINE_BREAK
    elif node.type in ("text", "code_inline"):
        if node.content:
            yield around._replace(text=node.content)
    elif node.type == "link":
        link = around._replace(url=str(node.attrs["href"]))
        yield from [span for child in node.children for span in _spans(child, link)] or [link._replace(text=link.url)]
    else:
        for child in node.children:
            yield from _spans(child, around)


def _table(node: "SyntaxTreeNode") -> Table:
    headings, *rows = markdown.cells(node)
    aligned = zip(headings, markdown.alignments(node), strict=True)
    columns = [Column(_cell(heading), is_numeric=side == "right") for heading, side in aligned]
    return Table(columns, [[_cell(each) for each in row] for row in rows])


def _cell(node: "SyntaxTreeNode") -> str:
    """A cell is plain text, so the addresses of its links follow it."""
    spans = list(_spans(node, Span("")))
    addresses = dict.fromkeys(span.url for span in spans if span.url not in ("", span.text))
    return "".join(span.text for span in spans) + "".join(f" ({url})" for url in addresses)
