"""A worker's hold on a run, and the ways of writing to it.

Each claim raises the run's `attempt`, and every later write by that worker must match it. That is the fence: a worker
that stalled past its lease changes nothing.
"""

import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

from django.db.models import QuerySet

from synapse.database import outages, prepared, space
from workflows.engine import checkpoints
from workflows.engine.interruptions import GiveWay, HandBack, LeaseLost
from workflows.engine.replay import HANDLED
from workflows.models import Checkpoint, Run

T = TypeVar("T")

MOST_THREADS = 50


@dataclass(eq=False)
class Claim:
    """A run that this worker holds, and the fenced ways of writing to it."""

    run: Run  # As it was when claimed.
    inputs: dict[str, Any]
    task: str
    leaving: bool = False  # Set by a worker that is shutting down.
    stop_requested: str = ""  # As of the latest fenced write.
    _began: float = field(default_factory=time.monotonic)
    scopes: dict[str, str] | None = None  # Those of its connections, each with the key of one that has it.
    should_give_way: Callable[["Claim"], bool] | None = None  # Set by a worker that shares its threads.
    has_progressed: bool = False  # Whether this turn has stored work that the next need not do again.
    _is_giving_way: bool = False
    has_charged_abandoned: bool = False  # What earlier turns left reserved. Look and set it under `lock`.
    secrets: set[str] = field(default_factory=set, repr=False)  # Those given to its steps, to keep out of the log.
    lock: threading.Lock = field(default_factory=threading.Lock)
    _threads: int = 1  # At work on the run: more than one in a parallel loop.

    @property
    def turn_seconds(self) -> float:
        """Working time since the run was claimed."""
        return time.monotonic() - self._began

    @property
    def worked_seconds(self) -> float:
        return self.run.worked_seconds + self.turn_seconds

    def rest(self, seconds: float) -> None:
        """Wait in this thread for a moment, which does not count as working time."""
        with self.lock:
            self._began += seconds / self._threads
        time.sleep(seconds)

    def borrow_thread(self) -> bool:
        """Whether one more thread may work on the run. Its loops share `MOST_THREADS`, however they nest."""
        with self.lock:
            is_free = self._threads < MOST_THREADS
            self._threads += is_free
            return is_free

    def return_thread(self) -> None:
        with self.lock:
            self._threads -= 1

    def still_held(self) -> QuerySet[Run]:
        """The run's row, or no row if this worker has lost it."""
        return Run.objects.filter(pk=self.run.pk, attempt=self.run.attempt, status=Run.Status.RUNNING)

    def stop_if_asked(self) -> None:
        """Call this between two pieces of work. Raises HandBack if the run must stop, and GiveWay if its turn is over.

        Only a run that has made progress gives way, so none is sent round the queue for nothing.
        """
        self.hand_back_if_asked()
        if self.has_progressed and self.should_give_way and (self._is_giving_way or self.should_give_way(self)):
            self._is_giving_way = True
            raise GiveWay

    def confirm(self) -> None:
        """Go on only if this worker still holds the run, can store an answer, and has not been asked to stop."""
        self._pass(*prepared.run(self._fence(lock_root=False), params=self._params()))
        self.hand_back_if_asked()

    def hand_back_if_asked(self) -> None:
        """Raise HandBack if the run is known to have to stop. It does not ask the database."""
        if self.leaving or self.stop_requested or space.is_full():
            raise HandBack

    def save(self, entry: Checkpoint) -> None:
        """Store a checkpoint. Raises LeaseLost if this worker no longer holds the run."""
        self.stop_requested = self.keep(
            lambda: checkpoints.save(self.run, entry, worked_seconds=self.worked_seconds),
            is_progress=entry.status == Checkpoint.Status.DONE or HANDLED in entry.details,
        )

    def keep(self, store: Callable[[], T], *, is_progress: bool = False) -> T:
        """Store the result of a call, waiting out a full disk or an outage so that the call need not be made again.

        `store` must be safe to repeat. Pass `is_progress` if a replay will pass over the call once this is stored.
        """
        began = self._began, time.monotonic()
        stored = outages.outlast(store, sleep=partial(self._rest_since, *began))
        self.has_progressed |= is_progress
        return stored

    def _rest_since(self, began: float, moment: float, seconds: float) -> None:
        """Rest, and count nothing since `moment` as working time: the failed attempts were no work either."""
        self._began = began + time.monotonic() - moment
        self.rest(seconds)

    @contextmanager
    def fenced(self, *, lock_root: bool = False) -> Iterator[None]:
        """Open a transaction that holds the run's lock. Raises LeaseLost if this worker no longer holds the run.

        Pass `lock_root` for a change that could race with a cancel, an approval or a sibling's end.
        """
        with prepared.transaction(self._fence(lock_root=lock_root), params=self._params()) as [held]:
            self._pass(held)
            yield

    def write(self, statement: str, params: Mapping[str, Any]) -> list[Any]:
        """Commit one statement under the root's lock and the fence, in one round trip, and return its rows.

        It is sent before the fence has answered, so it must have `MAY_GO_ON` among its conditions. Raises as `fenced`
        and `stop_if_asked` do.
        """
        self.stop_if_asked()
        held, rows = prepared.run(self._fence(lock_root=True), statement, params={**self._params(), **params})
        self._pass(held)
        if not rows:
            self.hand_back_if_asked()
        return rows

    def _fence(self, *, lock_root: bool) -> str:
        return _FENCE.format(_ROOT_FIRST if lock_root and self.run.root_id != self.run.pk else "")

    def _params(self) -> dict[str, Any]:
        return checkpoints.fence_params(self.run, self.worked_seconds) | {"root": self.run.root_id}

    def _pass(self, held: list[Any]) -> None:
        """Take the fence's answer."""
        if not held:
            raise LeaseLost(self.run.pk)
        self.stop_requested = held[0][0]


MAY_GO_ON = f"EXISTS (SELECT FROM workflows_run WHERE {checkpoints.HELD} AND stop_requested = '')"
# A bitmap scan never marks dead index entries, so each child of a large fan-out would read those of all before it.
NO_BITMAP_SCANS = "set_config('enable_bitmapscan', 'off', true)"
# Matching the attempt is the fence (`checkpoints.HELD`). The braces take `_ROOT_FIRST`, or nothing.
_FENCE = f"""
{checkpoints.FENCED_UPDATE} {{}}
RETURNING stop_requested, {NO_BITMAP_SCANS}
"""
_ROOT_FIRST = "AND EXISTS (SELECT FROM workflows_run WHERE id = %(root)s FOR NO KEY UPDATE)"
