"""Whether a failed run still has its items. Without them it cannot be retried, since they would be told twice."""

from collections.abc import Collection
from uuid import UUID

from django.db.models import Exists, OuterRef, Q

from synapse.errors import Conflict
from workflows.models import Offer, Run
from workflows.seen import settling

_LOST_ITS_OWN = Q(Exists(Offer.objects.filter(run=OuterRef("pk"), seen_list=None)))
_FAILED_CHILDREN = Run.objects.filter(parent=OuterRef("pk"), status=Run.Status.FAILED, purged=False)
# Of a run: it has lost items, or so has each of the children that a retry of it would mean.
ITEMS_TAKEN = _LOST_ITS_OWN | Q(Exists(_FAILED_CHILDREN), ~Exists(_FAILED_CHILDREN.filter(~_LOST_ITS_OWN)))


def without_their_items(run_ids: Collection[UUID]) -> set[UUID]:
    """Those of these runs that have lost items. The others keep theirs until the caller's transaction ends."""
    return {offer.run_id for offer in settling.lock(Offer.objects.filter(run__in=run_ids)) if not offer.seen_list_id}


def refusal() -> Conflict:
    message = (
        "A later run has taken this run's new items, or they were forgotten, so a retry could send them twice. "
        "Any that are still new go to the next run."
    )
    return Conflict(message, code="items_taken")
