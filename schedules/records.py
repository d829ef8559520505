"""A schedule's history is audit events. This module writes them, and `history` reads them."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

import tzdata

from audit.trail import NewEvent
from schedules.policy.decision import Decision
from schedules.policy.terms import Outcome, Record

CLOCK = "system:clock"
TZDATA_VERSION = tzdata.IANA_VERSION
ACTIONS = {outcome: f"schedule.{outcome}" for outcome in Outcome}


def events(
    organization_id: int, schedule_id: UUID, decision: Decision, run_ids: Mapping[datetime, UUID], *, actor: str = CLOCK
) -> Iterator[NewEvent]:
    """`run_ids` names the run of each planned time that the decision admitted."""
    for record in decision.records:
        data = _evidence(record, decision)
        if record.run_at:
            data["run"] = str(run_ids[record.run_at])
        action = ACTIONS[record.outcome]
        yield NewEvent(organization_id, decision.now, action, actor, "schedule", schedule_id, record.intended_at, data)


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
