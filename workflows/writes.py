"""The one path by which a run changes the outside: approval, then a delivery row, then the send."""

from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from synapse import clock
from synapse.outbound import Endpoint, OutboundError
from synapse.outbound.deadline import Deadline
from workflows import approvals, backoff, calls, deliveries, pacing, templating
from workflows.definition import Step
from workflows.execution import Context, Execution
from workflows.interruptions import StepFailed, Suspend
from workflows.models import Checkpoint, Connection, Delivery, Run

Status = Delivery.Status

# A delivery that another run owns wakes only that run, so this one looks again by itself.
LOOK_AGAIN = timedelta(seconds=30)


class Write(NamedTuple):
    key: str
    to: str
    content: Any


class Made(NamedTuple):
    delivery_id: str | None  # None in a rehearsal.
    to: str
    result: Any  # None in a rehearsal, or where a person said that it had arrived.


Send = Callable[[Endpoint, Write, float], Any]


def key_for(execution: Execution, step: Step, entry: Checkpoint, to: str, context: Context, *, item: int = 0) -> str:
    """A hash of which work this is, and never of its content."""
    run, position, workflow_id = execution.run, [entry.name, item], execution.run.workflow_id
    work: list[Any]
    if step.key is not None:
        work = ["key", templating.render(step.key, context)]
        if work[1] in (None, ""):
            raise StepFailed("The step's key is empty.", code="invalid")
        # The same work, whether its workflow runs by itself or as anyone's tool.
        own_name, workflow_id = entry.name.removeprefix(execution.prefix), execution.version.workflow_id
        position = [own_name, item]
        if any(name.partition(".")[0] == "item" for name in templating.references(step.key)):
            # The key names the item, which may stand elsewhere in the next run's list.
            position = [*(part for part in own_name.split("/") if not part.startswith("item-")), 0]
    elif run.schedule_id and (run.local_date or run.intended_at):
        work = [str(run.schedule_id), str(run.local_date or run.intended_at)]
    else:
        work = [str(run.root_id), str(run.local_date or "")]
    who = [run.tenant_id, run.acts_as_id, to.lower()]
    return approvals.hash_of([run.organization_id, workflow_id, position, who, work])


def make(
    execution: Execution,
    step: Step,
    entry: Checkpoint,
    connection: Connection,
    writes: list[Write],
    *,
    waived: bool,
    send: Send,
) -> list[Made]:
    """Return once every write has been made, by this run or an earlier one. Until then, wait or fail."""
    if execution.run.rehearsal:
        entry.details["rehearsed"] = [{"to": write.to, "content": write.content} for write in writes]
        return [Made(None, write.to, None) for write in writes]

    rows = Delivery.objects.filter(key__in=[write.key for write in writes])
    sent = set(rows.filter(status=Status.SENT).values_list("key", flat=True))
    unsent = list({write.key: write for write in writes if write.key not in sent}.values())
    retry_times: list[datetime] = []
    if not unsent:
        approvals.withdraw(execution, entry)
    else:
        approval = None
        if step.approval or not waived or approvals.is_awaited(execution, entry):
            content = [{"to": write.to, "content": write.content} for write in unsent]
            approval = approvals.require(execution, entry, content, terms=step.approval, connection=connection)
        deliveries.prepare(execution.claim, entry.name, connection, approval, unsent)
        retry_times = [at for write in unsent if (at := _attempt(execution, entry, connection, write, send))]

    by_key = {row.key: row for row in rows.defer("content")}
    entry.details["deliveries"] = [str(row.pk) for row in by_key.values()]
    _wait_or_fail(execution.run, list(by_key.values()), retry_times)
    return [Made(str(by_key[write.key].pk), write.to, by_key[write.key].result) for write in writes]


def _attempt(
    execution: Execution, entry: Checkpoint, connection: Connection, write: Write, send: Send
) -> datetime | None:
    """Send if the delivery's state allows it. Return when to try again, if it should be."""
    execution.check_wall_clock()
    with calls.through(execution, connection) as endpoint:
        pacing.wait_turn(execution, endpoint, since=entry.started_at)
        # Started before the row's own deadline, so a worker that stalls here never sends after that has passed.
        deadline = Deadline(deliveries.SEND_SECONDS)
        sending = deliveries.begin(execution.claim, connection, write.key)
        if sending is None:
            return None
        execution.release_database()
        try:
            if deadline.passed:
                raise OutboundError("The worker stalled before it could send.", code="timeout", transient=True)
            result = send(endpoint, write, deadline.seconds_left)
        except OutboundError as error:
            delivery = deliveries.record_failure(sending, connection, error)
            again = delivery.status == Status.PENDING
            return backoff.next_attempt_at(delivery.failures, error.retry_after) if again else None
        deliveries.record_sent(sending, result)
        return None


def _wait_or_fail(run: Run, rows: list[Delivery], retry_times: list[datetime]) -> None:
    if retry_times:
        raise Suspend(Run.Wait.RETRY, until=max(retry_times))
    if unsettled := [row for row in rows if row.status not in (Status.SENT, Status.FAILED)]:
        mine = [row.pk for row in unsettled if row.run_id == run.pk]
        unknown = Delivery.objects.filter(pk__in=mine, status=Status.UNKNOWN)
        until = None if len(mine) == len(unsettled) else clock.now() + LOOK_AGAIN
        raise Suspend(Run.Wait.DELIVERY, until=until, still=lambda: unknown.count() == len(mine))
    if failed := [row for row in rows if row.status == Status.FAILED]:
        count = f"{len(failed)} of {len(rows)} deliveries failed. " if len(rows) > 1 else ""
        raise StepFailed(f"{count}{failed[0].error}", code="delivery_failed")
