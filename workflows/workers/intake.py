"""A worker's thread that turns triggers' events into runs. It is apart, so that no template holds up the leases."""

import logging
import threading
import time
from collections.abc import Callable

from django import db

from workflows import scheduling

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.25
SHORTEST_PAUSE_SECONDS = 0.02  # However many runs end, it looks no more often than this.
TROUBLE_SECONDS = 1
BUSY_SECONDS = 60  # For so long after a trigger had work, the end of any run is worth a look.


class Intake:
    def __init__(self, on_work: Callable[[], None]) -> None:
        self._on_work = on_work
        self._woken = threading.Event()
        self._is_stopped = False
        self._busy_until = 0.0

    def start(self) -> None:
        threading.Thread(target=self._serve, name="intake", daemon=True).start()

    def wake(self) -> None:
        self._woken.set()

    def wake_after_a_run(self) -> None:
        """A run that ends or waits may let a trigger go on. Where none has been at work, the next look will do."""
        if time.monotonic() < self._busy_until:
            self.wake()

    def stop(self) -> None:
        """Safe in a signal handler. A look that the process's exit cuts short is rolled back whole."""
        self._is_stopped = True

    def _serve(self) -> None:
        while not self._is_stopped:
            self._woken.clear()
            had_work, pause = False, SHORTEST_PAUSE_SECONDS
            try:
                had_work = scheduling.take_in_events()
            except Exception as error:
                pause = TROUBLE_SECONDS
                if not isinstance(error, db.OperationalError | db.InterfaceError):  # The dispatcher tells of those.
                    logger.exception("Triggers' events could not be taken in.")
            finally:
                db.connection.close()  # Back to the pool.
            if had_work:
                self._busy_until = time.monotonic() + BUSY_SECONDS
                self._on_work()
            time.sleep(pause)
            if not had_work:
                self._woken.wait(POLL_SECONDS - SHORTEST_PAUSE_SECONDS)
