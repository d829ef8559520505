"""Fails a template that reads a field which a value lacks for a known reason, and gives that reason.

A reply that was a file, such as a PDF, or was not in its encoding has `not_text`, a sentence that says what it was, in
place of its `text` (for a tool, its `result`). `previous` has `not_kept` in place of an `output` that was removed.
A write whose reply was removed has `reply_removed`, beside stand-ins for the reply's fields.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from workflows.templating.errors import TemplateError
from workflows.templating.values import ByKey, Record

# What follows a removed field's name in a template whose author has said that the run can do without it.
_OR_A_PART = r"""(["'\])]|\.\w+|\[[^][]*\])*\s*"""
_MAY_BE_MISSING = r"(\|\s*(default|d)|is\s+(not\s+)?(un)?defined)\b"
_MAY_BE_NULL = r"(\|\s*(default|d)|is\s+(not\s+)?none|,\s*default)\b"

_NOT_OF_THE_REPLY = ("reply_removed", "error", "left_out")

_read: list[str] = []
_not_kept: dict[str, str] = {}  # Why a field is gone, by the pattern that the template must have to do without it.


class _BinaryReply(Record):
    def __missing__(self, key: str) -> Any:
        # The engine takes any exception here for a missing name, which `| default(…)` would then hide.
        if key in ("text", "json", "result"):
            _read.append(f"“{key}” cannot be used. {self['not_text']}")
        return super().__missing__(key)


class _Previous(Record):
    def __missing__(self, key: str) -> Any:
        if key == "output":
            _not_kept[rf"\boutput{_OR_A_PART}{_MAY_BE_MISSING}"] = self["not_kept"]
        return super().__missing__(key)


class _RemovedReply(Record):
    def __getitem__(self, key: Any) -> Any:
        if key not in _NOT_OF_THE_REPLY:
            _not_kept[rf"(?<!\w){re.escape(str(key))}{_OR_A_PART}{_MAY_BE_NULL}"] = (
                f"“{key}” is no longer known. This was sent earlier under the same key, and the reply has since been "
                "removed, as it was older than the organization keeps what is sent. "
                "To go on without it, add | default(none)."
            )
        return super().__getitem__(key)


def record(fields: dict[str, Any]) -> Record:
    """A JSON object as the engine is given it."""
    if "before" in fields and tuple(fields)[:3] == ("items", "count", "before") and isinstance(fields["before"], dict):
        fields["before"] = ByKey(dict.items(fields["before"]))
    if "not_kept" in fields and tuple(fields) == ("not_kept", "window"):
        return _Previous(fields)
    if fields.get("reply_removed") is True:
        return _RemovedReply(fields)
    return _BinaryReply(fields) if "not_text" in fields else Record(fields)


@contextmanager
def refused(source: str) -> Iterator[None]:
    """Raise TemplateError if this template asks for a file's text, or for a removed field that has no default."""
    _read.clear()
    _not_kept.clear()
    try:
        yield
    except TemplateError as error:
        if _not_kept:
            raise TemplateError(f"{error} {next(iter(_not_kept.values()))}") from None
        raise
    else:  # The engine lets a missing value pass in a list or a mapping, and in a test such as `is none`.
        for consent, why in _not_kept.items():
            if not re.search(consent, source):
                raise TemplateError(why)
    finally:
        if _read:
            raise TemplateError(_read[0])
