"""Send a step's prepared deliveries, one after another or several at once."""

from collections.abc import Iterable
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from synapse import clock
from synapse.outbound import OutboundError, kinds, reuse
from synapse.outbound.deadline import Deadline
from workflows.connections.grants import grants, using
from workflows.engine import attempts
from workflows.engine.attempts import Attempts
from workflows.engine.execution import Execution
from workflows.engine.interruptions import StepFailed, Suspend
from workflows.models import Checkpoint, Connection, Delivery, Gate, Run
from workflows.outages import routes
from workflows.writes import calls, deliveries, pacing, sharing
from workflows.writes.admission import WaitedInVain
from workflows.writes.deliveries import Sending

if TYPE_CHECKING:
    from workflows.writes.writes import Send, Write

Status = Delivery.Status


class Tried(NamedTuple):
    sent: list[Delivery]
    retry_times: list[datetime]  # One for each delivery that is to be tried again.


def send_all(
    execution: Execution,
    checkpoint: Checkpoint,
    connection: Connection,
    writes: Iterable["Write"],
    send: "Send",
    *,
    at_once: int = 1,
    are_new: bool = False,
) -> Tried:
    """Send each write whose delivery's state allows it.

    Raises Suspend where the rest would only be turned away too.
    """
    work = Attempts(execution, checkpoint)
    at_once = min(at_once, connection.max_concurrent_calls or at_once)
    try:
        attempt = partial(_attempt, work, connection, send=send, is_new=are_new)
        results = sharing.among_threads(execution, attempt, writes, most=at_once)
    except WaitedInVain as failure:
        raise StepFailed(failure.message, code="delivery_failed") from failure
    return Tried(
        sent=[each for each in results if isinstance(each, Delivery)],
        retry_times=[each for each in results if isinstance(each, datetime)],
    )


def _attempt(
    work: Attempts, connection: Connection, write: "Write", send: "Send", is_new: bool
) -> Delivery | datetime | None:
    """Send if the delivery's state allows it. Return the delivery if it went, or when to try again if it should be."""
    execution, sending, failures = work.execution, None, 0
    execution.check_wall_clock()
    if not is_new:
        failures, not_before = Delivery.objects.values_list("failures", "not_before").get(key=write.key)
        if not_before and not_before > clock.now():
            return not_before
    try:
        with calls.admitted(
            execution,
            connection,
            failures=_to_spread(work, connection, failures),
            costly=not connection.deduplicates_for,
            keeps_database=not grants.is_used_by(connection),  # To refresh a grant is a call.
        ) as call:
            using.refresh_if_due(call.endpoint)
            pacing.wait_turn(execution, call.endpoint, since=work.checkpoint.started_at)
            # Started before the row's own deadline, so a worker that stalls here never sends after that has passed.
            deadline = Deadline(deliveries.SEND_SECONDS)
            sending = deliveries.begin(execution.claim, connection, write.key, grant=call.endpoint.grant)
            if sending is None:
                call.is_made = False
                return None
            execution.release_database()
            if deadline.passed:
                raise OutboundError("The worker stalled before it could send.", code="timeout", transient=True)
            # An error that `send` did not foresee may have come after the write, so the delivery becomes unknown.
            # It takes no open connection. A tool may write by GET, which is repeated if such a one turns out dead.
            with kinds.guarded(call.endpoint, maybe_accepted=True), reuse.owned_by(None):
                result = send(call.endpoint, write, deadline.seconds_left)
            sent = execution.claim.keep(partial(deliveries.record_sent, sending, result), is_progress=True)
    except OutboundError as error:
        if sending is None:
            raise
        return _after_failure(work, connection, sending, error)
    work.start_afresh()
    return sent


def _to_spread(work: Attempts, connection: Connection, failures: int) -> int:
    """The attempts used, or 0 where the next cannot be put off: the receiver would by then take it as a new write."""
    until, remembered_for = work.gives_up_at, connection.deduplicates_for
    return failures if until and remembered_for and until - clock.now() < remembered_for / 2 else 0


def _after_failure(work: Attempts, connection: Connection, sending: Sending, error: OutboundError) -> datetime | None:
    following = work.after(error, sending.delivery.failures)
    delivery = work.execution.claim.keep(
        partial(deliveries.record_failure, sending, connection, error, following=following)
    )
    details = work.checkpoint.details
    if routes.cause_of(error) == Gate.Cause.THROTTLED and following.counts:
        # A run that heeds no pause still holds the rest back with this one, unless that has proved to be no use.
        if delivery.not_before is None:
            details[attempts.THROTTLED_FOR_GOOD] = True
        elif attempts.THROTTLED_FOR_GOOD not in details:
            raise Suspend(Run.Wait.RETRY, until=delivery.not_before, detail=attempts.why_waiting(error))
    elif error.turned_away != "recipient" and not (following.at or following.counts):
        work.begin_waiting(clock.now())  # It cannot wait as long as the service asks, so nor can the rest.
    return delivery.not_before if delivery.status == Status.PENDING else None
