"""JSON values on their way into and out of the engine."""

import json
import math
from typing import Any, ClassVar

from workflows.templating import limits, numbers


class Record(dict):
    """A JSON object without methods. The engine would otherwise find `dict.items` where a reply has no `items`.

    The engine asks for a key, and failing that for an attribute. It also needs `items` to recognise a mapping, so
    that one is hidden only from the question that follows a missing key.
    """

    _lacking_items: ClassVar[int | None] = None  # The id of the record that has just been asked for that key.
    _any_missed: ClassVar[bool] = False  # Whether the template in hand has asked a record for a key that it lacks.

    def __missing__(self, key: str) -> Any:
        Record._any_missed = True
        Record._lacking_items = id(self) if key == "items" else None
        raise KeyError(key)

    def __getattribute__(self, name: str) -> Any:
        if name.startswith("_") or (name == "items" and Record._lacking_items != id(self)):
            return super().__getattribute__(name)
        Record._lacking_items = None
        raise AttributeError(f"there is no .{name}(); use a filter, such as `| list` or `| default(…)`")


class ByKey(Record):
    """An `unseen` step's `before`. Its keys are text, as all of JSON's are, and the key 7 finds "7"."""

    def __missing__(self, key: Any) -> Any:
        if type(key) is not str and text(key) in self:
            return self[text(key)]
        return super().__missing__(key)


def plain(value: Any, depth: int = 0) -> Any:
    """The value as JSON that Postgres can store."""
    if depth > limits.RESULT_DEPTH:
        raise ValueError(f"the result is nested more than {limits.RESULT_DEPTH} deep")
    if isinstance(value, numbers.Number):
        return numbers.marked(value)
    if isinstance(value, str):
        if "\0" in value:
            raise ValueError("the result holds a NUL character, which cannot be stored")
        return value
    if value is None or isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if isinstance(value, dict):
        return {plain(text(key)): plain(part, depth + 1) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [plain(part, depth + 1) for part in value]
    raise ValueError("the result is not text, a finite number, true, false, null, a list or a mapping")


def text(value: Any) -> str:
    """A value as it reads in the middle of a sentence: null is nothing, and structures are JSON."""
    if value is None:
        return ""
    if isinstance(value, str):
        return value
    return str(value) if type(value) in (int, numbers.Number) else to_json(value)


def to_json(value: Any, indent: int | None = None) -> str:
    return json.dumps(plain(value), ensure_ascii=False, indent=indent)
