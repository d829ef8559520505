"""What became of a schedule's planned times, read from the audit trail."""

from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.db.models import QuerySet

from audit.models import Event
from schedules import records
from schedules.models import Schedule
from schedules.policy.terms import Outcome


@dataclass(frozen=True)
class Row:
    """A decision about the planned times from `intended_at` to `through`."""

    outcome: str
    reason: str
    intended_at: datetime
    through: datetime
    count: int
    local_time: str  # ISO 8601, with its offset.
    timezone: str
    utc_offset: str  # "-05:00"
    tzdata_version: str
    recorded_at: datetime
    catch_up: str
    overlap: str
    cursor_before: datetime | None
    cursor_after: datetime | None
    run: UUID | None  # The run that covers these times.
    blocked_by: UUID | None  # The earlier run that was in the way.


def events(schedule: Schedule, *outcomes: str) -> QuerySet[Event]:
    """Newest first, to be paged and filtered (`planned_at` is indexed) and then passed to `row`."""
    actions = [records.ACTIONS[Outcome(outcome)] for outcome in outcomes or Outcome]
    return Event.objects.filter(subject_id=str(schedule.pk), action__in=actions).order_by("-planned_at", "-id")


def row(event: Event) -> Row:
    data = event.data
    assert event.planned_at
    return Row(
        outcome=event.action.removeprefix("schedule."),
        reason=data["reason"],
        intended_at=event.planned_at,
        through=_instant(data.get("through")) or event.planned_at,
        count=data.get("count", 1),
        local_time=data["local_time"],
        timezone=data["timezone"],
        utc_offset=data["local_time"][len("2027-01-04T09:00:00") :],
        tzdata_version=data["tzdata"],
        recorded_at=event.at,
        catch_up=data["catch_up"],
        overlap=data["overlap"],
        cursor_before=_instant(data["cursor_before"]),
        cursor_after=_instant(data["cursor_after"]),
        run=UUID(data["run"]) if "run" in data else None,
        blocked_by=UUID(data["blocked_by"]) if "blocked_by" in data else None,
    )


def _instant(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text) if text else None
