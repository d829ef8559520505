"""A schedule's history is audit events. This module writes them, and `history` reads them."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID
from zoneinfo import ZoneInfo

import tzdata

from audit.trail import NewEvent
from schedules.policy.decision import Decision
from schedules.policy.terms import Outcome, Record

CLOCK = "system:clock"
TZDATA_VERSION = tzdata.IANA_VERSION
ACTIONS = {outcome: f"schedule.{outcome}" for outcome in Outcome}


class Entry(NamedTuple):
    """An event that still lacks its schedule and run, so that schedules which were decided alike can share it."""

    at: datetime
    action: str
    planned_at: datetime
    run_at: datetime | None
    data: dict[str, Any]


def entries(decision: Decision) -> list[Entry]:
    return [
        Entry(decision.now, ACTIONS[record.outcome], record.intended_at, record.run_at, _evidence(record, decision))
        for record in decision.records
    ]


def event(
    entry: Entry, organization_id: int, schedule_id: UUID, run_ids: Mapping[datetime, UUID], actor: str = CLOCK
) -> NewEvent:
    """`run_ids` names the run of each planned time that the decision admitted."""
    data = {**entry.data, "run": str(run_ids[entry.run_at])} if entry.run_at else entry.data
    return NewEvent(organization_id, entry.at, entry.action, actor, "schedule", schedule_id, entry.planned_at, data)


def _evidence(record: Record, decision: Decision) -> dict[str, Any]:
    """Only times, settings and ids: the trail is permanent, and every role can read history."""
    timetable = decision.timetable
    data: dict[str, Any] = {
        "reason": record.reason.value,
        "local_time": record.intended_at.astimezone(ZoneInfo(timetable.zone)).isoformat(),
        "timezone": timetable.zone,
        "tzdata": TZDATA_VERSION,
        "catch_up": decision.rules.catch_up,
        "overlap": decision.rules.overlap,
        "cursor_before": record.cursor_before and record.cursor_before.isoformat(),
        "cursor_after": record.cursor_after and record.cursor_after.isoformat(),
    }
    if record.times > 1:
        data |= {"through": record.through.isoformat(), "count": record.times, "cron": timetable.cron}
    if record.blocked_by:
        data["blocked_by"] = str(record.blocked_by)
    return data
