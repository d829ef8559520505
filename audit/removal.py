"""Remove the oldest events of a chain, for `history_retention`. An event then records the head that the rest follow."""

from collections.abc import Collection
from datetime import datetime
from itertools import islice, takewhile

import pgtrigger
from django.db.models import Q

from audit import chain, seals, trail
from audit.models import Event, LastRemoved, Seal

BATCH = 2000

_COPIED = ("organization_id", "at", "actor", "data")


def remove_oldest(organization_id: int, *, before: datetime, now: datetime, still_read: Q) -> bool:
    """Remove a batch of sealed events from before that time, and return whether more may be left.

    Raises `Broken`, and removes nothing, if they are not as they were sealed: that would destroy the evidence.
    The newest seal stays, for the next one to follow. Of the events in `still_read`, a `LastRemoved` stays.
    """
    start = seals.start_of(organization_id)
    links = list(islice(seals.links(organization_id, after=start.position), BATCH + 1))[:-1]
    old = list(takewhile(lambda link: not link.event or datetime.fromisoformat(link.event["at"]) < before, links))
    if not old:
        return False
    head = chain.follow(organization_id, iter(old), {}, start=start)
    event_ids = [link.event_id for link in old]
    events = Event.objects.filter(pk__in=event_ids)
    last = events.filter(still_read).order_by("subject_id", "action", "-at", "-pk").distinct("subject_id", "action")
    LastRemoved.objects.bulk_create(
        [LastRemoved(**each) for each in last.values("subject_id", "action", *_COPIED)],
        update_conflicts=True,
        unique_fields=["subject_id", "action"],
        update_fields=_COPIED,
    )
    with pgtrigger.ignore("audit.Event:append_only", "audit.Seal:append_only"):
        events.delete()
        Seal.objects.filter(pk__in=event_ids).delete()
    trail.record(
        organization_id=organization_id,
        at=now,
        action=chain.REMOVAL,
        actor="system:watchdog",
        subject_kind="organization",
        subject_id=organization_id,
        data={"count": len(old), "position": head.position, "hash": head.hash},
    )
    return len(old) == BATCH


def forget(subject_ids: Collection[object]) -> None:
    """Remove the copies of these subjects' last events, since the subjects themselves are going."""
    if subject_ids:
        LastRemoved.objects.filter(subject_id__in=[str(each) for each in subject_ids]).delete()
