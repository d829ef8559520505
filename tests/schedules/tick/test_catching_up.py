from datetime import date

import pytest

from schedules.models import Calendar
from tests.support.ticking import cursor, finish, history, ran, rows, runs_of, windows


@pytest.fixture
def weekends(organization):
    return Calendar.objects.create(organization=organization, key="weekends", weekend=[5, 6])


def test_a_window_comes_from_the_planned_times_however_late_the_tick(enabled, tick_at):
    hourly = enabled()
    tick_at("09:40")

    assert windows(hourly) == [("08:00", "09:00")]
    assert rows(hourly)[0].reason == "late"


def test_coalesced_times_point_at_the_run_whose_window_takes_them_in(enabled, tick_at):
    hourly = enabled()
    tick_at("12:01")

    assert history(hourly) == [("09:00..11:00", "coalesced"), ("12:00", "enqueued")]
    assert windows(hourly) == [("08:00", "12:00")]
    assert {row.run for row in rows(hourly)} == {runs_of(hourly)[0].pk}


@pytest.mark.parametrize(
    ("max_window", "start", "skipped"),
    [("4h", "08:00", 0), ("239m", "09:00", 1), ("3h", "09:00", 1), ("2h", "10:00", 2), ("1m", "11:00", 3)],
)
def test_only_whole_windows_are_taken_in_and_a_runs_own_is_never_cut(enabled, tick_at, max_window, start, skipped):
    hourly = enabled(max_window=max_window)

    assert tick_at("12:01").skipped == skipped
    assert windows(hourly) == [(start, "12:00")]
    assert sum(row.count for row in rows(hourly)) == 4


@pytest.mark.parametrize(("now", "runs"), [("09:05:00", ["09:00"]), ("09:05:01", [])])
def test_grace_includes_its_last_instant(enabled, tick_at, now, runs):
    hourly = enabled(catch_up="skip")
    tick_at(now)

    assert ran(hourly) == runs


def test_a_host_that_sleeps_six_hours_starts_no_storm_however_often_it_sleeps(enabled, tick_at):
    frequent = enabled("*/5 * * * *", catch_up="skip", overlap="allow", max_concurrent_runs=100)
    tick_at("14:02")
    tick_at("20:02")

    assert history(frequent) == [
        ("08:05..13:55", "skipped", "missed"),
        ("14:00", "enqueued"),
        ("14:05..19:55", "skipped", "missed"),
        ("20:00", "enqueued"),
    ]
    assert windows(frequent) == [("13:55", "14:00"), ("19:55", "20:00")]


@pytest.mark.parametrize("calendar", [False, True])
@pytest.mark.parametrize("catch_up", ["coalesce", "skip", "backfill"])
def test_a_year_of_missed_minutes_is_one_run_and_a_few_records(enabled, tick_at, weekends, catch_up, calendar):
    minutely = enabled("* * * * *", catch_up=catch_up, max_backfill=1, calendar=weekends if calendar else None)
    tick_at("2028-01-04 08:00:30")

    assert len(runs_of(minutely)) == 1
    assert len(rows(minutely)) <= 5
    assert sum(row.count for row in rows(minutely)) == 365 * 1440  # Under backfill, the newest is deferred.


def test_stale_times_are_left_out_of_a_coalesced_window(enabled, tick_at):
    hourly = enabled(stale_after="2h")
    tick_at("13:00")

    assert history(hourly) == [
        ("09:00..10:00", "skipped", "stale"),
        ("11:00..12:00", "coalesced"),
        ("13:00", "enqueued"),
    ]
    assert windows(hourly) == [("10:00", "13:00")]


def test_a_day_off_is_recorded_and_the_next_window_covers_it(clock, enabled, tick_at, weekends):
    clock.set("2027-01-08 10:00")
    daily = enabled("0 9 * * *", calendar=weekends)
    for day in ("09", "10", "11"):
        tick_at(f"2027-01-{day} 09:00")

    assert history(daily) == [
        ("01-09 09:00", "skipped", "day_off"),
        ("01-10 09:00", "skipped", "day_off"),
        ("09:00", "enqueued"),
    ]
    assert windows(daily) == [("01-08 09:00", "09:00")]


def test_days_off_inside_and_after_a_backlog_are_skipped_not_coalesced(enabled, tick_at, weekends):
    weekends.dates = [date(2027, 1, 6)]
    weekends.save()
    daily = enabled("0 9 * * *", calendar=weekends)
    tick_at("2027-01-10 12:00")

    assert history(daily) == [
        ("01-04 09:00..01-05 09:00", "coalesced"),
        ("01-06 09:00", "skipped", "day_off"),
        ("01-07 09:00", "coalesced"),
        ("01-08 09:00", "enqueued"),
        ("01-09 09:00..09:00", "skipped", "day_off"),
    ]


def test_the_last_business_day_runs_on_the_friday_before(clock, enabled, tick_at, weekends):
    month_end = enabled("0 17 L * *", calendar=weekends, on_day_off="previous")
    tick_at("2027-01-29 17:00")

    assert windows(month_end) == [("12-31 17:00", "17:00")]
    assert cursor(month_end) == "02-26 17:00"


def test_nothing_runs_before_the_start_or_after_the_end(clock, enabled, tick_at):
    starts, ends = clock.set("10:00"), clock.set("12:00")
    clock.set("08:00")
    hourly = enabled(starts_at=starts, ends_at=ends)
    for now in ("09:00", "10:00", "15:00", "16:00"):
        tick_at(now)
        finish(hourly)

    assert windows(hourly) == [("09:00", "10:00"), ("10:00", "12:00")]
    assert cursor(hourly) is None


def test_a_backfill_that_outgrows_its_quota_does_not_trail_for_ever(enabled, tick_at):
    daily = enabled("0 9 * * *", catch_up="backfill", max_backfill=2, max_daily_runs=1)
    for day in range(5, 10):
        for time in ("00:00", "09:00"):
            tick_at(f"2027-01-0{day} {time}")
            finish(daily)

    assert ran(daily) == ["01-04 09:00", "01-05 09:00", "01-07 09:00", "01-08 09:00", "09:00"]
