"""The ways to write one edit into a YAML document's text, the best first. `editing` finds out which reads back."""

import re
from collections.abc import Iterator
from typing import Any

from synapse.formats import layout, writing
from synapse.formats.documents import Path
from synapse.formats.layout import Node

_COMMENT = re.compile(r"[ \t]+#[^\r\n]*")
_EMPTY_LINES = re.compile(r"(?: *\r?\n)*")
_COMMENT_LINES = re.compile(r"(?: *\r?\n| +#.*\n?)*")


def replacing(text: str, node: Node, value: Any) -> Iterator[str]:
    if node.parent is None or not node.parent.is_block:
        space = " " if node.start == node.end else ""
        yield spliced(text, node.start, node.end, space + writing.on_one_line(value))
        return
    has_lines = node.is_block or node.is_block_text
    on_first_line = node.start if node.is_block_text else node.lead
    after = _COMMENT.match(text, text.find(" ", on_first_line) if node.is_block_text else on_first_line)
    comment = after if has_lines else _COMMENT.match(text, node.end) or after
    is_item, is_in_brackets = text[node.head : node.lead] == "-", not has_lines and bool(node.parts)
    in_lines = (writing.after_dash if is_item else writing.after_name)(value, layout.column(text, node.head))
    on_one_line = " " + writing.on_one_line(value)
    if not has_lines and node.start < node.end and (is_in_brackets or "\n" not in in_lines):
        yield spliced(text, node.start, node.end, on_one_line[1:])
    for written in (in_lines, on_one_line):
        first, line_break, rest = written.partition("\n")
        kept = comment[0] if comment and comment.start() < layout.line_end(text, node.lead) else ""
        yield spliced(text, node.lead, layout.line_end(text, node.end), first + kept + line_break + rest)


def adding(text: str, parent: Node, index: int, one: dict[str, Any] | list[Any]) -> Iterator[str]:
    parts, inline = [*parent.parts.values()], writing.on_one_line(one)[1:-1]
    if not parent.is_block:
        at, written = (parts[index].head, f"{inline}, ") if index < len(parts) else (parts[-1].end, f", {inline}")
        yield spliced(text, at, at, written)
        return
    column = layout.column(text, parts[0].head)
    for written in (writing.as_block(one, column), inline if isinstance(one, dict) else f"- {inline}"):
        if index:
            at = layout.line_end(text, parts[index - 1].end)
            yield spliced(text, at, at, "\n" + " " * column + written)
        elif _starts_its_line(text, parts[0]):
            at = _top(text, parts[0])
            yield spliced(text, at, at, " " * column + written + "\n")
        else:
            yield spliced(text, parts[0].head, parts[0].head, written + "\n" + " " * column)


def removing(text: str, node: Node, key: str | int) -> Iterator[str]:
    assert node.parent
    siblings, place = [*node.parent.parts.values()], [*node.parent.parts].index(key)
    if node.parent.is_block and _starts_its_line(text, node):
        top = _top(text, node) if isinstance(key, int) else layout.line_start(text, node.head)
        below = layout.next_line(text, node.end)
        leaves_a_gap = place == 0 or text.endswith(("\n\n", "\n\r\n"), 0, top)
        yield spliced(text, top, layout.past(_EMPTY_LINES, text, below) if leaves_a_gap else below, "")
        yield spliced(text, top, layout.past(_COMMENT_LINES, text, below), "")  # Text under a `|` would take them in.
    elif place + 1 < len(siblings):
        yield spliced(text, node.head, siblings[place + 1].head, "")
    else:
        yield spliced(text, siblings[place - 1].end, node.end, "")


def copying(text: str, original: Path, copy: Path) -> Iterator[str]:
    """Write an item's copy as the original is written, where both stand on lines of their own."""
    root = layout.of(text)
    source, target = root.at(original), root.at(copy)
    if all(each.parent and each.parent.is_block and _starts_its_line(text, each) for each in (source, target)):
        old, new = layout.column(text, source.head), layout.column(text, target.head)
        lines = text[_top(text, source) : layout.line_end(text, source.end)]
        moved = re.sub(rf"(?m)^ {{0,{old}}}(?=[^\r\n])", " " * new, lines) if old != new else lines
        yield text[: layout.line_start(text, target.head)] + moved + text[layout.line_end(text, target.end) :]
    yield text


def _starts_its_line(text: str, node: Node) -> bool:
    return not text[layout.line_start(text, node.head) : node.head].strip()


def _top(text: str, node: Node) -> int:
    """The start of an item's line, or of the comment lines that stand just above it and in its column."""
    top, comment = layout.line_start(text, node.head), " " * layout.column(text, node.head) + "#"
    while top and text.startswith(comment, above := layout.line_start(text, top - 1)):
        top = above
    return top


def spliced(text: str, start: int, end: int, written: str) -> str:
    return text[:start] + (written.replace("\n", "\r\n") if "\r\n" in text else written) + text[end:]
