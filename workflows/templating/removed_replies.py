"""Keeps the null of a reply that retention has removed from passing for the service's answer.

Such a write's output has `reply_removed: true` beside its null fields. A template may ask whether one of them is there,
or give it a default. To find any other use, a template that read one is rendered once more, with a stand-in that
allows only those two. The result must be the same.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

from workflows.templating.values import Record

_NOT_OF_THE_REPLY = ("error", "left_out")


class _StandIn:
    """It is false and equals null. It cannot be compared with anything else, or be part of a result."""

    def __bool__(self) -> bool:
        return False

    def __eq__(self, other: object) -> bool:
        if not is_null(other):
            raise ValueError("a removed reply was compared with a value")
        return True


class Output(Record):
    _asked_for: ClassVar[str | None] = None  # The first removed field that the template in hand has read.
    _null: ClassVar[_StandIn | None] = None

    def __getitem__(self, key: Any) -> Any:
        if key in _NOT_OF_THE_REPLY or dict.get(self, key) is not None:
            return super().__getitem__(key)
        Output._asked_for = Output._asked_for or str(key)
        super().__getitem__(key)  # Raises if there is no such field.
        return Output._null


def is_null(value: Any) -> bool:
    return value is None or isinstance(value, _StandIn)


def begin_template() -> None:
    Output._asked_for = None


def why_not_known() -> str:
    """What to tell the author about the removed field that the template in hand has read. Empty if it read none."""
    if not Output._asked_for:
        return ""
    return (
        f"“{Output._asked_for}” is no longer known. This was sent earlier under the same key, and the reply has since "
        "been removed, as it was older than the organization keeps what is sent. "
        "To go on without it, add | default(none)."
    )


@contextmanager
def with_stand_ins() -> Iterator[None]:
    Output._null = _StandIn()
    try:
        yield
    finally:
        Output._null = None
