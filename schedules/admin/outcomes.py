"""A schedule's history as its page shows it: a strip of days, and rows in words."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from itertools import chain
from typing import NamedTuple
from uuid import UUID

from django.db.models import Count, DateTimeField, Exists, Func, OuterRef, Q
from django.db.models.functions import Coalesce
from django.utils.text import capfirst

from audit import looking_back
from audit.models import Event
from schedules.admin.fields import in_zone
from schedules.models import Schedule
from schedules.policy.days import INSTANT
from schedules.policy.terms import Outcome, Reason
from schedules.reporting import history, past_timetables, while_disabled, wording
from schedules.timetables.faults import TimetableFault
from synapse import clock
from synapse.formats import zones
from workflows import standing as run_standing
from workflows.models import Run
from workflows.models.runs import STEPS_FAILED

STRIP_DAYS = 28
# Worst first: a day takes the tone and the mark of the first that it has.
KINDS = {
    "failed": ("bad", "✕"),
    "partly failed": ("bad", "✕"),
    "partly done": ("warn", "!"),
    "skipped": ("warn", "↷"),
    "cancelled": ("warn", "!"),
    "in progress": ("info", "…"),
    "completed": ("good", "✓"),
    "combined with a later run": ("good", "→"),
}
MANNERS = {
    "on_time": "Started on time.",
    "late": "Started late.",
    "backfill": "Made up.",
    "backfill_requested": "A backfill.",
}


class _QuarterHour(Func):
    template = "date_bin('15 minutes', %(expressions)s, 'epoch')"
    output_field = DateTimeField()


class Day(NamedTuple):
    date: date
    tone: str
    mark: str
    summary: str


class Entry(NamedTuple):
    row: history.Row
    label: str
    tone: str
    why: str
    error: str = ""  # The run's, which is content.


def strip(schedule: Schedule, now: datetime) -> list[Day]:
    zone = zones.load(schedule.timezone)
    dates = [now.astimezone(zone).date() - timedelta(days=ago) for ago in reversed(range(STRIP_DAYS))]
    counts: dict[date, Counter[str]] = defaultdict(Counter)
    for day, kind, count in chain(_runs_by_day(schedule, dates[0]), _other_times_by_day(schedule, dates, now)):
        counts[day][kind] += count
    horizon = looking_back.horizon(schedule.organization_id)
    return [_day(day, counts[day], is_kept=not horizon or horizon <= bounds(schedule, day)[0]) for day in dates]


def page(schedule: Schedule, day: date | None, first: int, count: int) -> list[Event]:
    """Part of the history of one day or of all, newest first."""
    events, growing = history.everything(schedule), while_disabled.unrecorded(schedule, clock.now())
    if day:
        start, end = bounds(schedule, day)

        def reaches_in(event: Event) -> bool:
            row = history.row(event)
            return row.intended_at < end and row.through >= start

        earlier = filter(reaches_in, events.filter(planned_at__lt=start, data__has_key="through")[:1])
        events = events.filter(Q(planned_at__gte=start, planned_at__lt=end) | Q(pk__in=[each.pk for each in earlier]))
        growing = list(filter(reaches_in, growing))
    return [*growing[first:], *events[max(0, first - len(growing)) : first + count - len(growing)]]


def entries(events: list[Event]) -> list[Entry]:
    rows = [history.row(event) for event in events]
    named = Run.objects.in_bulk({pk for row in rows for pk in (row.run, row.blocked_by) if pk})
    runs = {row.run: named[row.run] for row in rows if row.outcome == Outcome.ENQUEUED and row.run in named}
    standings = run_standing.of_runs(runs.values())
    found = [
        _ran(row, runs[row.run], standings[row.run])
        if row.outcome == Outcome.ENQUEUED and row.run and row.run in runs
        else _without_a_run(row)
        for row in rows
    ]
    return [_without_removed_runs(entry, kept=named.keys()) for entry in found]


def bounds(schedule: Schedule, day: date) -> tuple[datetime, datetime]:
    midnight = datetime.combine(day, time())
    return in_zone(midnight, schedule.timezone), in_zone(midnight + timedelta(days=1), schedule.timezone)


def _day(day: date, counts: Counter[str], *, is_kept: bool) -> Day:
    kinds = [kind for kind in KINDS if counts[kind]]
    tone, mark = KINDS[kinds[0]] if kinds else ("plain", "·")
    words = [f"{counts[kind]:,} {kind}" for kind in kinds]
    if not is_kept:
        words.append("the rest is no longer kept" if words else "no longer kept")
    return Day(day, tone, mark, ", ".join(words) or "nothing ran")


def _runs_by_day(schedule: Schedule, first: date) -> Iterator[tuple[date, str, int]]:
    start = bounds(schedule, first)[0]
    runs = Run.objects.filter(schedule_id=schedule.pk, parent=None, rehearsal=False, created_at__gte=start)
    # Grouped by quarter hour, not by local day: the database's zone rules may not be ours.
    served = Exists(Run.objects.filter(parent=OuterRef("pk")).exclude(status=Run.Status.FAILED))
    for at, status, outcome, code, any_served, count in (
        runs.annotate(at=_QuarterHour(Coalesce("intended_at", "created_at")), served=Q(outcome="partial") & served)
        .values_list("at", "status", "outcome", "error_code", "served")
        .annotate(Count("pk"))
    ):
        kind = "partly done" if code == STEPS_FAILED else _kind_of_run(status, outcome, any_served)
        yield at.astimezone(zones.load(schedule.timezone)).date(), kind, count


def _other_times_by_day(schedule: Schedule, dates: list[date], now: datetime) -> Iterator[tuple[date, str, int]]:
    """Skipped and coalesced times. A range is spread over the days that it covers."""
    events, start = history.everything(schedule, Outcome.SKIPPED, Outcome.COALESCED), bounds(schedule, dates[0])[0]
    recorded = chain(events.filter(planned_at__gte=start), events.filter(planned_at__lt=start)[:1])
    zone = zones.load(schedule.timezone)
    for event in chain(while_disabled.unrecorded(schedule, now), recorded):
        row = history.row(event)
        kind = "skipped" if row.outcome == Outcome.SKIPPED else "combined with a later run"
        first, last = (instant.astimezone(zone).date() for instant in (row.intended_at, row.through))
        if row.reason == Reason.DAY_OFF:
            continue
        if first == last:
            yield first, kind, row.count
            continue
        then = past_timetables.at(schedule, row.intended_at).as_recorded(event.data["cron"], row.timezone)
        for day in (day for day in dates if first <= day <= last):
            opens, closes = bounds(schedule, day)
            try:
                count = then.count(max(opens, row.intended_at), min(closes, row.through + INSTANT), working=True)
            except TimetableFault:  # Its kind is gone. Only the range's two ends are known to have been planned.
                count = int(day in (first, last))
            yield day, kind, count


def _kind_of_run(status: str, outcome: str, any_served: bool) -> str:
    if status in Run.ACTIVE:
        return "in progress"
    if outcome == Run.Outcome.PARTIAL:
        return "partly failed" if any_served else "failed"
    return status


def _ran(row: history.Row, run: Run, stands: run_standing.RecordStanding) -> Entry:
    more = "" if stands.label in ("Completed", "Failed") else stands.sentence
    return Entry(row, stands.label, stands.tone, f"{MANNERS.get(row.reason, '')} {more}".strip(), run.error)


def _without_removed_runs(entry: Entry, *, kept: Container[UUID]) -> Entry:
    """Where a run's record has been removed, the entry says so, in place of a link to it."""
    row, why = entry.row, entry.why
    if row.run and row.run not in kept:
        row, why = replace(row, run=None), f"{why} The run's record has been removed."
    if row.blocked_by and row.blocked_by not in kept:
        row, why = replace(row, blocked_by=None), f"{why} The earlier run's record has been removed."
    return entry._replace(row=row, why=why)


def _without_a_run(row: history.Row) -> Entry:
    if row.outcome == Outcome.ENQUEUED:
        return Entry(row, "Ran", "plain", MANNERS.get(row.reason, ""))
    if row.outcome == Outcome.COALESCED:
        return Entry(row, "Combined", "plain", "Covered by a later run.")
    label = {"skipped": "Skipped", "deferred": "Held back"}.get(row.outcome, "Duplicate")
    tone = "plain" if row.reason in (Reason.DAY_OFF, Reason.ALREADY_RAN) else "warn"
    return Entry(row, label, tone, f"{capfirst(wording.CAUSES[row.reason])}.")
