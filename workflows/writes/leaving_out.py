"""Leave some of an approval's messages out, for good.

Each gets its delivery in the transaction of the decision. So no run sends it, whatever becomes of the one that asked.
"""

from collections.abc import Collection, Sequence

from django.core.exceptions import ValidationError
from django.db import transaction

from synapse import clock
from synapse.accounts.actors import Actor
from synapse.errors import Conflict
from synapse.formats import exact
from workflows.content import store, streaming
from workflows.models import Approval, Delivery
from workflows.transitions import deliveries as transitions
from workflows.writes import labels, preparing

Status = Delivery.Status


def is_possible(approval: Approval) -> bool:
    return len(approval.delivery_keys) > 1


def planned(approval: Approval, positions: Collection[int]) -> list[Delivery]:
    """Unsaved deliveries for the messages at these positions. Hashing may take long, so call it before any lock."""
    if not positions or approval.status != Approval.Status.PENDING:  # A closed one is refused for that.
        return []
    if not is_possible(approval):
        raise ValidationError({"leave_out": "This approval can only be approved or rejected as a whole."})
    last = len(approval.delivery_keys) - 1
    if wrong := [each for each in positions if not 0 <= each <= last]:
        raise ValidationError({"leave_out": f"There is no message {wrong[0]}. The positions run from 0 to {last}."})
    assert approval.connection_id  # Every delivery goes through one.
    shown, encoder = approval.packed_content, streaming.Encoder(approval.organization_id)
    return [
        Delivery(
            organization_id=approval.organization_id,
            key=approval.delivery_keys[position],
            run_id=approval.run_id,
            step=approval.step,
            position=position,
            connection_id=approval.connection_id,
            approval=approval,
            to=shown[position]["to"],
            content=shown[position]["content"],
            content_hash=encoder.hash_of(shown[position]),
            subject=labels.stored_subject_of(shown[position]["content"], encoder.reader),
            address=approval.address,
            created_at=clock.now(),
        )
        for position in sorted(set(positions))
    ]


@transaction.atomic
def record(actor: Actor, approval: Approval, left_out: Sequence[Delivery]) -> None:
    """Store what `planned` gave. The caller holds the root run's lock, and approves in the same transaction.

    Raises Conflict, and changes nothing, if it is too late to stop one of them.
    """
    by_key = {each.key: each for each in sorted(left_out, key=lambda each: each.key)}  # In the order that runs lock.
    Delivery.objects.bulk_create(by_key.values(), ignore_conflicts=True, batch_size=preparing.AT_ONCE)
    rows = Delivery.objects.filter(key__in=by_key).select_for_update(no_key=True).order_by("key")
    stopped = []
    for row in rows.defer("content", "result"):
        delivery = by_key[row.key]
        _refuse_if_too_late(row, delivery)
        if not row.left_out:
            delivery.pk = row.pk
            stopped.append(delivery)
    Delivery.objects.bulk_create(
        stopped,
        update_conflicts=True,
        unique_fields=["key"],
        update_fields=preparing.PLANNED,
        batch_size=preparing.AT_ONCE,
    )
    transitions.leave_out(stopped, by=actor.label, now=clock.now())
    store.release([each.pk for each in stopped])
    holds = [(each.pk, part) for each in stopped for part in exact.stored_in(each.packed_content)]
    store.hold(approval.organization_id, holds)
    approval.left_out = [each.position for each in left_out]
    approval.save(update_fields=["left_out"])


def _refuse_if_too_late(row: Delivery, delivery: Delivery) -> None:
    is_own = (row.run_id, row.step) == (delivery.run_id, delivery.step)
    if row.status == Status.FAILED or (is_own and row.status == Status.PENDING and not row.doubted_since):
        return
    happened = "has been sent" if row.status == Status.SENT else "is on its way, or may have arrived"
    message = f"The message to {delivery.to} can no longer be left out: it {happened}. Nothing was approved."
    raise Conflict(message, code="already_sent")
