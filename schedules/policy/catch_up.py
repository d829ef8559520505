"""Which due time to run next. Times that will never run are skipped on the way."""

from datetime import datetime
from typing import NamedTuple

from schedules.policy import days
from schedules.policy.decision import Decision
from schedules.policy.terms import Reason, Span


class Pick(NamedTuple):
    planned: datetime
    in_order: bool = False  # Taken oldest first, from the allowance of `backfill`.


def skip_stale(decision: Decision) -> None:
    # A fan-out judges each tenant, with a record, which a time skipped here would leave none of.
    if decision.rules.stale_after is not None and not decision.situation.fans_out:
        decision.skip(decision.now - decision.rules.stale_after - days.INSTANT, Reason.STALE)


def pick(decision: Decision) -> Pick | None:
    """The time to try now, or None once nothing is due."""
    due = _working_times_due(decision)
    if due is None:
        return None
    rules, progress = decision.rules, decision.progress
    if rules.catch_up == "coalesce":
        _skip_beyond_window(decision, due)
        return Pick(due.last)
    if not decision.is_late(due.last):
        progress.found_on_time = due.last
    if rules.catch_up == "backfill" and progress.backlog_admitted < rules.max_backfill:
        return Pick(due.first, in_order=True)
    reason = Reason.BACKFILL_LIMIT if rules.catch_up == "backfill" else Reason.MISSED
    if progress.found_on_time == due.last:
        decision.skip(due.last - days.INSTANT, reason)
        return Pick(due.last)
    decision.skip(decision.now, reason)
    return None


def _working_times_due(decision: Decision) -> Span | None:
    """The oldest and newest due working times, after skipping any days off at the cursor."""
    timetable, now = decision.timetable, decision.now
    oldest = decision.oldest_due()
    if oldest and timetable.is_day_off(oldest):
        working = days.oldest_working(timetable, Span(oldest, now))
        decision.skip(working - days.INSTANT if working else now, Reason.DAY_OFF)
        oldest = working
    if oldest is None:
        return None
    following = timetable.after(oldest)
    if following is None or following > now:
        return Span(oldest, oldest)
    return Span(oldest, days.newest_working(timetable, Span(oldest, now)) or oldest)


def _skip_beyond_window(decision: Decision, due: Span) -> None:
    """Leave due only the times whose whole windows fit `max_window`, with the newest one's."""
    earliest_start = due.last - decision.rules.max_window
    if due.first == due.last or decision.window_start(due.first) >= earliest_start:
        return
    # The window opens at this time, so the time itself is the last to be left out.
    opening = days.oldest_working(decision.timetable, Span(max(due.first, earliest_start), due.last)) or due.last
    decision.skip(min(opening, due.last - days.INSTANT), Reason.BEYOND_WINDOW)
    _working_times_due(decision)
