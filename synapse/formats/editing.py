"""Changes one part of a YAML document's text, and leaves every other character as it is.

Loading and dumping would re-wrap and re-quote what a person wrote. So each edit replaces only its own stretch of the
text, and the result is read again: an edit that does not give exactly the value asked for raises `DocumentError`.
"""

import contextlib
import json
from collections.abc import Callable, Iterator
from copy import deepcopy
from typing import Any

from synapse.formats import documents, layout, splicing, writing
from synapse.formats.documents import DocumentError, Fault, Path

_BOM = "\ufeff"
_CANNOT = "This change cannot be made in the way that the YAML is written. Make it in the YAML."

Attempts = Callable[[str], Iterator[str]]  # Ways to make an edit in a text, the best first.


def put(text: str, path: Path, value: Any) -> str:
    """Set a value, making any mappings that lead to it. Of a mapping or list, only what differs is written."""
    wanted = documents.load(text).value
    if wanted is None:
        return _fill_empty(text, _nested(path, value))
    old = wanted
    for depth, key in enumerate(path):
        if old is None:
            return put(text, path[:depth], _nested(path[depth:], value))
        if isinstance(old, dict) and isinstance(key, str) and key not in old:
            old[key] = _nested(path[depth + 1 :], value)
            return _add(text, path[:depth], len(old) - 1, {key: old[key]}, wanted)
        old = _part(old, (key,))
    if _same(old, value):
        return text
    if isinstance(old, dict) and isinstance(value, dict) and old and value and _keeps_order(old, value):
        return _put_names(text, path, old, value)
    if isinstance(old, list) and isinstance(value, list) and old and value:
        return _put_items(text, path, old, value)
    if not path:
        return _checked(text, value, lambda each: splicing.replacing(each, layout.of(each), value))
    _part(wanted, path[:-1])[path[-1]] = value
    return _checked(text, wanted, lambda each: splicing.replacing(each, layout.of(each).at(path), value))


def remove(text: str, path: Path) -> str:
    """Remove a name with its value, if it is there, or a list's item with the comment lines just above it."""
    wanted = documents.load(text).value
    try:
        _part(wanted, path)
    except DocumentError:
        return text
    parent = _part(wanted, path[:-1])
    del parent[path[-1]]
    if not parent:
        return put(text, path[:-1], parent)
    return _checked(text, wanted, lambda each: splicing.removing(each, layout.of(each).at(path), path[-1]))


def insert(text: str, path: Path, index: int, value: Any) -> str:
    """Add an item to a list, before the one that is now at `index`. A missing list is made."""
    wanted = documents.load(text).value
    try:
        items = _part(wanted, path)
    except DocumentError:
        items = None
    if items in (None, []):
        return put(text, path, [value])
    if not isinstance(items, list) or index < 0:
        raise DocumentError([Fault(_CANNOT)])
    index = min(index, len(items))
    items.insert(index, value)
    return _add(text, path, index, [value], wanted)


def rename(text: str, path: Path, name: str) -> str:
    """Give a mapping's value another name, in the same place."""
    wanted = documents.load(text).value
    parent = _part(wanted, path[:-1])
    _part(parent, path[-1:])
    renamed = {name if key == path[-1] else key: value for key, value in parent.items()}
    parent.clear()
    parent.update(renamed)

    def renaming(each: str) -> Iterator[str]:
        node = layout.of(each).at(path)
        yield splicing.spliced(each, node.head, node.lead, f"{writing.on_one_line(name)}:")

    return _checked(text, wanted, renaming)


def move(text: str, item: Path, path: Path, index: int) -> str:
    """Move a list's item, as it is written and with its comments. All positions are those before the move."""
    value = _part(documents.load(text).value, item)
    if path[: len(item)] == item:
        raise DocumentError([Fault("Nothing can be moved into itself.")])
    if item[:-1] == path and item[-1] in (index, index - 1):
        return text
    doubled = insert(text, path, index, value)
    wanted = documents.load(doubled).value
    index, depth = min(index, len(_part(wanted, path)) - 1), len(path)
    if item[:depth] == path and int(item[depth]) >= index:
        item = (*path, int(item[depth]) + 1, *item[depth + 1 :])
    return remove(_checked(doubled, wanted, lambda each: splicing.copying(each, item, (*path, index))), item)


def _put_names(text: str, path: Path, old: dict[str, Any], new: dict[str, Any]) -> str:
    for name, value in new.items():
        if name not in old or not _same(old[name], value):
            text = put(text, (*path, name), value)
    for name in old.keys() - new.keys():
        text = remove(text, (*path, name))
    return text


def _put_items(text: str, path: Path, old: list[Any], new: list[Any]) -> str:
    while old and new and _same(old[-1], new[-1]):
        old, new = old[:-1], new[:-1]
    for index, value in enumerate(new):
        if index >= len(old):
            text = insert(text, path, index, value)
        elif not _same(old[index], value):
            text = put(text, (*path, index), value)
    for _ in old[len(new) :]:
        text = remove(text, (*path, len(new)))
    return text


def _keeps_order(old: dict[str, Any], new: dict[str, Any]) -> bool:
    """Whether `new` is `old` with some names gone, and others added at its end."""
    kept = [name for name in old if name in new]
    return list(new)[: len(kept)] == kept


def _same(one: Any, other: Any) -> bool:
    """Unlike `==`, this tells 1 from true, and minds the order of names."""
    return json.dumps(one) == json.dumps(other)


def _nested(path: Path, value: Any) -> Any:
    for key in reversed(path):
        value = {key: value} if isinstance(key, str) else [value]
    return deepcopy(value)


def _part(value: Any, path: Path) -> Any:
    for key in path:
        keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
        if key not in keys:
            raise DocumentError([Fault(_CANNOT)])
        value = value[key]
    return value


def _checked(text: str, wanted: Any, attempts: Attempts) -> str:
    """The first attempt that reads back as the wanted value."""
    documents.from_value(wanted)
    mark = _BOM if text.startswith(_BOM) else ""
    for base in _bases(text.removeprefix(_BOM)):
        for attempt in attempts(base):
            documents.check_text(mark + attempt)
            with contextlib.suppress(DocumentError):
                if _same(documents.load(attempt).value, wanted):
                    return mark + attempt
    raise DocumentError([Fault(_CANNOT)])


def _bases(text: str) -> Iterator[str]:
    """The text, and then the same with a last line break, so that something can follow it."""
    yield text
    if not text.endswith("\n"):
        last = layout.of(text).last
        if last.is_block_text and last.end == len(text) and "-" not in text[last.start : last.start + 3]:
            text = splicing.spliced(text, last.start + 1, last.start + 1, "-")  # Or the break would become part of it.
        yield splicing.spliced(text, len(text), len(text), "\n")


def _fill_empty(text: str, value: Any) -> str:
    written = writing.as_block(value, 0) if isinstance(value, dict | list) and value else writing.on_one_line(value)
    filled = splicing.spliced(
        text, len(text), len(text), f"\n{written}\n" if text.rpartition("\n")[2] else f"{written}\n"
    )
    return _checked(filled, value, lambda each: iter([each]))


def _add(text: str, path: Path, index: int, one: dict[str, Any] | list[Any], wanted: Any) -> str:
    """Add the only part of `one` to the mapping or list at the path."""
    if len(_part(wanted, path)) == 1:
        return _checked(text, wanted, lambda each: splicing.replacing(each, layout.of(each).at(path), one))
    return _checked(text, wanted, lambda each: splicing.adding(each, layout.of(each).at(path), index, one))
