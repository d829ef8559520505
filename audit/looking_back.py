"""Read how things stood at an earlier time, also where `history_retention` has removed the events."""

from collections.abc import Collection
from datetime import datetime

from django.db.models import F, Value

from audit.models import Event, Horizon, LastRemoved


def horizon(organization_id: int) -> datetime | None:
    """The time before which records may be gone. Read it after the records, since it moves before they go."""
    return Horizon.objects.filter(pk=organization_id).values_list("before", flat=True).first()


def latest(subject_id: object, actions: Collection[str], *, before: datetime) -> Event | LastRemoved | None:
    """The subject's last event with one of these actions and no planned time. `before` must be past the horizon."""
    which = {"subject_id": str(subject_id), "action__in": actions, "at__lt": before}
    kept = Event.objects.filter(**which, planned_at=None).order_by("at", "id").last()
    return kept or LastRemoved.objects.filter(**which).order_by("at").last()


def actors_of(subject_ids: Collection[object], actions: Collection[str]) -> list[tuple[str, str, datetime]]:
    """The subject, actor and time of these subjects' events with one of these actions, oldest first, in one query."""
    which = {"subject_id__in": [str(each) for each in subject_ids], "action__in": actions}
    columns = ("subject_id", "actor", "at", "place")
    kept = Event.objects.filter(**which).annotate(place=F("pk")).values_list(*columns)
    removed = LastRemoved.objects.filter(**which).annotate(place=Value(0)).values_list(*columns)
    return [(pk, actor, at) for pk, actor, at, _ in kept.union(removed, all=True).order_by("place", "at")]
