"""Fails a template that reads a field which a value lacks for a known reason, and gives that reason.

A reply that was a file, such as a PDF, or was not in its encoding has `not_text`, a sentence that says what it was, in
place of its `text` (for a tool, its `result`). `previous` has `not_kept` in place of an `output` that was removed.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from workflows.templating import removed_replies
from workflows.templating.errors import TemplateError
from workflows.templating.values import ByKey, Record

_CAN_DO_WITHOUT = re.compile(r"""output["'\])\s]*(\|\s*(default|d)|is\s+(not\s+)?(un)?defined)\b""")

_read: list[str] = []
_not_kept: list[str] = []


class _BinaryReply(Record):
    def __missing__(self, key: str) -> Any:
        # The engine takes any exception here for a missing name, which `| default(…)` would then hide.
        if key in ("text", "json", "result"):
            _read.append(f"“{key}” cannot be used. {self['not_text']}")
        return super().__missing__(key)


class _Previous(Record):
    def __missing__(self, key: str) -> Any:
        if key == "output":  # Here `| default(…)` is the author's word that the run can do without.
            _not_kept.append(self["not_kept"])
        return super().__missing__(key)


def record(fields: dict[str, Any]) -> Record:
    """A JSON object as the engine is given it."""
    if "before" in fields and tuple(fields)[:3] == ("items", "count", "before") and isinstance(fields["before"], dict):
        fields["before"] = ByKey(dict.items(fields["before"]))
    if "not_kept" in fields and tuple(fields) == ("not_kept", "window"):
        return _Previous(fields)
    if fields.get("reply_removed") is True:
        return removed_replies.Output(fields)
    return _BinaryReply(fields) if "not_text" in fields else Record(fields)


@contextmanager
def refused(source: str) -> Iterator[None]:
    """Raise TemplateError if this template asks for a file's text, or for a removed output that has no default."""
    _read.clear()
    _not_kept.clear()
    try:
        yield
    except TemplateError as error:
        if _not_kept:
            raise TemplateError(f"{error} {_not_kept[0]}") from None
        raise
    else:  # The engine lets a missing value pass in a list or a mapping, and in a test such as `is none`.
        if _not_kept and not _CAN_DO_WITHOUT.search(source):
            raise TemplateError(_not_kept[0])
    finally:
        if _read:
            raise TemplateError(_read[0])
