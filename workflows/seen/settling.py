"""What became of offered items. Their run's status decides that, so they are seen from the moment that it completes.

Ending a run therefore costs nothing here, and takes no further lock. Whatever reads a memory settles its offers first.
"""

from collections import defaultdict
from enum import Enum, auto
from uuid import UUID

from django.db import transaction
from django.db.models import F, Q, QuerySet

from workflows.models import Delivery, Offer, Run, SeenItem

MOST_REPEATS = 3  # How often an item is offered again because its turn failed.
BATCH = 200

RELEASED = {"offer": None, "item_hash": "", "turn_failed": False}  # An item's columns while no run has it.


class Fate(Enum):
    HELD = auto()  # Its run is active.
    IN_DOUBT = auto()  # Its run has ended, and nobody has said yet whether its digest arrived.
    OPEN = auto()  # Its run has failed or was cancelled. The items go to a retry or a later run, whichever is first.
    SEEN = auto()
    RETURNED = auto()  # For good: its run will never tell of them.


def lock(offers: QuerySet[Offer], *, skip_locked: bool = False, limit: int | None = None) -> list[Offer]:
    """Lock offers in the order that everyone does. Read their runs only afterwards, since a retry holds this lock."""
    return list(offers.select_for_update(no_key=True, of=["self"], skip_locked=skip_locked).order_by("pk")[:limit])


def settle(locked: list[Offer]) -> dict[int, Fate]:
    """Store what is final of these offers, and return the fate of each of the others, by its id."""
    fates = _fates(locked)
    seen = [pk for pk, fate in fates.items() if fate == Fate.SEEN]
    if final := [pk for pk, fate in fates.items() if fate in (Fate.SEEN, Fate.RETURNED)]:
        given_up = Q(offer__in=final, turn_failed=True, failures__gte=MOST_REPEATS)
        done = SeenItem.objects.filter(Q(offer__in=seen, turn_failed=False) | given_up)
        moved = {"seen_hash": F("offered_hash"), "seen_value": F("offered_value"), "offered_value": None}
        done.update(**moved, work_id=None, offered_hash="", failures=0, **RELEASED)
        left = SeenItem.objects.filter(offer__in=final)
        left.filter(turn_failed=True).update(failures=F("failures") + 1)
        left.update(**RELEASED)
        Offer.objects.filter(pk__in=final).delete()
    return {pk: fate for pk, fate in fates.items() if fate not in (Fate.SEEN, Fate.RETURNED)}


@transaction.atomic
def settle_ended() -> bool:
    """Settle a batch of the offers that no later run has looked at, and return whether more may be left."""
    final = Q(run__status=Run.Status.COMPLETED) | Q(run__outcome=Run.Outcome.REJECTED)
    in_doubt = Delivery.objects.filter(status=Delivery.Status.UNKNOWN).values("run")
    final |= Q(run__purged=True) & ~Q(run__in=in_doubt)
    locked = lock(Offer.objects.filter(final), skip_locked=True, limit=BATCH)
    return len(locked) - len(settle(locked)) == BATCH


def _fates(offers: list[Offer]) -> dict[int, Fate]:
    runs = Run.objects.only("status", "outcome", "purged").in_bulk({offer.run_id for offer in offers})
    cut_short = [
        offer.run_id
        for offer in offers
        if offer.digests and (offer.interrupted or runs[offer.run_id].status != Run.Status.COMPLETED)
    ]
    begun = Delivery.objects.filter(run__in=[pk for pk in cut_short if not runs[pk].is_active])
    begun = begun.exclude(status__in=[Delivery.Status.PENDING, Delivery.Status.FAILED])
    sends: dict[tuple[UUID, str], list[tuple[str, str]]] = defaultdict(list)  # By run, and by each id in their names.
    wanted = {step_id for offer in offers for _, step_id in offer.digests}
    for run_id, name, status in begun.values_list("run", "step", "status").distinct():
        for step_id in wanted.intersection(name.split("/")):
            sends[run_id, step_id].append((name, status))
    return {
        offer.pk: _fate(
            offer,
            runs[offer.run_id],
            {
                status
                for prefix, step_id in offer.digests
                for name, status in sends[offer.run_id, step_id]
                if name.startswith(prefix)
            },
        )
        for offer in offers
    }


def _fate(offer: Offer, run: Run, digests: set[str]) -> Fate:
    """`digests` are the statuses of those of its digests' deliveries that may have arrived."""
    if run.is_active:
        return Fate.HELD
    if run.outcome == Run.Outcome.REJECTED or Delivery.Status.SENT in digests:
        return Fate.SEEN
    if digests:
        return Fate.IN_DOUBT
    if run.status == Run.Status.COMPLETED:
        return Fate.RETURNED if offer.interrupted and offer.digests else Fate.SEEN
    return Fate.RETURNED if run.purged else Fate.OPEN
