"""The one path by which a run changes the outside: approval, then a delivery row, then the send."""

from collections.abc import Callable, Iterable
from copy import copy
from datetime import timedelta
from typing import Any, NamedTuple

from django.db.models import Q

from synapse import clock
from synapse.outbound import Endpoint
from workflows.content import packing
from workflows.definition import Step
from workflows.engine.execution import Execution
from workflows.engine.interruptions import StepFailed, Suspend
from workflows.models import Checkpoint, Connection, Delivery, Run, Withholding
from workflows.models.packed import Reader
from workflows.writes import approvals, deliveries, preparing, resuming, sending

Status = Delivery.Status

# A delivery that another run owns wakes only that run, so this one looks again by itself.
LOOK_AGAIN = timedelta(seconds=30)
# A waiting step's checkpoint is saved at every turn, so a larger step lists its deliveries only once all are tried.
LISTED_WHILE_SENDING = 20

_GIVEN_UP_ADVICE = f"{deliveries.GIVEN_UP} To send it after all, allow that on the delivery's page, then retry."


class Write(NamedTuple):
    """One thing to send to one recipient."""

    key: str  # The same for the same work in any run. A receiver can tell a second copy by it.
    to: str
    content: Any


class Made(NamedTuple):
    """What became of a write."""

    delivery_id: str | None  # None in a rehearsal.
    to: str
    result: Any  # None in a rehearsal, or where a person said that it had arrived.
    given_up: bool = False  # A person said that this message should not be sent, so it was passed over.


Send = Callable[[Endpoint, Write, float], Any]


def make(
    execution: Execution,
    step: Step,
    checkpoint: Checkpoint,
    connection: Connection,
    writes: list[Write],
    *,
    waived: bool,
    send: Send,
    sends_key: bool = True,
    resumed: bool = False,
) -> list[Made]:
    """Return once every write has been made, by this run or an earlier one. Until then, wait or fail.

    A write that a person gave up is never made. It fails the run that was waiting for their word. After that a message
    is passed over, but any other write fails its step, since the steps that follow would take it as made.

    Unless `send` gives the receiver the write's key (`sends_key`), a send in doubt is never repeated. A write's content
    may be packed, and `send` gets it whole. `resumed` is what `send_prepared` returned in this turn.
    """
    with packing.packer(execution.run) as packer:
        writes = [write._replace(content=packer.pack(write.content)) for write in writes]
    if execution.run.rehearsal:
        checkpoint.details["connection"] = connection.key
        checkpoint.details["rehearsed"] = [{"to": write.to, "content": write.content} for write in writes]
        return [Made(None, write.to, None) for write in writes]
    connection = _as_used(connection, sends_key)
    resuming.forget(checkpoint)

    rows = Delivery.objects.filter(key__in=[write.key for write in writes])
    settled = set(rows.filter(Q(status=Status.SENT) | Q(given_up_at__isnull=False)).values_list("key", flat=True))
    unsent = list({write.key: write for write in writes if write.key not in settled}.values())
    if not unsent:
        approvals.withdraw(execution, checkpoint)
    else:
        approval, keys = None, [write.key for write in unsent]
        if step.approval or not waived or approvals.is_awaited(execution, checkpoint):
            content = [{"to": write.to, "content": write.content} for write in unsent]
            approval = approvals.require(
                execution, checkpoint, content, terms=step.approval, connection=connection, delivery_keys=keys
            )
        preparing.prepare(execution.claim, checkpoint.name, connection, approval, unsent)
        resuming.note(execution, checkpoint, connection, keys)
        found = list(rows.annotate(is_due=_is_to_try(execution.run, resumed)).values_list("pk", "key", "is_due"))
        checkpoint.details.pop("deliveries", None)
        if len(found) <= LISTED_WHILE_SENDING:
            checkpoint.details["deliveries"] = [str(pk) for pk, _, _ in found]
        due = {key for _, key, is_due in found if is_due}
        _send(execution, checkpoint, connection, (write for write in unsent if write.key in due), send)
        resuming.forget(checkpoint)

    by_key = {row.key: row for row in rows.defer("content")}
    checkpoint.details["deliveries"] = [str(row.pk) for row in by_key.values()]
    passed_over = {
        key for key, row in by_key.items() if step.handler.sends_messages and _is_passed_over(row, execution.run)
    }
    checkpoint.details.pop("given_up", None)
    if given_up := [str(row.pk) for row in by_key.values() if row.given_up_at]:
        checkpoint.details["given_up"] = given_up
    _wait_or_fail(execution.run, [row for key, row in by_key.items() if key not in passed_over])
    _note_withheld(execution.run, checkpoint, list(by_key.values()))
    return [
        Made(str(by_key[write.key].pk), write.to, by_key[write.key].result, write.key in passed_over)
        for write in writes
    ]


def send_prepared(
    execution: Execution, checkpoint: Checkpoint, connection: Connection, *, send: Send, sends_key: bool = True
) -> bool:
    """Go on sending where an earlier turn of `make` had to wait, and return whether that was possible.

    Raises Suspend while any delivery is left to try. After it returns, `make` finishes the step.
    """
    connection = _as_used(connection, sends_key)
    if not resuming.is_possible(execution, checkpoint, connection):
        return False
    _send(execution, checkpoint, connection, resuming.due(execution, checkpoint), send)
    return True


def _as_used(connection: Connection, sends_key: bool) -> Connection:
    if not sends_key:
        connection = copy(connection)
        connection.deduplicates_for = None  # Without the key, the receiver cannot know a second copy.
    return connection


def _is_to_try(run: Run, resumed: bool) -> Q:
    """Which deliveries `make` tries. After `send_prepared`, one that is in doubt has just had this turn's attempt."""
    to_try = Q(status=Status.PENDING) & resuming.is_due()
    return Q(run=run) & (to_try if resumed else to_try | Q(status__in=[Status.SENDING, Status.UNKNOWN]))


def _send(
    execution: Execution,
    checkpoint: Checkpoint,
    connection: Connection,
    packed: Iterable[tuple[str, str, Any]],
    send: Send,
) -> None:
    """Try each (key, to, packed content), reading one at a time. Raises Suspend if any is to be tried again."""
    reader = Reader(execution.run.organization_id)
    writes = (Write(key, to, reader.whole(content)) for key, to, content in packed)
    retry_times = sending.send_all(execution, checkpoint, connection, writes, send)
    resuming.wait_for_the_next(execution, checkpoint, retry_times)


def _note_withheld(run: Run, checkpoint: Checkpoint, rows: list[Delivery]) -> None:
    """Record the writes that another run had made, so that nothing says that this one sent them."""
    if theirs := [row for row in rows if row.status == Status.SENT and row.run_id != run.pk]:
        checkpoint.details["already_sent"] = [str(row.pk) for row in theirs]
        Withholding.objects.bulk_create([Withholding(run=run, delivery=row) for row in theirs], ignore_conflicts=True)


def _is_passed_over(delivery: Delivery, run: Run) -> bool:
    """Whether it was given up in another run, or in this one before a retry."""
    return bool(delivery.given_up_at) and (delivery.run_id != run.pk or not delivery.failures)


def _wait_or_fail(run: Run, rows: list[Delivery]) -> None:
    if unsettled := [row for row in rows if row.status not in (Status.SENT, Status.FAILED)]:
        mine = [row.pk for row in unsettled if row.run_id == run.pk]
        unknown = Delivery.objects.filter(pk__in=mine, status=Status.UNKNOWN)
        until = None if len(mine) == len(unsettled) else clock.now() + LOOK_AGAIN
        raise Suspend(Run.Wait.DELIVERY, until=until, still=lambda: unknown.count() == len(mine))
    if failed := [row for row in rows if row.status == Status.FAILED]:
        count = f"{len(failed)} of {len(rows)} deliveries failed. " if len(rows) > 1 else ""
        cause = next((row.error for row in failed if not row.given_up_at), _GIVEN_UP_ADVICE)
        raise StepFailed(f"{count}{cause}", code="delivery_failed")
