"""Answer "why did this (not) run at that time?" in a plain sentence, for any instant."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from uuid import UUID

from django.core.exceptions import ValidationError

from audit.models import Event
from schedules import history, standing, wording
from schedules.history import Row
from schedules.models import RequestedTime, Schedule
from schedules.models.schedules import BREAKER
from schedules.policy import days
from schedules.policy.terms import Outcome, Reason
from schedules.timetable import Timetable
from synapse import clock, zones
from synapse.accounts import actors
from workflows.models import Run

YEARS = range(1971, 9000)
_FINAL_FIRST = (Outcome.ENQUEUED, Outcome.COALESCED, Outcome.SKIPPED, Outcome.DUPLICATE)


@dataclass(frozen=True)
class Explanation:
    # One of history's, or: disabled, not_planned, upcoming, no_tick, set_aside, backfill_pending.
    outcome: str
    sentence: str
    reason: str = ""
    run: UUID | None = None


def at(schedule: Schedule, instant: datetime) -> Explanation:
    """Explain the minute that holds `instant`."""
    if instant.year not in YEARS:
        raise ValidationError({"at": f"Choose a time in the years {YEARS[0]} to {YEARS[-1]}."})
    minute = instant.astimezone(UTC).replace(second=0, microsecond=0)
    if schedule.set_aside_at and schedule.next_run_at and minute >= schedule.next_run_at:
        return Explanation("set_aside", f"Nothing runs while the schedule is set aside. {schedule.set_aside_error}")
    standing.require_readable(schedule)
    rows = _rows_about(schedule, minute)
    if RequestedTime.objects.filter(schedule_id=schedule.pk, intended_at=minute).exists():
        return Explanation(
            "backfill_pending", "It has not run yet. A backfill has asked for it, and it waits its turn."
        )
    for outcome in _FINAL_FIRST:
        if outcome in rows:
            return _from_history(schedule, rows[outcome], deferral=rows.get(Outcome.DEFERRED))
    return _without_a_record(schedule, minute)


def _rows_about(schedule: Schedule, minute: datetime) -> dict[str, Row]:
    """The latest row of each outcome."""
    rows = [history.row(event) for event in history.events(schedule).filter(planned_at=minute).reverse()]
    # The cursor leaves one record for each time it passes, so only the nearest one before can span this minute.
    passed = history.events(schedule, *_FINAL_FIRST).exclude(data__reason=Reason.REQUESTED.value)
    earlier = passed.filter(planned_at__lt=minute).first()
    if earlier and "through" in earlier.data:
        span = history.row(earlier)
        timetable = replace(schedule.timetable(), starts_at=None, ends_at=None)
        then = replace(timetable, cron=earlier.data["cron"], zone=span.timezone)
        if minute <= span.through and _plans(then, minute):
            day_off = span.outcome == Outcome.SKIPPED and then.is_day_off(minute)  # A long range is not itemised.
            rows.insert(0, replace(span, reason=Reason.DAY_OFF.value) if day_off else span)
    return {row.outcome: row for row in rows}


def _from_history(schedule: Schedule, row: Row, *, deferral: Row | None) -> Explanation:
    run = Run.objects.filter(pk=row.run).first() if row.run else None
    if row.outcome == Outcome.ENQUEUED:
        manner = {"on_time": "on time", "late": "late"}.get(row.reason, "as a backfill")
        sentence = f"It ran {manner}: run {row.run} was queued on {_local(schedule, row.recorded_at)}{_fate(run)}."
    elif row.outcome == Outcome.COALESCED:
        planned = f", planned for {_local(schedule, run.intended_at)}" if run and run.intended_at else ""
        sentence = f"It had no run of its own: it was coalesced into run {row.run}{planned}, whose window covers it."
    else:
        sentence = f"It was skipped because {wording.CAUSES[row.reason]}."
    if deferral:
        sentence += f" Before that it was deferred because {wording.CAUSES[deferral.reason]}."
    return Explanation(row.outcome, sentence, row.reason, row.run)


def _fate(run: Run | None) -> str:
    if run is None:
        return ""
    if run.is_active:
        return f" and is {run.status}"
    ends = {"completed": " and completed", "failed": " and failed"}
    return ends.get(run.status, f" and was {run.outcome}")


def _without_a_record(schedule: Schedule, minute: datetime) -> Explanation:
    timetable, now = schedule.timetable(), clock.now()
    switches = Event.objects.filter(
        subject_id=str(schedule.pk), planned_at=None, action__in=["schedule.enabled", "schedule.disabled"]
    )
    last_switch = switches.filter(at__lt=minute).order_by("at", "id").last()
    if not _plans(timetable, minute):
        return _not_planned(schedule, timetable, minute)
    if last_switch is None:
        return Explanation("disabled", "The schedule had not been enabled by then.")
    if last_switch.action == "schedule.disabled":
        return _disabled(schedule, last_switch)
    if schedule.next_run_at is None or minute < schedule.next_run_at:
        return Explanation("not_planned", "That was not a planned time under the settings then in force.")
    if timetable.is_day_off(minute):
        return Explanation("skipped", "It does not run, because that is a day off.", Reason.DAY_OFF.value)
    if minute > now:
        return Explanation("upcoming", "That is a planned time, and it has not come yet.")
    if reason := schedule.deferred_reason:
        return Explanation("deferred", f"It is deferred because {wording.OBSTACLES[reason]}.", reason)
    return Explanation("no_tick", "It is due, but no tick has come since. Check that the clock is running.")


def _disabled(schedule: Schedule, event: Event) -> Explanation:
    who = "The schedule disabled itself"
    if event.actor != BREAKER:
        who = f"The schedule was disabled by {actors.names([event.actor])[event.actor]}"
    return Explanation("disabled", f"{who} on {_local(schedule, event.at)}: {event.data['reason'].rstrip('.')}.")


def _not_planned(schedule: Schedule, timetable: Timetable, minute: datetime) -> Explanation:
    if schedule.starts_at and minute < schedule.starts_at:
        return Explanation("not_planned", f"That is before the start, on {_local(schedule, schedule.starts_at)}.")
    if schedule.ends_at and minute > schedule.ends_at:
        return Explanation("not_planned", f"That is after the end, on {_local(schedule, schedule.ends_at)}.")
    if _plans(replace(timetable, days_off=None), minute):
        sentence = f"That is a day off, so its run moves to the {schedule.on_day_off} working day."
        return Explanation("not_planned", sentence, Reason.DAY_OFF.value)
    nearest = [_local(schedule, time) for time in (timetable.before(minute), timetable.after(minute)) if time]
    hint = f" The nearest: {' and '.join(nearest)}." if nearest else ""
    return Explanation("not_planned", f"That is not a planned time.{hint}")


def _plans(timetable: Timetable, minute: datetime) -> bool:
    return timetable.count(minute, minute + days.INSTANT) == 1


def _local(schedule: Schedule, instant: datetime) -> str:
    local = instant.astimezone(zones.load(schedule.timezone))
    return f"{local:%a} {local.day} {local:%b %Y at %H:%M %Z}"
