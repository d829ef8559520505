"""Store bytes once for an organization, and remove them when their last holder has let go.

    sha256 = store.keep(run, data)                    # The run now holds it.
    store.read(run, sha256)                           # None in any other run.
    store.hold(organization_id, [(delivery.pk, sha256)])
    store.release([run.pk])

Keeping locks a blob until its hold is committed. Removing locks it too, and only then looks for holds, so a blob is
never removed from under a new holder. Removing skips a locked blob, so it never waits.
"""

import hashlib
from collections.abc import Collection, Iterable
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db import connection, transaction
from django.db.models import Exists, OuterRef

from synapse import ids
from synapse.errors import Conflict
from workflows.models import Blob, Hold, Run

MAX_FILE_BYTES = 25_000_000
BATCH = 500


def keep(run: Run, data: bytes) -> str:
    """Store a file for a run, and return its SHA-256, by which that run can read it."""
    if len(data) > MAX_FILE_BYTES:
        raise ValidationError(f"The file is {len(data):,} bytes; the limit is {MAX_FILE_BYTES:,}.")
    digest = hashlib.sha256(data).hexdigest()
    keep_blobs(run, [Blob(organization_id=run.organization_id, digest=digest, data=data, size=len(data))])
    return digest


def read(holder: Run | UUID, sha256: str) -> bytes | None:
    """A file's bytes. None unless this run, or the approval or delivery with this id, holds it."""
    if len(sha256) != 64 or not (sha256.isascii() and sha256.isalnum()):
        return None
    held = Blob.objects.filter(digest=sha256, holds__holder=holder.pk if isinstance(holder, Run) else holder)
    data = held.values_list("data", flat=True).first()
    return None if data is None else bytes(data)


@transaction.atomic
def keep_blobs(run: Run, blobs: Iterable[Blob]) -> None:
    """Store those of these different blobs that are new, and make the run hold them all."""
    # Under the run's lock, because nothing would release a hold that came after its content was removed.
    if not Run.objects.select_for_update(no_key=True).filter(pk=run.pk, purged=False).values_list("pk"):
        raise Conflict("This run's content has been removed.", code="run_purged")
    kept = Blob.objects.bulk_create(
        sorted(blobs, key=lambda blob: blob.digest),
        update_conflicts=True,  # The update changes nothing. It locks a blob that is already there, and gives its id.
        unique_fields=["organization", "digest"],
        update_fields=["size"],
    )
    _hold_for_run(run, kept)


def _hold_for_run(run: Run, blobs: list[Blob]) -> None:
    Hold.objects.bulk_create([Hold(blob=blob, holder=run.pk) for blob in blobs], ignore_conflicts=True)


def hold(organization_id: int, holds: Collection[tuple[UUID, str]]) -> None:
    """Make each (approval's or delivery's id, digest) hold that blob and its parts. Their run must hold them now."""
    if holds:
        holders, digests = zip(*holds, strict=True)
        with connection.cursor() as cursor:
            cursor.execute(_HOLD, {"holders": ids.array(holders), "digests": list(digests), "owner": organization_id})


_HOLD = """
WITH RECURSIVE named (holder, digest) AS (
    SELECT holder, digest COLLATE "C" FROM unnest(%(holders)s::uuid[], %(digests)s::text[]) given (holder, digest)
    UNION
    SELECT holder, unnest((
        SELECT parts FROM workflows_blob WHERE organization_id = %(owner)s AND digest = named.digest
    )) COLLATE "C" FROM named
)
INSERT INTO workflows_hold (holder, blob_id)
SELECT holder, (SELECT id FROM workflows_blob WHERE organization_id = %(owner)s AND digest = named.digest) FROM named
ON CONFLICT DO NOTHING
"""


def release(holders: Collection[UUID]) -> None:
    """Let go of all that these runs, approvals or deliveries hold. `remove_unheld` then removes what nobody holds."""
    Hold.objects.filter(holder__in=holders).update(holder=None)


@transaction.atomic
def remove_unheld(organization_id: int | None = None) -> bool:
    """Look at a batch of blobs that someone has let go of, and remove the unheld. Return whether more may be left.

    Call it last in a transaction, since whoever keeps one of these blobs waits for the commit.
    """
    released = Hold.objects.filter(holder=None)
    blobs = Blob.objects.filter(pk__in=released.values("blob"))
    if organization_id is not None:
        blobs = blobs.filter(organization=organization_id)
    locked = list(blobs.select_for_update(skip_locked=True).values_list("pk", flat=True)[:BATCH])
    released.filter(blob__in=locked).delete()
    Blob.objects.filter(~Exists(Hold.objects.filter(blob=OuterRef("pk"))), pk__in=locked).delete()
    return len(locked) == BATCH
