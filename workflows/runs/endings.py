"""Waiting for runs to end. One thread looks for all the waiters of a process, with one query."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from uuid import UUID

from django import db

from synapse.process import request_slots
from workflows.models import Run

logger = logging.getLogger(__name__)

SHORTEST_PAUSE_SECONDS = 0.02
LONGEST_PAUSE_SECONDS = 0.5


def wait(run: Run, patience: timedelta) -> None:
    """Block until the run ends or `patience` has passed. Returns sooner if the server is full of waiters, or stops."""
    give_up_at = time.monotonic() + patience.total_seconds()
    with request_slots.aside_for_a_run(run.organization_id) as has_room:
        if not has_room:
            logger.warning("Too many requests are waiting, so one did not wait for its run. Raise WEB_CONCURRENCY.")
            return
        with _lookout.watching(run.pk) as ended:
            while (left := give_up_at - time.monotonic()) > 0 and not request_slots.shutdown.is_near():
                if ended.wait(min(left, 1)):
                    return


class _Lookout:
    """Its thread lives only while someone waits. It polls, because LISTEN does not pass through PgBouncer."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._waiters: dict[threading.Event, UUID] = {}
        self._is_looking = False
        self._newcomer = threading.Event()

    @contextmanager
    def watching(self, run_id: UUID) -> Iterator[threading.Event]:
        """Give an event that is set once the run has ended."""
        ended = threading.Event()
        with self._lock:
            if not self._is_looking:
                threading.Thread(target=self._keep_looking, name="lookout", daemon=True).start()
                self._is_looking = True
            self._waiters[ended] = run_id
        self._newcomer.set()
        try:
            yield ended
        finally:
            with self._lock:
                del self._waiters[ended]

    def _keep_looking(self) -> None:
        """Look often after a waiter arrives, since many runs are short, and then less often."""
        pause = SHORTEST_PAUSE_SECONDS
        while waiters := self._waiters_or_retire():
            try:
                _wake_those_ended(waiters)
            except Exception as error:  # The waiters outlast an outage of the database.
                logger.warning("Could not look for the runs that requests are waiting for: %s", error)
                time.sleep(LONGEST_PAUSE_SECONDS)
            time.sleep(SHORTEST_PAUSE_SECONDS)
            has_newcomer = self._newcomer.wait(pause - SHORTEST_PAUSE_SECONDS)
            self._newcomer.clear()
            pause = SHORTEST_PAUSE_SECONDS if has_newcomer else min(pause * 1.5, LONGEST_PAUSE_SECONDS)

    def _waiters_or_retire(self) -> dict[threading.Event, UUID]:
        with self._lock:
            self._is_looking = bool(self._waiters)
            return dict(self._waiters)


def _wake_those_ended(waiters: dict[threading.Event, UUID]) -> None:
    try:
        active = set(Run.objects.filter(pk__in=waiters.values(), status__in=Run.ACTIVE).values_list("pk", flat=True))
    finally:
        db.connection.close()  # Back to the pool.
    for ended, run_id in waiters.items():
        if run_id not in active:
            ended.set()


_lookout = _Lookout()
