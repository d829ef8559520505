"""XML as a JSON value: an element is its text, or a mapping of its @attributes, its children and its #text."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NoReturn
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from workflows.extraction import limits
from workflows.extraction.errors import PastLimit, Unreadable

Path = tuple[str, ...]


def read(text: str, lists: Sequence[str]) -> dict[str, Any]:
    """An element is a list if its name is in `lists`, or if it repeats anywhere at the same path."""
    root = _parse(text)
    repeating: set[Path] = set()
    _note_repeats(root, (), repeating)

    def value(element: Element, path: Path) -> Any:
        if not (len(element) or element.attrib):
            return (element.text or "").strip()
        found: dict[str, Any] = {f"@{name}": text for name, text in element.items()}
        for child in element:
            below = (*path, child.tag)
            if child.tag in lists or below in repeating:
                found.setdefault(child.tag, []).append(value(child, below))
            else:
                found[child.tag] = value(child, below)
        if any(text and text.strip() for text in (element.text, *(child.tail for child in element))):
            found["#text"] = "".join(element.itertext()).strip()
        return found

    return {root.tag: value(root, ())}


def _parse(text: str) -> Element:
    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler = builder.data
    parser.EntityDeclHandler = parser.SkippedEntityHandler = _refuse_entity
    try:
        parser.Parse(text.lstrip(), True)
    except expat.ExpatError as error:
        line = error.lineno + text[: len(text) - len(text.lstrip())].count("\n")
        cause = f"{expat.ErrorString(error.code)} (line {line}, column {error.offset + 1})"
        raise Unreadable(f"This XML is damaged or cut short: {cause}.") from None
    return builder.close()


def _refuse_entity(*declaration: Any) -> NoReturn:
    raise Unreadable("This XML has entities of its own, which can unpack without end or open other files.")


def _note_repeats(element: Element, path: Path, repeating: set[Path]) -> None:
    if len(path) >= limits.DEPTH // 2:  # Each level may become a list and a mapping.
        raise PastLimit(f"This XML nests deeper than the limit of {limits.DEPTH // 2} levels.")
    if len(element) > 1:
        repeating.update((*path, tag) for tag, count in Counter(child.tag for child in element).items() if count > 1)
    for child in element:
        _note_repeats(child, (*path, child.tag), repeating)
