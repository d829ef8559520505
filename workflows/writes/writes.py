"""The one path by which a run changes the outside: approval, then a delivery row, then the send."""

from collections.abc import Callable, Iterable
from copy import copy
from datetime import timedelta
from typing import Any, NamedTuple

from django.db.models import Q

from synapse import clock
from synapse.database.compiled import Query, given_texts
from synapse.outbound import Endpoint, OutboundError, kinds
from workflows.connections.grants import lapses
from workflows.content import packing
from workflows.definition import Step
from workflows.engine.execution import Execution
from workflows.engine.interruptions import StepFailed, Suspend
from workflows.models import Checkpoint, Connection, Delivery, Run, Withholding
from workflows.models.packed import Reader
from workflows.writes import approvals, deliveries, leftovers, preparing, resuming, sending, twins

Status = Delivery.Status

# A delivery that another run owns wakes only that run, so this one looks again by itself.
LOOK_AGAIN = timedelta(seconds=30)
# A waiting step's checkpoint is saved at every turn, so a larger step lists its deliveries only once all are tried.
LISTED_WHILE_SENDING = 20

_ANY_TIME = timedelta(days=36_500)
_SETTLED = (Status.SENT, Status.FAILED)
_GIVEN_UP_ADVICE = (
    f"{deliveries.GIVEN_UP} To send it after all, allow that on the delivery's page, then retry or start the run."
)

_WITH_KEYS = Query(
    lambda: (
        Delivery.objects.filter(key__in=given_texts("keys"))
        .defer("content")
        .annotate(is_removed=Q(status=Status.SENT, content__isnull=True))
    )
)
_SENT_OR_GIVEN_UP = Query(
    lambda: Delivery.objects.filter(
        Q(status=Status.SENT) | Q(given_up_at__isnull=False), key__in=given_texts("keys")
    ).values_list("key")
)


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
    left_out: bool = False  # That person was an approver. It is `given_up` too.
    failure: StepFailed | None = None  # Only where the step goes on after an item that fails.
    rehearsed: Any = None  # Only in a rehearsal: the packed content that would have gone.
    is_removed: bool = False  # It was sent so long ago that retention has removed its `result`.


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
    One that an approver left out is always passed over. If the step `handles_items`, a write that failed is returned.

    Unless `send` gives the receiver the write's key (`sends_key`), a send in doubt is never repeated. A write's content
    may be packed, and `send` gets it whole. `resumed` is what `send_prepared` returned in this turn.
    """
    with packing.packer(execution.run) as packer:
        writes = [write._replace(content=packer.pack(write.content)) for write in writes]
    if execution.run.rehearsal:
        checkpoint.details["connection"] = connection.key
        checkpoint.details["rehearsed"] = [{"to": write.to, "content": write.content} for write in writes]
        answered = execution.stand_ins.made(execution, step, checkpoint, connection, writes)
        return answered or [Made(None, write.to, None, rehearsed=write.content) for write in writes]
    connection = _as_used(connection, sends_key)
    resuming.forget(checkpoint)

    all_keys = [write.key for write in writes]
    clashing = twins.clashing(execution.run, checkpoint.name, writes)
    if clashing and not handles_items(step):
        raise twins.failure()
    must_ask = bool(step.approval) or not waived
    # `prepare` passes over these too. Looking first keeps them out of an approval, and spares preparing them again.
    is_worth_a_look = must_ask or step.key is not None or execution.run.attempt > 1
    settled = {key for (key,) in _SENT_OR_GIVEN_UP.all(keys=all_keys)} if is_worth_a_look else set()
    not_to_send = settled | clashing
    known: dict[str, Delivery] = {}
    unsent = list({write.key: write for write in writes if write.key not in not_to_send}.values())
    if not unsent:
        approvals.withdraw(execution, checkpoint)
    else:
        approval, keys = None, [write.key for write in unsent]
        if must_ask or approvals.is_awaited(execution, checkpoint):
            content = [{"to": write.to, "content": write.content} for write in unsent]
            approval = approvals.require(
                execution, checkpoint, content, terms=step.approval, connection=connection, delivery_keys=keys
            )
        new = preparing.prepare(execution.claim, checkpoint.name, connection, approval, unsent)
        resuming.note(execution, checkpoint, connection, keys)
        found = [(pk, key, True) for key, pk in new.items()]
        if others := [key for key in all_keys if key not in new]:
            rows = Delivery.objects.filter(key__in=others).annotate(
                is_due=_is_to_try(execution.run, checkpoint, resumed)
            )
            found += rows.values_list("pk", "key", "is_due")
        checkpoint.details.pop("deliveries", None)
        if len(found) <= LISTED_WHILE_SENDING:
            checkpoint.details["deliveries"] = [str(pk) for pk, _, _ in found]
        due = {key for _, key, is_due in found if is_due}
        are_new = execution.run.attempt == 1 or len(new) == len(unsent)
        to_try = (write for write in unsent if write.key in due)
        known = {row.key: row for row in _send(execution, step, checkpoint, connection, to_try, send, are_new=are_new)}
        resuming.forget(checkpoint)
    if others := [key for key in all_keys if key not in known]:
        known |= {row.key: row for row in _WITH_KEYS.all(keys=others)}
    return _outcome(execution.run, step, checkpoint, writes, list(known.values()))


def made_already(keys: list[str]) -> dict[str, Made]:
    """By its key, each of these writes that has been sent, or that an approver left out."""
    rows = (row for row in _WITH_KEYS.all(keys=keys) if row.status == Status.SENT or row.left_out)
    return {
        row.key: Made(str(row.pk), row.to, row.result, row.left_out, row.left_out, is_removed=row.is_removed)
        for row in rows
    }


def handles_items(step: Step) -> bool:
    """Whether it makes the writes of many items, and goes on after an item that fails."""
    return step.writes and step.for_each is not None and step.on_error == "continue"


def send_prepared(
    execution: Execution,
    step: Step,
    checkpoint: Checkpoint,
    connection: Connection,
    *,
    send: Send,
    sends_key: bool = True,
) -> bool:
    """Go on sending where an earlier turn of `make` had to wait, and return whether that was possible.

    Raises Suspend while any delivery is left to try. After it returns, `make` finishes the step.
    """
    connection = _as_used(connection, sends_key)
    if not resuming.is_possible(execution, checkpoint, connection):
        return False
    _send(execution, step, checkpoint, connection, resuming.due(execution, checkpoint), send)
    return True


def _outcome(run: Run, step: Step, checkpoint: Checkpoint, writes: list[Write], rows: list[Delivery]) -> list[Made]:
    """What became of each write, once all have been tried. Waits for any that is unsettled."""
    clashing = twins.clashing(run, checkpoint.name, writes, rows)  # Another turn may have got there first meanwhile.
    if clashing and not handles_items(step):
        raise twins.failure()
    rows = [row for row in rows if row.key not in clashing]
    checkpoint.details["deliveries"] = [str(row.pk) for row in rows]
    checkpoint.details.pop("given_up", None)
    if given_up := [str(row.pk) for row in rows if row.given_up_at]:
        checkpoint.details["given_up"] = given_up
    passed_over = {row.key for row in rows if _is_passed_over(row, run, step)}
    owed = [row for row in rows if row.key not in passed_over]
    _wait_if_unsettled(run, checkpoint, owed)
    failed = [row for row in owed if row.status == Status.FAILED]
    if failed and not handles_items(step):
        raise _failure(failed, among=len(owed))
    _note_withheld(run, checkpoint, rows)
    by_key, failures = {row.key: row for row in rows}, {row.key: _failure([row], among=1) for row in failed}

    def of(write: Write) -> Made:
        if write.key in clashing:
            return Made(None, write.to, None, failure=twins.failure())
        row = by_key[write.key]
        made = Made(str(row.pk), write.to, row.result, row.key in passed_over, row.left_out, failures.get(row.key))
        return made._replace(is_removed=getattr(row, "is_removed", False))  # A row that was just sent has no such mark.

    return [of(write) for write in writes]


def _as_used(connection: Connection, sends_key: bool) -> Connection:
    if kinds.of(connection.kind).settles_doubt:
        connection = copy(connection)
        connection.deduplicates_for = _ANY_TIME
    elif not sends_key:
        connection = copy(connection)
        connection.deduplicates_for = None  # Without the key, the receiver cannot know a second copy.
    return connection


def _is_to_try(run: Run, checkpoint: Checkpoint, resumed: bool) -> Q:
    """Which deliveries `make` tries. After `send_prepared`, one that is in doubt has just had this turn's attempt."""
    to_try = Q(status=Status.PENDING) & resuming.is_due()
    own = Q(run=run, step=checkpoint.name) if twins.are_possible() else Q(run=run)
    return own & (to_try if resumed else to_try | Q(status__in=[Status.SENDING, Status.UNKNOWN]))


def _send(
    execution: Execution,
    step: Step,
    checkpoint: Checkpoint,
    connection: Connection,
    packed: Iterable[tuple[str, str, Any]],
    send: Send,
    *,
    are_new: bool = False,
) -> list[Delivery]:
    """Try each (key, to, packed content), reading one at a time, and return those that were sent.

    Raises Suspend if any is to be tried again. `are_new` says that they are all that the step has to send, and that
    no earlier turn has tried one.
    """
    reader = Reader(execution.run.organization_id)
    writes = (Write(key, to, reader.whole(content)) for key, to, content in packed)
    try:
        at_once = step.max_concurrent if step.writes else 1
        tried = sending.send_all(execution, checkpoint, connection, writes, send, at_once=at_once, are_new=are_new)
    except (StepFailed, OutboundError) as error:
        # None of the rest can be sent, as after an outage that outlasts `retry_for`. Each fails its own item.
        is_final = error.code == "delivery_failed" if isinstance(error, StepFailed) else not error.transient
        cause = {"why": error.message, "code": error.code}
        if is_final and handles_items(step) and leftovers.close(execution, checkpoint.name, **cause):
            return []
        raise
    resuming.wait_for_the_next(execution, checkpoint, tried.retry_times, are_all=are_new)
    return tried.sent


def _note_withheld(run: Run, checkpoint: Checkpoint, rows: list[Delivery]) -> None:
    """Record the writes that another run had made, so that nothing says that this one sent them."""
    if theirs := [row for row in rows if row.status == Status.SENT and row.run_id != run.pk]:
        checkpoint.details["already_sent"] = [str(row.pk) for row in theirs]
        Withholding.objects.bulk_create([Withholding(run=run, delivery=row) for row in theirs], ignore_conflicts=True)


def _is_passed_over(delivery: Delivery, run: Run, step: Step) -> bool:
    """Whether an approver left it out, or it is a message given up in another run, or in this one before a retry."""
    if delivery.left_out:
        return step.writes  # A tool's caller would take the call as made.
    was_given_up_before = bool(delivery.given_up_at) and (delivery.run_id != run.pk or not delivery.failures)
    return step.handler.sends_messages and was_given_up_before


def _wait_if_unsettled(run: Run, checkpoint: Checkpoint, rows: list[Delivery]) -> None:
    if not (unsettled := [row for row in rows if row.status not in _SETTLED]):
        return
    of_twins = {row.pk for row in unsettled if twins.is_anothers(row, run, checkpoint.name)}
    mine = [row.pk for row in unsettled if row.run_id == run.pk and row.pk not in of_twins]
    unknown = Delivery.objects.filter(pk__in=mine, status=Status.UNKNOWN)
    settled_by_twins = Delivery.objects.filter(pk__in=of_twins, status__in=_SETTLED)
    raise Suspend(
        Run.Wait.DELIVERY,
        until=None if len(mine) == len(unsettled) else clock.now() + LOOK_AGAIN,
        still=lambda: unknown.count() == len(mine) and not settled_by_twins.exists(),
        detail="An item is waiting for another item's send of the same delivery." if of_twins else "",
    )


def _failure(failed: list[Delivery], *, among: int) -> StepFailed:
    count = f"{len(failed)} of {among} deliveries failed. " if among > 1 else ""
    if refused := next((row for row in failed if not row.given_up_at), None):
        code = refused.error_code if refused.error_code in lapses.CODES else "delivery_failed"
        return StepFailed(f"{count}{refused.error}", code=code, status=refused.error_status)
    return StepFailed(f"{count}{_GIVEN_UP_ADVICE}", code="delivery_failed")
