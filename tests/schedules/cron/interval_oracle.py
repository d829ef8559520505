"""Brute-force reference for `@at` and `@every`, which shares no code with the product. Slow on purpose; for tests.

Like `oracle`, it looks at every real (UTC) minute and asks whether the job fires then.

* `@every Nm` and `Nh` fire when a whole number of intervals has passed since the start's first whole minute.
* `@every Nd` and `Nw` fire when the wall clock first reaches or jumps over the start's time of day, on a date that is
  a whole number of intervals from the start's. On the start's own date they fire at the start.
* `@at` fires when the wall clock first reaches or jumps over its time.
* A time on a day off that moves fires when the wall clock first reaches it on the working day before or after.
"""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from tests.schedules.cron.oracle import DAY, MINUTE, _clock

LONGEST_BREAK = 4 * DAY  # Of the days off that tests use.


def fire_times(text, tz, starts_at, after, until, *, is_off=lambda day: False, move=None):
    """The times in (after, until], in UTC. `move` is "previous" or "next"; without it, days off change nothing."""
    zone = ZoneInfo(tz)
    first = starts_at and starts_at.astimezone(UTC)
    while first and (first.second or first.microsecond):
        first = first.replace(microsecond=0) + timedelta(seconds=1)
    margin = LONGEST_BREAK if move else timedelta()
    minutes = list(_minutes(zone, after - margin, until + margin))
    fires, moved = set(), set()
    for instant, wall in _named(text, first, zone, minutes):
        if move and is_off(wall.date()):
            while is_off(wall.date()):
                wall += DAY if move == "next" else -DAY
            moved.add(wall)
        else:
            fires.add(instant)
    fires.update(instant for instant, _, reached in minutes if moved and moved.intersection(reached))
    if first and text[-1] in "dw":  # The clock may have shown the start's time once before.
        origin = first.astimezone(zone).replace(tzinfo=None)
        early = {instant for instant, _, reached in minutes if origin in reached}
        fires = {first if instant in early else instant for instant in fires}
    return sorted(instant for instant in fires if after < instant <= until and instant >= (first or instant))


def _minutes(zone, start, end):
    day = start.astimezone(UTC).date()
    while day <= end.astimezone(UTC).date():
        yield from _clock(zone, day)
        day += DAY


def _named(text, first, zone, minutes):
    """Each (instant, wall time) that the text names."""
    kind, argument = text.split()
    if kind == "@at":
        wanted = datetime.fromisoformat(argument)
        return [(instant, wanted) for instant, _, reached in minutes if wanted in reached]
    number, unit = int(argument[:-1]), argument[-1]
    if unit in "mh":
        step = number * MINUTE * (60 if unit == "h" else 1)
        return [(instant, shown) for instant, shown, _ in minutes if instant >= first and not (instant - first) % step]
    step, origin = number * DAY * (7 if unit == "w" else 1), first.astimezone(zone).replace(tzinfo=None)
    walls = ((instant, wall) for instant, _, reached in minutes for wall in reached)
    return [(instant, wall) for instant, wall in walls if wall >= origin and not (wall - origin) % step]
