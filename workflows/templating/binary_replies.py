"""Fails a template that reads the text of a reply which was a file, such as a PDF, or was not in its encoding.

Such a reply has `not_text`, a sentence that says what it was, in place of its `text` (for a tool, its `result`).
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from workflows.templating.errors import TemplateError
from workflows.templating.values import ByKey, Record

_read: list[str] = []


class _BinaryReply(Record):
    def __missing__(self, key: str) -> Any:
        # The engine takes any exception here for a missing name, which `| default(…)` would then hide.
        if key in ("text", "json", "result"):
            _read.append(f"“{key}” cannot be used. {self['not_text']}")
        return super().__missing__(key)


def record(fields: dict[str, Any]) -> Record:
    """A JSON object as the engine is given it."""
    if "before" in fields and tuple(fields)[:3] == ("items", "count", "before") and isinstance(fields["before"], dict):
        fields["before"] = ByKey(dict.items(fields["before"]))
    return _BinaryReply(fields) if "not_text" in fields else Record(fields)


@contextmanager
def refused() -> Iterator[None]:
    """Raise TemplateError if what is rendered within asks for a file's text."""
    _read.clear()
    try:
        yield
    finally:
        if _read:
            raise TemplateError(_read[0])
