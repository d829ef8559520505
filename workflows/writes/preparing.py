"""Commit a delivery row for each write, before any is sent."""

from collections.abc import Iterable
from typing import Any

from synapse import clock
from workflows.engine.claims import WORKER, Claim
from workflows.models import Approval, Connection, Delivery
from workflows.transitions.deliveries import move
from workflows.writes import approvals, labels

Status = Delivery.Status


def prepare(
    claim: Claim,
    step: str,
    connection: Connection,
    approval: Approval | None,
    writes: Iterable[tuple[str, str, Any]],
) -> None:
    """Commit a row for each (key, to, content).

    A key that certainly was not sent is tried again if it was another run's, or if it has not failed since a retry.
    One that a person gave up is left as it is.
    """
    with claim.fenced(lock_root=True):
        claim.stop_if_asked()
        for key, to, content in sorted(writes, key=lambda write: write[0]):
            values = {"run": claim.run, "step": step, "connection": connection, "approval": approval, "to": to}
            values |= {"content": content, "content_hash": approvals.hash_of({"to": to, "content": content})}
            values |= {"subject": labels.subject_of(content), "address": labels.address_of(connection)}
            defaults = {**values, "organization_id": claim.run.organization_id, "created_at": clock.now()}
            row, created = Delivery.objects.select_for_update(no_key=True).get_or_create(key=key, defaults=defaults)
            if not created and row.run_id == claim.run.pk and row.status == Status.PENDING:
                Delivery.objects.filter(pk=row.pk).update(**values)
            elif (
                row.status == Status.FAILED and not row.given_up_at and (not row.failures or row.run_id != claim.run.pk)
            ):
                move(row, Status.PENDING, by=WORKER, **values, failures=0, error="")
