"""What becomes of a piece of work whose call has failed: another attempt later, or the end of the step."""

from typing import TYPE_CHECKING

from synapse.outbound import OutboundError
from workflows.engine import backoff
from workflows.engine.interruptions import StepFailed, Suspend
from workflows.models import Checkpoint, Run

if TYPE_CHECKING:
    from workflows.engine.execution import Execution


def after_failure(execution: "Execution", checkpoint: Checkpoint, error: OutboundError) -> Suspend | StepFailed:
    """Count the failure, and return what to raise."""
    checkpoint.failures += 1
    if not error.transient:
        return StepFailed(error.message, code=error.code)
    if checkpoint.failures >= backoff.MAX_ATTEMPTS:
        return StepFailed(f"{error.message} (tried {checkpoint.failures} times)", code=error.code)
    checkpoint.error = error.message
    return Suspend(Run.Wait.RETRY, until=backoff.next_attempt_at(checkpoint.failures, error.retry_after))
