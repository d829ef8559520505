"""The planned times of `@every`. They go back before the first one too, so that its window is a whole interval."""

from collections.abc import Hashable, Iterable, Iterator
from datetime import UTC, date, datetime, timedelta

from schedules.timetables import offsets
from schedules.timetables.cron.series import CronSeries, OneTimeOfDay
from schedules.timetables.days_off import DaysOff
from schedules.timetables.frame import Frame
from schedules.timetables.named import NamedSeries
from schedules.timetables.offsets import DAY
from schedules.timetables.series import Batch


class EveryFewDays(CronSeries):
    """The first time's local time of day, every few dates. At a clock change it does what a cron for that time does.

    The exception is a first time in the second pass of a repeated hour, which stays where it is.
    """

    def __init__(self, days: int, first: datetime, frame: Frame, days_off: DaysOff | None, on_day_off: str) -> None:
        turn = first.toordinal() % days
        self._first, self._first_pass = int(first.timestamp()), int(first.replace(fold=0).timestamp())
        self._rhythm = self._first if first.fold else (turn, first.hour, first.minute)
        pattern = OneTimeOfDay(first.time(), lambda day: day.toordinal() % days == turn)
        super().__init__(pattern, frame, days_off, on_day_off)

    def batches(self, start: int, end: int, *, backwards: bool = False, working: bool = False) -> Iterator[Batch]:
        earlier = start - (self._first - self._first_pass)
        for batch in super().batches(earlier, end, backwards=backwards, working=working):
            named = batch.base + batch.seconds[0]  # A date has only one.
            if start <= (instant := self._first if named == self._first_pass else named) < end:
                yield Batch(instant, (0,))

    def rhythm(self) -> Hashable:
        return self._rhythm

    def clock_change_warnings(self, after: datetime) -> list[str]:
        return super().clock_change_warnings(max(after, datetime.fromtimestamp(self._first, UTC)))


class EveryFewMinutes(NamedSeries):
    """Times that are the same number of seconds apart, whatever the clocks show."""

    def __init__(self, minutes: int, first: datetime, frame: Frame, days_off: DaysOff | None, on_day_off: str) -> None:
        super().__init__(frame, days_off, on_day_off)
        self._step, self._first = 60 * minutes, int(first.timestamp())

    def count(self, start: int, end: int, *, working: bool = False) -> int:
        if self.moves:
            return sum(len(batch.seconds) for batch in self.batches(start, end))
        named = len(self._named(start, end))
        if not (named and working and self.skips):
            return named
        first, last = self._day(start), self._day(end - 1)
        days_off = filter(self.is_off, map(date.fromordinal, range(first.toordinal(), last.toordinal() + 1)))
        spans = ((self._midnight(day), self._midnight(day + timedelta(days=1))) for day in days_off)
        return named - sum(len(self._named(max(start, opens), min(end, closes))) for opens, closes in spans)

    def busiest_day(self) -> tuple[int, ...]:
        """It does not depend on today's date, so the daily limits that are worked out from it never change."""
        if DAY % self._step == 0:  # Each day has the same times, so those that days off move are no extra runs.
            return tuple(range(self._time_of_day(self._first) % self._step, DAY, self._step))
        return self._busiest_day_from(self._first) if self.moves else tuple(range(0, DAY, self._step))

    def rhythm(self) -> Hashable:
        return self._first if self.moves else self._first % self._step

    def check(self, now: datetime) -> None:
        """An interval that can be read can always be worked out."""

    def clock_change_warnings(self, after: datetime) -> list[str]:
        start = max(int(after.timestamp()), self._first)
        year = offsets.stretches(self.frame.zone.key, start, start + 365 * DAY)
        if self._step % DAY or len({stretch.offset for stretch in year}) == 1:
            return []
        return [
            "Hours are time that passes, so the local time of these runs shifts when the clocks change. "
            f"To keep it, try `@every {self._step // DAY}d`."
        ]

    def _named(self, start: int, end: int, backwards: bool = False) -> range:
        times = range(start + (self._first - start) % self._step, end, self._step)
        return times[::-1] if backwards else times

    def _named_to_move(self, start: int, end: int, working_day: date) -> Iterable[int]:
        """The times before the first are there only for its window, and must not move past it and become runs."""
        reaches_the_first = working_day >= self._day(self._first)
        return self._named(max(start, self._first) if reaches_the_first else start, end)
