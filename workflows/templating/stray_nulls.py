"""Finds a name that does not exist, and reached a template's result as null by way of a list or a mapping.

The engine fails on such a name anywhere else. In `[a.x, a.y] | select` it does no harm, so only the result can tell.
The template is therefore rendered once more, with a mark in place of each missing item.
"""

import re
from typing import Any
from uuid import uuid4

MARK = uuid4().hex  # What follows it is the last part of the name.

_NAME = re.compile(rf"{MARK}(\w*)")
_IN_JSON = re.compile(rf'"{MARK}\w*"')


def name_in(marked: Any, result: Any) -> str | None:
    """The first missing name in `marked`, if the real `result` differs from it only by having null there."""
    found = _NAME.search(repr(marked))
    return found[1] if found and _with_nulls(marked) == result else None


def _with_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_nulls(part) for key, part in value.items()}
    if isinstance(value, list):
        return [_with_nulls(part) for part in value]
    if isinstance(value, str):
        return None if _NAME.fullmatch(value) else _IN_JSON.sub("null", value)
    return value
