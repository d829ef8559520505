"""Send a step's prepared deliveries, one after another."""

from collections.abc import Iterable
from datetime import datetime
from typing import TYPE_CHECKING

from synapse.outbound import OutboundError, kinds
from synapse.outbound.deadline import Deadline
from workflows.engine import backoff
from workflows.engine.execution import Execution
from workflows.models import Checkpoint, Connection, Delivery
from workflows.writes import calls, deliveries, pacing

if TYPE_CHECKING:
    from workflows.writes.writes import Send, Write

Status = Delivery.Status


def send_all(
    execution: Execution, checkpoint: Checkpoint, connection: Connection, writes: Iterable["Write"], send: "Send"
) -> list[datetime]:
    """Send each write whose delivery's state allows it. Return when to try again, for each that should be."""
    return [at for write in writes if (at := _attempt(execution, checkpoint, connection, write, send))]


def _attempt(
    execution: Execution, checkpoint: Checkpoint, connection: Connection, write: "Write", send: "Send"
) -> datetime | None:
    """Send if the delivery's state allows it. Return when to try again, if it should be."""
    execution.check_wall_clock()
    with calls.through(execution, connection) as endpoint:
        pacing.wait_turn(execution, endpoint, since=checkpoint.started_at)
        # Started before the row's own deadline, so a worker that stalls here never sends after that has passed.
        deadline = Deadline(deliveries.SEND_SECONDS)
        sending = deliveries.begin(execution.claim, connection, write.key)
        if sending is None:
            return None
        execution.release_database()
        try:
            if deadline.passed:
                raise OutboundError("The worker stalled before it could send.", code="timeout", transient=True)
            # An error that `send` did not foresee may have come after the write, so the delivery becomes unknown.
            with kinds.guarded(endpoint, maybe_accepted=True):
                result = send(endpoint, write, deadline.seconds_left)
        except OutboundError as error:
            delivery = deliveries.record_failure(sending, connection, calls.named(error, connection))
            again = delivery.status == Status.PENDING
            return backoff.next_attempt_at(delivery.failures, error.retry_after) if again else None
        deliveries.record_sent(sending, result)
        return None
