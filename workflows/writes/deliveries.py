"""A delivery's states: pending → sending → sent, failed or unknown. Each change is made under its root run's lock.

This module decides each change, and `transitions.deliveries` stores it. `runs.end` closes what an ending run left open.
"""

from copy import copy
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.db import DEFAULT_DB_ALIAS, models, transaction
from django.db.models.functions import Now

from synapse import clock
from synapse.accounts.actors import Actor
from synapse.database import prepared
from synapse.errors import Conflict
from synapse.formats import exact
from synapse.outbound import OutboundError, kinds
from workflows.connections.grants import grants
from workflows.engine import attempts, backoff
from workflows.engine.attempts import Next
from workflows.engine.completions import WORKER
from workflows.engine.holding import MAY_GO_ON, Claim
from workflows.engine.interruptions import HandBack, Suspend
from workflows.models import Connection, Delivery, Grant, Run, Upload
from workflows.runs import runs
from workflows.transitions.deliveries import move, moving

Status = Delivery.Status

SEND_SECONDS = 30
GIVEN_UP = "A person said that it did not arrive, and should not be sent."

_SEND_TIME = timedelta(seconds=SEND_SECONDS)
_NO_WORD = "The worker gave no word of this send. It may or may not have arrived."


class Resolution(models.TextChoices):
    ARRIVED = "arrived", "It arrived"
    SEND_AGAIN = "send_again", "Send it again"
    GIVE_UP = "give_up", "It did not arrive, and should not be sent"


class Sending(NamedTuple):
    delivery: Delivery  # As this send left it when it began.
    doubted_before: bool  # Whether an earlier send may have been accepted.


def begin(claim: Claim, connection: Connection, key: str, *, grant: int | None = None) -> Sending | None:
    """Commit that a send is under way, with this grant if it uses one. None means that this run must not send now."""
    if not grants.is_used_by(connection) and (delivery := _begin_if_plain(claim, connection, key)):
        return Sending(delivery, doubted_before=False)
    with claim.fenced(lock_root=True):
        claim.stop_if_asked()
        delivery = Delivery.objects.select_for_update(no_key=True).defer("content").get(key=key)
        if delivery.run_id != claim.run.pk or delivery.status in (Status.SENT, Status.FAILED):
            return None
        lost_approval = grants.is_used_by(connection) and with_lost_approval().filter(pk=delivery.pk).exists()
        # A receiver knows a second copy only if it comes from the same account.
        if delivery.doubted_since and (
            lost_approval or _is_connected_since(grant, delivery.doubted_since) or not _may_repeat(delivery, connection)
        ):
            if delivery.status != Status.UNKNOWN:
                move(delivery, Status.UNKNOWN, by=WORKER, error=delivery.error or _NO_WORD)
            return None
        frozen, revision = Connection.objects.values_list("organization__frozen", "revision").get(pk=connection.pk)
        if frozen:
            raise Suspend(Run.Wait.FREEZE, until=clock.now())
        if revision != connection.revision or lost_approval:
            raise HandBack  # The next turn asks for an approval of the connection as it is now.
        doubted_before = delivery.doubted_since is not None
        # In doubt from the start, since a crash leaves no chance to say so.
        doubted_since = delivery.doubted_since or clock.now()
        deadline = Now() + _SEND_TIME
        move(
            delivery,
            Status.SENDING,
            by=WORKER,
            sends=delivery.sends + 1,
            doubted_since=doubted_since,
            deadline=deadline,
            not_before=None,
            error="",
            error_status=None,
            error_code="",
        )
        return Sending(delivery, doubted_before)


def _begin_if_plain(claim: Claim, connection: Connection, key: str) -> Delivery | None:
    """Begin, in one round trip, a send with nothing to decide. None leaves it to the rules of `begin`."""
    params = {"key": key, "connection": connection.pk, "revision": connection.revision, "send_time": _SEND_TIME}
    begun = claim.write(_BEGIN, params | {"by": WORKER, "now": clock.now()})
    return Delivery.from_db(DEFAULT_DB_ALIAS, _BEGUN, begun[0]) if begun else None


_BEGUN = (  # In the model's order.
    *("organization_id", "id", "key", "run_id", "step", "status", "sends", "failures", "doubted_since"),
    *("given_up_at", "left_out"),
)
# `IS NOT DISTINCT FROM` and `|| ''` keep the planner on the key's index.
_BEGIN = moving(
    Status.SENDING,
    values="""
    sends = sends + 1, doubted_since = %(now)s, deadline = clock_timestamp() + %(send_time)s::interval,
    not_before = NULL, error = '', error_status = NULL, error_code = ''
    """,
    where=f"""
    key = %(key)s AND run_id IS NOT DISTINCT FROM %(id)s AND status || '' = 'pending' AND doubted_since IS NULL
    AND {MAY_GO_ON} AND EXISTS (
        SELECT FROM workflows_connection c JOIN accounts_organization o ON o.id = c.organization_id
        WHERE c.id = %(connection)s AND c.revision = %(revision)s AND NOT o.frozen
    )
    """,
    returning=", ".join(_BEGUN),
)


def record_sent(sending: Sending, result: Any) -> Delivery:
    """Mark a delivery as sent, and return it. That needs no lease: a worker that lost its own knows what it sent."""
    params = {"id": sending.delivery.run_id, "delivery": sending.delivery.pk, "by": WORKER, "now": clock.now()}
    stored = None if result is None else exact.dumps(result)
    _, recorded = prepared.run(runs.LOCK, _SENT_WHILE_RUNNING, params=params | {"result": stored})
    if recorded:
        delivery = copy(sending.delivery)
        delivery.status, delivery.given_up_at = Status.SENT, None
        delivery.result = exact.loads(stored or "null")  # As a later turn would read it.
        return delivery
    with transaction.atomic():
        delivery = _lock(sending.delivery)
        if delivery.status != Status.SENT:
            move(delivery, Status.SENT, by=WORKER, result=result, sent_at=clock.now(), given_up_at=None, error="")
            runs.wake(delivery.run_id, Run.Wait.DELIVERY, now=clock.now())
        return Delivery.objects.defer("content").get(pk=delivery.pk)


# A run that is running need not be woken.
_SENT_WHILE_RUNNING = moving(
    Status.SENT,
    values="result = %(result)s, sent_at = %(now)s, given_up_at = NULL, error = ''",
    where="""
    id = %(delivery)s AND run_id IS NOT DISTINCT FROM %(id)s AND status <> 'sent'
    AND (SELECT status FROM workflows_run WHERE id = %(id)s) = 'running'
    """,
)


@transaction.atomic
def record_failure(
    sending: Sending, connection: Connection, error: OutboundError, *, following: Next | None = None
) -> Delivery:
    """Record a failed send: pending if it may be tried again, else unknown if it may have arrived, else failed.

    `following` is what its run means to do next. Without it, the delivery gets three quick attempts.
    """
    delivery = _lock(sending.delivery)
    if delivery.sends != sending.delivery.sends or delivery.status not in (Status.SENDING, Status.UNKNOWN):
        return delivery  # A later send, or a person, has had the last word.
    following = following or attempts.quickly_after(error, delivery.failures)
    again = following.at is not None and delivery.run.is_active
    delivery.failures += following.counts or not again
    in_doubt = error.maybe_accepted or (
        sending.doubted_before and not _is_known_not_to_have_arrived(delivery, connection)
    )
    if in_doubt:
        status = Status.PENDING if again and _may_repeat(delivery, connection) else Status.UNKNOWN
    else:
        status = Status.PENDING if again else Status.FAILED
    doubted_since = delivery.doubted_since if in_doubt else None
    move(
        delivery,
        status,
        by=WORKER,
        failures=delivery.failures,
        not_before=following.at if status == Status.PENDING else None,
        doubted_since=doubted_since,
        deadline=Now(),
        error=error.message if following.at or following.counts else f"{error.message} {attempts.OUT_OF_TIME}",
        error_status=error.status,
        error_code=error.code,
    )
    runs.wake(delivery.run_id, Run.Wait.DELIVERY, now=clock.now())
    return delivery


@transaction.atomic
def resolve(actor: Actor, delivery: Delivery, resolution: str) -> Delivery:
    """A person's word on a delivery whose fate is unknown. For one that was given up, "send again" takes that back."""
    delivery = _lock(delivery)
    if delivery.given_up_at and resolution == Resolution.SEND_AGAIN:
        return allow_again(actor, delivery)
    if delivery.status != Status.UNKNOWN:
        raise Conflict(f"This delivery is {delivery.status}, so there is nothing to resolve.", code="not_unknown")
    if Delivery.objects.filter(pk=delivery.pk, deadline__gt=Now()).exists():
        message = f"The send may still be under way. Try again in {SEND_SECONDS} seconds."
        raise Conflict(message, code="send_in_progress")
    if resolution == Resolution.ARRIVED:
        move(delivery, Status.SENT, by=actor.label, sent_at=delivery.doubted_since, error="")
    elif resolution == Resolution.GIVE_UP:
        given_up = {"given_up_at": clock.now(), "failures": delivery.failures + 1, "error": GIVEN_UP}
        move(delivery, Status.FAILED, by=actor.label, doubted_since=None, **given_up)
    elif delivery.run.is_active:
        move(delivery, Status.PENDING, by=actor.label, doubted_since=None, failures=0, error="")
    else:
        message = (
            "Its run has ended, so nothing would send it. Say that it did not arrive, "
            "then allow it to be sent, and retry or start the run."
        )
        raise Conflict(message, code="run_ended")
    if resolution != Resolution.ARRIVED:
        Upload.objects.filter(delivery=delivery).update(committed=False)
    runs.wake(delivery.run_id, Run.Wait.DELIVERY, now=clock.now())
    return delivery


@transaction.atomic
def allow_again(actor: Actor, delivery: Delivery) -> Delivery:
    """Let a delivery that was given up be sent by the next run that has its key, or by a retry of its own run."""
    delivery = _lock(delivery)
    if not delivery.given_up_at:
        raise Conflict("Nobody has stopped this delivery from being sent.", code="not_given_up")
    if delivery.left_out:
        raise Conflict("An approver left this out, so it is never sent under its key.", code="left_out")
    delivery.given_up_at, delivery.failures = None, 0
    delivery.error = "It did not arrive. A person has allowed it to be sent by a retry, or by a run with the same key."
    delivery.save(update_fields=["given_up_at", "failures", "error"])
    actor.record("delivery.allowed_again", delivery.pk, run=delivery.run_id, content_hash=delivery.content_hash)
    runs.wake(delivery.run_id, Run.Wait.DELIVERY, now=clock.now())
    return delivery


def mark_overdue() -> None:
    """Show a send as unknown once its deadline has passed, even if no worker is left to find out."""
    overdue = Delivery.objects.filter(status=Status.SENDING, deadline__lt=Now())
    for delivery in overdue.defer("content"):
        with transaction.atomic():
            delivery = _lock(delivery)
            if overdue.filter(pk=delivery.pk).exists():
                move(delivery, Status.UNKNOWN, by=WORKER, error=_NO_WORD)


def with_lost_approval() -> models.QuerySet[Delivery]:
    """Those that were approved for a tenant's or end user's account that has since been disconnected or replaced."""
    return Delivery.objects.filter(approval__connection__isnull=False, approval__connection_revision=None)


def _is_connected_since(grant: int | None, moment: datetime) -> bool:
    return grant is not None and Grant.objects.filter(pk=grant, connected_at__gt=moment).exists()


def _may_repeat(delivery: Delivery, connection: Connection) -> bool:
    """Whether the receiver would still ignore a second copy at the end of another send."""
    if not (connection.deduplicates_for and delivery.doubted_since) or delivery.failures >= backoff.MAX_ATTEMPTS:
        return False
    return clock.now() + _SEND_TIME <= delivery.doubted_since + connection.deduplicates_for


def _is_known_not_to_have_arrived(delivery: Delivery, connection: Connection) -> bool:
    """Whether it is a file whose journal says that no attempt can have made it appear."""
    uploads = Upload.objects.filter(delivery=delivery, committed=False)
    return kinds.of(connection.kind).settles_doubt and uploads.exists()


def _lock(delivery: Delivery) -> Delivery:
    runs.lock_by_id(delivery.run_id)
    return Delivery.objects.select_for_update(no_key=True).get(pk=delivery.pk)
