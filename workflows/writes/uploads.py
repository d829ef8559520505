"""Send a delivery to a folder, and keep the journal by which its next attempt knows what this one did."""

import hashlib
from contextlib import suppress
from typing import Any

from django import db
from django.db import transaction

from synapse.database import pool
from synapse.outbound import Endpoint, OutboundError, kinds
from workflows.connections.folders import paths, placing
from workflows.connections.folders.base import Folder
from workflows.models import Delivery, Scope, Upload
from workflows.writes.approvals import hash_of


def send(endpoint: Endpoint, key: str, parcel: placing.Parcel, *, timeout_seconds: float) -> dict[str, Any]:
    """Make one attempt at the delivery with this key. An error is in doubt only if the file may have appeared."""
    kind: Folder = kinds.able(endpoint.kind, Folder)
    journal = _Journal(key, parcel.path)
    draft = paths.draft_beside(parcel.path, key, journal.send) if kind.uses_drafts else ""
    try:
        if journal.repeats_a_sent_file():
            outcome = "found"
        else:
            with kinds.guarded(endpoint), kind.open(endpoint, timeout_seconds=timeout_seconds) as session:
                outcome = placing.place(session, parcel, journal, draft=draft)
    except OutboundError as error:
        error.maybe_accepted = journal.committed
        raise
    if journal.draft:
        with suppress(OutboundError):
            journal.note(draft="", committed=True)
    digest = hashlib.sha256(parcel.data).hexdigest()
    return {"outcome": outcome, "size": len(parcel.data), "sha256": digest}


class _Journal:
    """A `placing.Journal` in the delivery's `Upload`. Only the latest send may write in it, while it is under way."""

    def __init__(self, key: str, path: str) -> None:
        self.delivery = Delivery.objects.select_related("run", "connection").defer("content").get(key=key)
        self.send, self.path = self.delivery.sends, path
        upload, _ = Upload.objects.get_or_create(delivery=self.delivery)
        self.draft = paths.draft_beside(path, key, upload.draft_of_send) if upload.draft_of_send else ""
        self.committed = upload.committed

    def repeats_a_sent_file(self) -> bool:
        """Take the path for this file. If another of the step's has it, raise unless the two are the same."""
        place = self._place()
        try:
            with transaction.atomic():
                Upload.objects.filter(pk=self.delivery.pk).update(place=place)
            return False
        except db.IntegrityError:
            other = Delivery.objects.defer("content").get(upload__place=place)
        finally:
            pool.release()
        if other.content_hash != self.delivery.content_hash:
            raise OutboundError(
                f"This step has another file for “{self.path}”, in this or another letter case, so one would be lost. "
                "Give each item or tenant a name or a folder of its own.",
                code="same_path",
            )
        return other.status == Delivery.Status.SENT

    def note(self, *, draft: str, committed: bool) -> None:
        is_this_sends = draft == paths.draft_beside(self.path, self.delivery.key, self.send)
        values: dict[str, Any] = {"committed": committed}
        if is_this_sends or not draft:
            values |= {"draft_of_send": self.send if draft else None, "sweeps": 0}
        latest = Delivery.objects.filter(pk=self.delivery.pk, sends=self.send)
        if committed and not self.committed:
            latest = latest.filter(status=Delivery.Status.SENDING)
        try:
            with transaction.atomic():
                is_latest = bool(latest.select_for_update(no_key=True).values_list("pk"))
                if is_latest:
                    Upload.objects.filter(pk=self.delivery.pk).update(**values)
        except (db.OperationalError, db.InterfaceError):
            message = "Synapse could not reach its own database during the upload."
            raise OutboundError(message, code="database_unavailable", transient=True) from None
        finally:
            pool.release()
        if not is_latest:
            raise OutboundError("The upload was stopped before the file appeared.", code="stopped", transient=True)
        self.draft, self.committed = draft, committed

    def _place(self) -> str:
        """The same for every item of the step, and every child of its fan-out that signs in alike."""
        delivery, run = self.delivery, self.delivery.run
        step = [part for part in delivery.step.split("/") if not part.startswith("item-")]
        who = {Scope.TENANT: run.tenant_id, Scope.END_USER: run.acts_as_id}.get(Scope(delivery.connection.scope))
        return hash_of([str(run.root_id), step, delivery.connection_id, who, paths.folded(self.path)])
