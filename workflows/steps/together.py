"""Work on a loop's turns in several threads, inside one claim of its run.

A turn that must wait gives its place to the next. When no turn can work, their waits are gathered into one for the run.
A turn is played at most once in a claim, so that going on after a wait is always a replay, as it is anywhere else.
"""

import contextvars
import queue
import threading
from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

from django import db

from synapse import clock
from workflows.engine.execution import Context
from workflows.engine.interruptions import GiveWay, Halted, LeaseLost, StepFailed, Suspend
from workflows.engine.replay import is_finished
from workflows.models import Checkpoint
from workflows.steps import waits
from workflows.steps.loops import Loop, Work

# A turn whose wait is over stands by for this long while others work. Then they finish, and the run is claimed anew.
LONGEST_DELAY = timedelta(seconds=30)

_WAIT = "wait"  # In a waiting turn's details: see `waits.note`.


def play(loop: Loop) -> None:
    """Return when every turn has finished. Whatever it raises, no thread of its own is still working."""
    loop.halted = threading.Event()
    _Team(loop, loop.halted).play()


class _Team:
    def __init__(self, loop: Loop, halted: threading.Event) -> None:
        self._loop, self._halted = loop, halted
        self._ended: queue.SimpleQueue[tuple[int, BaseException | None]] = queue.SimpleQueue()
        self._working = 0
        self._finished: set[int] = set()  # Beyond `loop.done`.
        self._waits: dict[str, Suspend] = {}  # By the name of the turn's checkpoint.
        self._places_held = 0  # By waiting turns.
        self._first_due: datetime | None = None
        self._new_turns_since: datetime | None = None
        self._stops: list[tuple[int, BaseException]] = []

    def play(self) -> None:
        loop = self._loop
        try:
            for index in self._to_play():
                if not self._wait_for_a_place():
                    break
                self._start(index)
            while self._working:
                self._collect()
        except BaseException:
            self._halted.set()
            while self._working:
                self._collect(quietly=True)
            raise
        if self._stops:
            raise min(self._stops, key=_urgency)[1]
        if self._waits:
            raise waits.gathered(loop.execution.run, loop.checkpoint.name, self._waits)

    def _to_play(self) -> Iterator[int]:
        """The turns that have not finished, and that may have something to do."""
        loop, now = self._loop, clock.now()
        asking: Counter[str] | None = None
        for index in range(loop.done, len(loop.contexts)):
            checkpoint = loop.execution.checkpoints.get(loop.name(index))
            if checkpoint and is_finished(checkpoint):
                self._finish(index)
                continue
            if checkpoint and checkpoint.status == Checkpoint.Status.WAITING and _WAIT in checkpoint.details:
                if asking is None:
                    asking = waits.open_approvals(loop.execution.run, loop.checkpoint.name)
                if wait := waits.going_on(checkpoint.details[_WAIT], now, asking[checkpoint.name]):
                    self._wait(index, wait)
                    continue
            if checkpoint is None:
                self._new_turns_since = self._new_turns_since or clock.now()
            yield index

    def _wait_for_a_place(self) -> bool:
        """Return when another turn may start. False if none will in this claim."""
        while not (self._stops or self._should_go_round()):
            has_a_place = self._working + self._places_held < self._loop.step.max_concurrent
            if not self._working:  # The first thread stands in for the loop's own, which only waits.
                return has_a_place
            if has_a_place and self._loop.execution.claim.borrow_thread():
                return True
            self._collect()
        return False

    def _should_go_round(self) -> bool:
        """Whether a turn's wait is long over. New turns get as long in each claim, so that all of them begin."""
        if self._first_due is None or self._new_turns_since is None:
            return False
        return max(self._first_due, self._new_turns_since) + LONGEST_DELAY < clock.now()

    def _start(self, index: int) -> None:
        self._working += 1
        threading.Thread(target=contextvars.copy_context().run, args=(self._play_turn, index), daemon=True).start()

    def _play_turn(self, index: int) -> None:
        raised: BaseException | None = None
        try:
            self._loop.take_turn(index, _noting_its_wait)
        except BaseException as error:
            raised = error
            if not isinstance(error, Suspend):
                self._halted.set()
        finally:
            db.connection.close()
            self._ended.put((index, raised))

    def _collect(self, *, quietly: bool = False) -> None:
        """Wait for a turn to end or to wait."""
        self._loop.execution.release_database()
        index, raised = self._ended.get()
        self._working -= 1
        if self._working:
            self._loop.execution.claim.return_thread()
        if quietly:
            return
        if raised is None:
            self._finish(index)
        elif isinstance(raised, Suspend) and not isinstance(raised, GiveWay | Halted):
            self._wait(index, raised)
        else:
            self._stops.append((index, raised))

    def _finish(self, index: int) -> None:
        self._finished.add(index)
        done = self._loop.done
        while done in self._finished:
            self._finished.remove(done)
            done += 1
        self._loop.note_done(done)

    def _wait(self, index: int, wait: Suspend) -> None:
        self._waits[self._loop.name(index)] = wait
        if wait.is_crowded:  # The next turn would only stand in the same line.
            self._places_held += 1
        elif wait.until:
            self._first_due = min(wait.until, self._first_due or wait.until)


def _noting_its_wait(work: Work) -> Work:
    def noting(context: Context, checkpoint: Checkpoint) -> Any:
        checkpoint.details.pop(_WAIT, None)
        try:
            return work(context, checkpoint)
        except Suspend as wait:
            if note := waits.note(wait):
                checkpoint.details[_WAIT] = note
            raise

    return noting


def _urgency(stop: tuple[int, BaseException]) -> tuple[int, int]:
    """A lost run comes first, then a failure, of the earliest item. A turn that was only halted comes last."""
    index, raised = stop
    if isinstance(raised, LeaseLost):
        return 0, index
    if isinstance(raised, Suspend):
        return 4 if isinstance(raised, Halted) else 3, index
    return 2 if isinstance(raised, StepFailed) else 1, index
