"""Commit a delivery row for each write, before any is sent."""

from collections.abc import Iterable
from typing import Any

from synapse import clock
from synapse.formats import exact
from workflows.content import packing, store, streaming
from workflows.engine.claims import WORKER, Claim
from workflows.models import Approval, Connection, Delivery
from workflows.transitions import deliveries as transitions
from workflows.writes import labels, twins

Status = Delivery.Status

AT_ONCE = 1000  # Rows in one transaction, which holds the run's lock.

# What a step says of a delivery. A row that it takes over keeps the rest, such as its id and its count of sends.
PLANNED = ("run", "step", "position", "connection", "approval", "to", "content", "content_hash", "subject", "address")


def prepare(
    claim: Claim,
    step: str,
    connection: Connection,
    approval: Approval | None,
    writes: Iterable[tuple[str, str, Any]],
) -> None:
    """Commit a row for each (key, to, content), whose content may be packed. They are to be sent in this order.

    A key that certainly was not sent is tried again if it was another run's, or if it has not failed since a retry.
    One that a person gave up is left as it is.
    """
    with packing.packer(claim.run) as packer:
        packed = {key: (to, packer.pack(content)) for key, to, content in writes}
    encoder, address = streaming.Encoder(claim.run.organization_id), labels.address_of(connection)
    planned = [
        Delivery(
            organization_id=claim.run.organization_id,
            key=key,
            run=claim.run,
            step=step,
            position=position,
            connection=connection,
            approval=approval,
            to=to,
            content=content,
            content_hash=encoder.hash_of({"to": to, "content": content}),
            subject=labels.stored_subject_of(content, encoder.reader),
            address=address,
            created_at=clock.now(),
        )
        for position, (key, (to, content)) in enumerate(packed.items())
    ]
    planned.sort(key=lambda delivery: delivery.key)  # Runs that share keys lock them in the same order.
    for start in range(0, len(planned), AT_ONCE):
        with claim.fenced(lock_root=True):
            claim.stop_if_asked()
            _store(claim, {delivery.key: delivery for delivery in planned[start : start + AT_ONCE]})


def _store(claim: Claim, planned: dict[str, Delivery]) -> None:
    """Insert the new rows, and bring up to date those that this run may send, in a fixed number of statements."""
    Delivery.objects.bulk_create(planned.values(), ignore_conflicts=True)
    rows = Delivery.objects.filter(key__in=planned).select_for_update(no_key=True).order_by("key")
    new, pending, failed = [], [], []
    for row in rows.only("key", "run", "step", "status", "failures", "given_up_at"):
        delivery, is_mine = planned[row.key], row.run_id == claim.run.pk
        if delivery.pk == row.pk:
            new.append(delivery)
        elif is_mine and row.status == Status.PENDING and not twins.is_anothers(row, claim.run, delivery.step):
            pending.append(delivery)
        elif row.status == Status.FAILED and not row.given_up_at and not (is_mine and row.failures):
            failed.append(delivery)
        delivery.pk = row.pk
    changed = pending + failed
    Delivery.objects.bulk_create(changed, update_conflicts=True, unique_fields=["key"], update_fields=PLANNED)
    transitions.reopen(failed, by=WORKER)
    store.release([delivery.pk for delivery in changed])
    holds = [(delivery.pk, part) for delivery in new + changed for part in exact.stored_in(delivery.packed_content)]
    store.hold(claim.run.organization_id, holds)
