"""The ways in which a run leaves its worker before its last step."""

from collections.abc import Callable
from datetime import datetime

from workflows.models import Run


class StepFailed(Exception):
    """The run cannot go on, and trying again would not help. The message is shown to people."""

    def __init__(self, message: str, *, code: str, outcome: Run.Outcome = Run.Outcome.ERROR) -> None:
        super().__init__(message)
        self.message = message
        self.code = code
        self.outcome = outcome


class Suspend(Exception):
    """The run waits, without a worker, until `until` or until something wakes it.

    `still` says whether the wait is still needed. It is called under the root's lock just before the run is released,
    because a wake-up that came while the run was running has found nothing to wake.
    """

    def __init__(
        self,
        waiting_for: Run.Wait,
        *,
        until: datetime | None = None,
        still: Callable[[], bool] = lambda: True,
        detail: str = "",
        gate_id: int | None = None,
    ) -> None:
        super().__init__(waiting_for)
        self.waiting_for = waiting_for
        self.until = until
        self.still = still
        self.detail = detail  # For people. It is kept on the run's row, so it holds no content.
        self.gate_id = gate_id  # The gate that calls the run when its turn comes.


class GiveWay(Suspend):
    """The run gives its thread to another, and goes back to the queue. Its open checkpoints are saved as for a wait."""

    def __init__(self) -> None:
        super().__init__(Run.Wait.RETRY)  # Never stored, since the run is queued and not waiting.


class HandBack(Exception):
    """The worker is shutting down or cannot store results, or someone has asked the run to stop."""


class LeaseLost(Exception):
    """The run has been taken from this worker, which must write nothing more to it."""
