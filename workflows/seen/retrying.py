"""Whether a failed run still has its items. Without them it cannot be retried, since they would be told twice."""

from collections.abc import Collection
from uuid import UUID

from synapse.errors import Conflict
from workflows.models import Offer
from workflows.seen import settling


def without_their_items(run_ids: Collection[UUID]) -> set[UUID]:
    """Those of these runs that have lost items. The others keep theirs until the caller's transaction ends."""
    return {offer.run_id for offer in settling.lock(Offer.objects.filter(run__in=run_ids)) if not offer.seen_list_id}


def refusal() -> Conflict:
    message = (
        "A later run has taken this run's new items, or they were forgotten, so a retry could send them twice. "
        "Any that are still new go to the next run."
    )
    return Conflict(message, code="items_taken")
