"""Apply the policy to a batch. Schedules bunch, so those in the same position share one decision."""

from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple
from uuid import UUID

from schedules import records
from schedules.models import Schedule
from schedules.policy import breaker, steps, zone_rules
from schedules.policy.breaker import Ending
from schedules.policy.decision import Decision
from schedules.policy.terms import Progress, Rules, Situation
from schedules.tick.claims import Batch, Claimed
from schedules.timetable import Timetable

_CATCH_UPS, _OVERLAPS = frozenset(Schedule.CatchUp.values), frozenset(Schedule.Overlap.values)
_timetable = lru_cache(maxsize=2048)(Timetable)


class Plan(NamedTuple):
    decision: Decision
    entries: list[records.Entry]
    changes_row: bool
    trips: bool  # The breaker disables these schedules.
    schedules: list[Claimed]


def make(batch: Batch, now: datetime) -> tuple[list[Plan], dict[UUID, Exception]]:
    """Return the plans, and the error of each schedule for which none could be made."""
    plans: dict[tuple[Any, ...], Plan] = {}
    faults = {}
    for schedule in batch.schedules:
        situation = Situation(
            schedule.organization_id in batch.frozen,
            schedule.version_id in batch.fanning_out,
            batch.active.get(schedule.id, ()),
            schedule.ran_through,
            batch.requested.get(schedule.id, ()),
        )
        endings = tuple(batch.ended[schedule.id].values()) if schedule.id in batch.ended else ()
        position = (schedule[_POSITION:], situation, endings)
        try:
            if schedule.version_id is None and schedule.enabled:
                raise LookupError("Its workflow has no published version.")
            plan = plans.get(position) or plans.setdefault(position, _plan(schedule, batch, situation, endings, now))
        except Exception as fault:
            faults[schedule.id] = fault
        else:
            plan.schedules.append(schedule)
    return list(plans.values()), faults


# The fields from here on are all that `_plan` may read of a schedule.
_POSITION = Claimed._fields.index("enabled")


def _plan(schedule: Claimed, batch: Batch, situation: Situation, endings: tuple[Ending, ...], now: datetime) -> Plan:
    rules, progress = Rules._make(schedule.rules), Progress(*schedule.progress)
    cron, zone, starts_at, ends_at, calendar_id, on_day_off = schedule.timetable
    timetable = _timetable(cron, zone, starts_at, ends_at, batch.days_off.get(calendar_id), on_day_off)
    decision = Decision(rules, timetable, progress, situation, now)
    trips = breaker.review(progress, endings, max_failures=rules.max_failures) and schedule.enabled
    if schedule.replans and progress.next_run_at:
        progress.next_run_at = zone_rules.recompute(
            timetable, progress.next_run_at, dealt_with=schedule.replan_from, now=now
        )
    if schedule.enabled and not trips and (decision.oldest_due() or situation.requested):
        if rules.catch_up not in _CATCH_UPS or rules.overlap not in _OVERLAPS:
            raise ValueError(f"Unknown policy: catch_up is {rules.catch_up!r} and overlap is {rules.overlap!r}.")
        steps.decide(decision)
    changes_row = schedule.needs_rewrite or progress != Progress(*schedule.progress)
    return Plan(decision, records.entries(decision), changes_row, trips, [])
