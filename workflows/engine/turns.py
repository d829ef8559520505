"""Which turns of which loops the calling thread is working in. A turn is a loop's work on one item."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

from workflows.definition import Step
from workflows.engine.interruptions import Halted


class Turn(NamedTuple):
    loop: Step
    name: str  # Of its checkpoint.
    position: int  # In the loop's list, from 0.
    item: Any
    halted: threading.Event | None = None  # In a parallel loop, set once another turn has failed it.
    describe: Callable[[], str] = str  # Gives such as "Item 2 of 3 (id 1042)".


_enclosing: ContextVar[tuple[Turn, ...]] = ContextVar("turns", default=())


def enclosing() -> tuple[Turn, ...]:
    """The turns around the work in hand, the outermost first."""
    return _enclosing.get()


@contextmanager
def within(turn: Turn) -> Iterator[None]:
    token = _enclosing.set((*enclosing(), turn))
    try:
        yield
    finally:
        _enclosing.reset(token)


def stop_if_halted() -> None:
    """Call this between two pieces of work. Raises Halted if a loop around it is ending."""
    if any(turn.halted and turn.halted.is_set() for turn in enclosing()):
        raise Halted
