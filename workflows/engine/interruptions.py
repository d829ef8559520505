"""The ways in which a run leaves its worker before its last step."""

from collections.abc import Callable, Collection
from datetime import datetime
from typing import Self

from synapse.outbound.redaction import Redactor
from workflows.models import Run

_FOR_ALL = (Run.Wait.BUDGET, Run.Wait.CONNECTION, Run.Wait.FREEZE)


class StepFailed(Exception):
    """The run cannot go on, and trying again would not help. The message is shown to people."""

    def __init__(
        self, message: str, *, code: str, outcome: Run.Outcome = Run.Outcome.ERROR, status: int | None = None
    ) -> None:
        super().__init__(message)
        self.message = message
        self.code = code
        self.outcome = outcome
        self.status = status  # Of the HTTP reply that caused it.
        self.cause = message  # The message without the steps and items that it happened in.
        self.step = ""  # The id of the innermost of those steps.

    def within(self, place: str, *, step: str = "") -> Self:
        """Say where it happened, such as "Item 2 of 3". Each step and item on its way out adds itself."""
        self.message = f"{place}: {self.message}"
        self.args, self.step = (self.message,), self.step or step
        return self

    def redacted(self, secrets: Collection[str]) -> Self:
        """Mask these in its words, which may be a plug-in's."""
        redactor = Redactor(tuple(secrets))  # A copy, since another turn of a loop may be adding one.
        self.message, self.cause = redactor.text(self.message), redactor.text(self.cause)
        self.args = (self.message,)
        return self


class Rejected(StepFailed):
    """A person has rejected an approval in a loop's body. That ends the innermost turn, and nothing else."""

    def __init__(self, message: str) -> None:
        super().__init__(message, code="rejected", outcome=Run.Outcome.REJECTED)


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
        approvals: int | None = None,
        is_crowded: bool = False,
        may_end_early: bool = False,
    ) -> None:
        super().__init__(waiting_for)
        self.waiting_for = waiting_for
        self.until = until
        self.still = still
        self.detail = detail  # For people. It is kept on the run's row, so it holds no content.
        self.gate_id = gate_id  # The gate that calls the run when its turn comes.
        self.approvals = int(waiting_for == Run.Wait.APPROVAL) if approvals is None else approvals  # That it awaits.
        # Whether it waits for something that other items of a loop would have to wait for too.
        self.is_crowded = is_crowded or gate_id is not None or waiting_for in _FOR_ALL
        self.may_end_early = may_end_early  # Whether its timer is moved forward when what it waits for has happened.


class GiveWay(Suspend):
    """The run gives its thread to another, and goes back to the queue. Its open checkpoints are saved as for a wait."""

    def __init__(self) -> None:
        super().__init__(Run.Wait.RETRY)  # Never stored, since the run is queued and not waiting.


class Halted(Suspend):
    """Another turn has ended the parallel loop that this work is in. The loop catches this, and no run waits on it."""

    def __init__(self) -> None:
        super().__init__(Run.Wait.RETRY)


class HandBack(Exception):
    """The worker is shutting down or cannot store results, or someone has asked the run to stop."""


class LeaseLost(Exception):
    """The run has been taken from this worker, which must write nothing more to it."""
