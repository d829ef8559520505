"""What preflight last found for a schedule, for its page and the API."""

from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.db import models

from schedules.models import Preflight, Schedule
from schedules.reporting import readability
from schedules.timetables.faults import TimetableFault
from synapse import clock
from synapse.alerts import preferences
from synapse.formats import durations
from workflows.models import Probe
from workflows.preflight.results import State as ResultState

_TONES = {ResultState.FAILED: "bad", ResultState.WAITING: "warn", ResultState.PASSED: "good"}
LATE = timedelta(minutes=15)


class State(models.TextChoices):
    OFF = "off", "Off"
    NOT_TRIED = "not_tried", "Not tried yet"
    WAITING = "waiting", "No clear answer yet"
    FAILED = "failed", "Fault found"
    NO_FAULT = "no_fault", "No fault found"


class Line(NamedTuple):
    kind: str
    title: str
    state: ResultState
    summary: str
    detail: str | None  # The test's own words, which may quote the server.
    tried_at: datetime | None

    @property
    def tone(self) -> str:
        return _TONES.get(self.state, "plain")


class Report(NamedTuple):
    state: State
    sentence: str
    checked_at: datetime | None = None
    planned_at: datetime | None = None
    next_at: datetime | None = None
    results: tuple[Line, ...] = ()

    @property
    def tone(self) -> str:
        return {State.FAILED: "bad", State.WAITING: "warn"}.get(self.state, "plain")


def of(schedule: Schedule, *, quoting: bool) -> Report:
    """What servers said is content, and is given only with `quoting`."""
    if (lead := preferences.read(schedule.alerts).preflight) is None:
        return Report(State.OFF, "Nothing is tried before a run. Turn this on under Alerts in the schedule's form.")
    sentence = f"What it needs is tried from {durations.spell(lead)} before each run, without writing or spending."
    if not schedule.enabled:
        return Report(State.NOT_TRIED, f"{sentence} Nothing is tried while the schedule is off.")
    row = Preflight.objects.filter(pk=schedule.pk).first()
    next_at = _next_at(schedule, row, lead)
    if schedule.organization.frozen:
        sentence, next_at = f"{sentence} Nothing is tried while the organization is frozen.", None
    elif next_at and row and row.due_at < clock.now() - LATE:
        sentence, next_at = f"{sentence} A check is overdue. Whoever runs Synapse should look at the watchdog.", None
    if row is None or row.revision != schedule.revision:
        return Report(State.NOT_TRIED, sentence, next_at=next_at)
    lines = _lines(row.results, quoting=quoting)
    states = {line.state for line in lines}
    state = State.WAITING if ResultState.WAITING in states else State.NO_FAULT
    state = State.FAILED if ResultState.FAILED in states else state
    return Report(state, sentence, row.checked_at, row.planned_at, next_at, lines)


def _next_at(schedule: Schedule, row: Preflight | None, lead: timedelta) -> datetime | None:
    """The watchdog's next look tries nothing if it falls between two windows, unless there is a fault to follow."""
    if row is None or not readability.is_readable(schedule):
        return None
    look_at = max(row.due_at, clock.now())
    with suppress(TimetableFault):
        if planned := schedule.timetable().next_working(look_at):
            return look_at if row.faults.filter(ending="").exists() else max(look_at, planned - lead)
    return None


def _lines(stored: list[dict[str, Any]], *, quoting: bool) -> tuple[Line, ...]:
    """The worst come first. A try's words are left out once a later try has found something else."""
    probes = Probe.objects.defer("tools").in_bulk([each["probe"] for each in stored if each["probe"] and quoting])
    lines = []
    for each in stored:
        probe = probes.get(each["probe"])
        detail = probe.detail if probe and [probe.verdict, probe.code] == each["found"] else None
        tried_at = each["tried_at"] and datetime.fromisoformat(each["tried_at"])
        lines.append(Line(each["kind"], each["title"], ResultState(each["state"]), each["summary"], detail, tried_at))
    return tuple(sorted(lines, key=lambda line: list(ResultState).index(line.state)))
