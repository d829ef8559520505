"""The loop of a worker process: claim what it has room for, keep the leases alive, and hand back when told to stop."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import partial
from uuid import UUID

from django import db
from structlog.contextvars import bound_contextvars

from synapse.alerts import heartbeats
from synapse.database import outages, space
from synapse.outbound import reuse
from workflows import scheduling
from workflows.engine import claims, releasing
from workflows.engine.completions import Completion
from workflows.engine.holding import Claim
from workflows.engine.interruptions import LeaseLost
from workflows.outages import gates
from workflows.workers import runner
from workflows.workers.batch_courier import BatchCourier
from workflows.workers.health import Health
from workflows.workers.hook_courier import HookCourier
from workflows.workers.intake import Intake
from workflows.workers.isolation import Isolation
from workflows.workers.places import Places

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.5
PULSE_SECONDS = 10
LONGEST_PAUSE_SECONDS = 4  # Between two looks at a full disk. Shorter than the reprieve.
REMINDER_SECONDS = 60
GATES_SECONDS = 5
REPRIEVE_SECONDS = 5  # Longer than a worker takes to reconnect and renew.


class Dispatcher:
    def __init__(
        self, submit: Callable[[Callable[[], None]], object], *, concurrency: int, grace_seconds: float
    ) -> None:
        self.health = Health()
        self._submit = submit
        self._grace_seconds = grace_seconds
        self._places = Places(concurrency)
        self._isolation = Isolation(self._places)
        self._gathered: deque[tuple[Claim, Completion]] = deque()  # At their end, and still held.
        self._woken = threading.Event()
        self._intake = Intake(on_work=self._woken.set)
        self._hooks = HookCourier()
        self._batches = BatchCourier()
        self._stop_by: float | None = None
        self._has_room = False  # Whether the database's disk has been tried since the start, or the last error.
        self._pause_seconds = POLL_SECONDS
        self._remind_at = 0.0
        self._due: dict[str, float] = {}
        self._lapsed_since: dict[tuple[UUID, datetime | None], float] = {}
        self._reprieve_seconds = min(REPRIEVE_SECONDS, claims.lease().total_seconds())

    def wake(self) -> None:
        self._woken.set()
        self._intake.wake()

    def stop(self) -> None:
        """Safe in a signal handler: it takes no lock."""
        self._stop_by = self._stop_by or time.monotonic() + self._grace_seconds
        self._intake.stop()
        self._hooks.stop()
        self._batches.stop()

    def serve(self, *, drain: bool) -> None:
        """Work until stopped or, with `drain`, until nothing is runnable."""
        if drain:
            self._reprieve_seconds = 0  # It would exit first.
        else:
            self._intake.start()
            self._hooks.start()
            self._batches.start()
        while self._stop_by is None:
            self._woken.clear()
            self.health.turned()
            try:
                self._keep_house()
                was_idle = not self._places.held()
                took = self._take_more()
                if drain and was_idle and not took and not space.is_full():
                    # In this thread, to know when none is left. It holds no lease that a template could let lapse.
                    took = scheduling.take_in_events() or self._batches.tend_what_is_due()
            except db.Error as error:
                self._back_off(error)
                continue
            if drain and was_idle and not took and not space.is_full():
                self._hooks.post_what_is_due()
                return
            if not took:
                self._woken.wait(POLL_SECONDS)
        self._wind_down(self._stop_by)

    def _back_off(self, error: db.Error) -> None:
        """Say what is wrong, when it changes and then once a minute, and pause before the next attempt."""
        trouble = "disk_full" if outages.is_disk_full(error) else "no_database"
        if trouble != self.health.trouble or time.monotonic() >= self._remind_at:
            self.health.trouble, self._remind_at = trouble, time.monotonic() + REMINDER_SECONDS
            if trouble == "disk_full":
                logger.error("%s. No run starts, and no call is made, until it has room.", outages.cause(error))
            else:
                logger.warning("The database does not answer (%s). Trying again.", outages.cause(error))
        db.connection.close()
        self._due.clear()
        self._lapsed_since.clear()  # Other workers could not renew either.
        self._has_room = False
        time.sleep(self._pause_seconds if trouble == "disk_full" else POLL_SECONDS)
        if trouble == "disk_full":
            self._pause_seconds = min(2 * self._pause_seconds, LONGEST_PAUSE_SECONDS)

    def _can_store(self) -> bool:
        """Whether the disk has room. Raises if a trial write fails, and is false while a result is still unstored."""
        if not self._has_room or (space.is_full() and self._is_due("room", LONGEST_PAUSE_SECONDS)):
            space.require_room()
            self._has_room = True
        if space.is_full():
            self.health.trouble = "disk_full"
            return False
        return True

    def _take_more(self) -> bool:
        if not self._can_store():
            return False
        taken = self._isolation.take()
        for claim in taken:
            claim.should_give_way = self._isolation.should_give_way
            self._submit(partial(self._work, claim))
        if self.health.trouble:
            logger.info("The database works again.")
            self.health.trouble, self._pause_seconds = "", POLL_SECONDS
        return bool(taken)

    def _work(self, claim: Claim, left_over: Completion | None = None) -> None:
        run = claim.run
        gathered: list[Completion] = []
        with bound_contextvars(run_id=str(run.pk), schedule_id=run.schedule_id and str(run.schedule_id)):
            try:
                with _handing_back_after_an_outage(claim):
                    if left_over:
                        runner.finish_alone(claim, left_over)
                    else:
                        runner.execute(claim, gather=gathered.append)
            except Exception:
                logger.exception("A run could not be ended. Its lease will lapse.")
            finally:
                db.connection.close()
                if gathered:
                    self._gathered.append((claim, gathered[0]))
                else:
                    self._places.release(claim)
                    self._intake.wake_after_a_run()
                self._woken.set()

    def _finish_gathered(self) -> None:
        """One statement and one commit for all the runs that reached their end since the last look."""
        done = dict(self._gathered.popleft() for _ in range(len(self._gathered)))
        try:
            left_over = releasing.finish_together(done)
        except Exception as error:  # Alone, each meets only its own fault, if it has one.
            logger.warning("Runs could not be finished together (%s).", outages.cause(error))
            db.connection.close()
            left_over = list(done)
        for claim in done.keys() - left_over:
            self._places.release(claim)
        self._intake.wake_after_a_run()
        for claim in left_over:
            self._submit(partial(self._work, claim, done[claim]))

    def _keep_house(self) -> None:
        # Leases first: after an outage of the database, this worker must not reclaim its own runs.
        if self._is_due("renew", claims.lease().total_seconds() / 4) and (held := self._places.held()):
            claims.renew(held)
        if self._gathered:
            self._finish_gathered()
        if self._is_due("reclaim", POLL_SECONDS):
            self._reclaim()
        if self._is_due("look", POLL_SECONDS):
            self._places.look()
            self._isolation.look()
        if self._is_due("gates", GATES_SECONDS):
            gates.tend()
            reuse.tidy()
        if self._is_due("pulse", PULSE_SECONDS):
            heartbeats.beat("worker")

    def _reclaim(self) -> None:
        """An outage of the database lapses the leases of live workers too, so each gets a moment to renew."""
        leases = list(claims.lapsed().values_list("pk", "lease_expires_at"))
        now = time.monotonic()
        seen = self._lapsed_since = {lease: self._lapsed_since.get(lease, now) for lease in leases}
        if abandoned := [run_id for (run_id, _), since in seen.items() if now - since >= self._reprieve_seconds]:
            space.require_room()  # On a full disk, their worker may be alive and unable to renew.
            claims.reclaim_expired(abandoned)

    def _is_due(self, chore: str, every_seconds: float) -> bool:
        now = time.monotonic()
        if now < self._due.get(chore, 0):
            return False
        self._due[chore] = now + every_seconds
        return True

    def _wind_down(self, stop_by: float) -> None:
        """Runs leave at their next checkpoint. Any that is still in a call when the grace ends is taken from it."""
        for claim in self._places.held():
            claim.leaving = True
        with suppress(db.Error):  # Without a database, the leases lapse instead.
            while self._places.held() and time.monotonic() < stop_by:
                self.health.turned()
                self._keep_house()
                time.sleep(0.05)
            self._keep_house()
            for claim in self._places.held():
                with suppress(LeaseLost):
                    releasing.hand_back(claim)


@contextmanager
def _handing_back_after_an_outage(claim: Claim) -> Iterator[None]:
    """The run's own thread does it, because the row may still be locked by the session that was lost."""
    try:
        yield
    except (db.OperationalError, db.InterfaceError) as error:
        logger.warning("A run lost the database (%s), and will be handed back.", outages.cause(error))
        db.connection.close()
        with suppress(LeaseLost):
            claim.keep(partial(releasing.hand_back, claim))
