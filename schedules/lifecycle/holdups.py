"""Warn if a run can wait for so long that the schedule's next times find it still active."""

from collections.abc import Collection, Iterator, Sequence
from datetime import timedelta
from itertools import pairwise
from typing import NamedTuple

from django.core.exceptions import ValidationError
from django.utils.text import get_text_list

from schedules.models import Schedule
from synapse import clock
from synapse.formats import durations
from workflows.definition import Approval, Definition, Step

TIMES_COMPARED = 30
MOST_NAMED = 5

_DAY, _CLOCK_CHANGE = timedelta(days=1), timedelta(hours=1)
_MEANWHILE = {
    Schedule.Overlap.FORBID: "Later times wait until it ends. To let them run, choose “Run both”",
    Schedule.Overlap.SKIP: "Later times are skipped until it ends. To let them run, choose “Run both”",
    Schedule.Overlap.REPLACE: "The next time may cancel it, or wait for it. To let both run, choose “Run both”",
}


class _Holdup(NamedTuple):
    words: str
    longest: timedelta | None  # None if only the run can tell.


def warnings(schedule: Schedule, *, asking: Collection[str] = ()) -> list[str]:
    """`asking` has the ids of steps that wait for approval because of a connection or a tool."""
    if (version := schedule.version_to_run()) is None:
        return []
    definition = Definition.from_json(version.definition)
    holdups = list(_holdups(definition.steps, asking))
    if not holdups or (gap := _shortest_gap(schedule, definition)) is None:
        return []
    lengths = [each.longest for each in holdups if each.longest is not None]
    at_once = schedule.max_concurrent_runs if schedule.overlap == Schedule.Overlap.ALLOW else 1
    if len(lengths) == len(holdups) and sum(lengths, timedelta()) <= gap * at_once:
        return []
    causes = [each.words for each in holdups[:MOST_NAMED]] + ["others wait too"] * (len(holdups) > MOST_NAMED)
    if schedule.overlap == Schedule.Overlap.ALLOW:
        meanwhile = f"With {at_once:,} active, later times wait. To let them run, allow more runs at once."
    else:
        meanwhile = f"{_MEANWHILE[Schedule.Overlap(schedule.overlap)]} and allow more runs at once."
    return [
        f"A run can still be active when the next is due, {durations.spell(gap)} later: "
        f"{get_text_list(causes, 'and')}. {meanwhile}"
    ]


def _holdups(steps: Sequence[Step], asking: Collection[str], loop: Step | None = None) -> Iterator[_Holdup]:
    """`loop` is one around these steps that takes its items in order, so that their waits add up."""
    for step in steps:
        own_loop = step if step.for_each is not None and step.max_concurrent == 1 else loop
        yield from _holdups(step.steps, asking, own_loop)
        if step.kind == "wait":
            yield _in(own_loop, _wait(step))
        if step.batch_within:  # The step's own items share a batch.
            yield _in(loop, _for(step, "waits in a batch for up to", step.batch_within))
        if step.poll:
            yield _in(own_loop, _for(step, "polls for up to", step.poll.timeout))
        if step.approval or step.id in asking:  # One approval covers all of the step's own items.
            yield _in(loop, _for(step, "waits for approval for up to", (step.approval or Approval()).expires_after))


def _in(loop: Step | None, holdup: _Holdup) -> _Holdup:
    return _Holdup(f"{holdup.words} for each item of “{loop.id}”", None) if loop else holdup


def _for(step: Step, doing: str, length: timedelta) -> _Holdup:
    return _Holdup(f"step “{step.id}” {doing} {durations.spell(length)}", length)


def _wait(step: Step) -> _Holdup:
    if "until" in step.body:
        return _Holdup(f"step “{step.id}” waits until a given time", None)
    try:
        return _for(step, "waits", durations.parse(step.body["for"]))
    except ValidationError:  # It is a template.
        return _Holdup(f"step “{step.id}” waits for a time that the run works out", None)


def gaps_of(schedule: Schedule) -> set[timedelta]:
    """The lengths of time between one and the next of its coming planned times."""
    timetable, times = schedule.timetable(), [clock.now()]
    while len(times) <= TIMES_COMPARED and (following := timetable.next_working(times[-1])):
        times.append(following)
    return {later - earlier for earlier, later in pairwise(times[1:])}


def _shortest_gap(schedule: Schedule, definition: Definition) -> timedelta | None:
    """Between two of the next planned times. None if there are not two."""
    if not (gaps := gaps_of(schedule)):
        return None
    gap = min(gaps)
    # Whole days, but for the night when the clocks go forward.
    if len(gaps) > 1 and (gap + _CLOCK_CHANGE) % _DAY == timedelta():
        gap += _CLOCK_CHANGE
    # With a local hour each tenant is served once on each of its days, and waits only for its own last run.
    if (fan_out := definition.fan_out) is None or fan_out.local_hour is None:
        return gap
    return max(gap, fan_out.local_days.shortest_gap(clock.now().date()) if fan_out.local_days else _DAY)
