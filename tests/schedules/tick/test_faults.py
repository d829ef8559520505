from datetime import datetime

import pytest
from django.db import connection

from audit.models import Event
from schedules import tick
from schedules.models import Occurrence, Schedule
from schedules.tick import writes
from tests.support.ticking import cursor, finish, history, many_enabled, ran, runs_of, turn_off, turn_on
from workflows.models import Run


def corrupt(schedule, change):
    with connection.cursor() as database:
        database.execute(f"UPDATE schedules_schedule SET {change} WHERE id = %s", [schedule.pk])


@pytest.mark.parametrize(
    ("change", "cause", "size"),
    [
        ("timezone = 'Mars/Olympus'", "Mars/Olympus", 1000),  # Raises in the policy,
        ("cron = '61 * * * *'", "61", 20),
        ("overlap = 'maybe'", "maybe", 20),
        ("reserve_usd = 'NaN'", "InvalidOperation", 20),
        ("ends_at = 'infinity'", "timestamp too large", 20),  # as the batch is read,
        ("inputs = '{private'", "JSONDecodeError", 20),  # or as it is written.
    ],
)
def test_one_schedule_that_raises_is_set_aside_and_the_rest_fire(clock, plain_version, tick_at, change, cause, size):
    broken = many_enabled(plain_version, size, "0 * * * *")[size // 3]
    corrupt(broken, change)
    tally = tick_at("09:00")

    assert (tally.enqueued, tally.errors) == (size - 1, 1)
    assert Run.objects.count() == Occurrence.objects.count() == size - 1
    [(schedule_id, error, next_run_at)] = Schedule.objects.exclude(set_aside_at=None).values_list(
        "pk", "set_aside_error", "next_run_at"
    )
    assert (schedule_id, next_run_at) == (broken.pk, clock.now())
    assert cause in error


def test_a_row_that_the_database_refuses_is_set_aside_without_quoting_its_content(clock, plain_version, tick_at):
    broken = many_enabled(plain_version, 9, "0 * * * *")[4]
    corrupt(broken, "task = 'private'")
    with connection.cursor() as database:
        database.execute("ALTER TABLE workflows_runpayload ADD CONSTRAINT refused CHECK (task = '')")
    tally = tick_at("09:00")
    broken.refresh_from_db()

    assert (tally.enqueued, tally.errors) == (8, 1)
    assert "refused" in broken.set_aside_error
    assert "private" not in broken.set_aside_error


def test_a_schedule_set_aside_is_tried_each_minute_and_returns_by_itself(enabled, tick_at):
    hourly = enabled()
    corrupt(hourly, "timezone = 'Mars/Olympus'")
    assert [tick_at(now).errors for now in ("09:00", "09:00:30", "09:01:01")] == [1, 0, 1]
    assert Event.objects.filter(action="schedule.set_aside").count() == 1

    corrupt(hourly, "timezone = 'UTC'")
    tick_at("09:03")
    hourly.refresh_from_db()
    assert (ran(hourly), hourly.set_aside_at, hourly.set_aside_error) == (["09:00"], None, "")


def test_a_tick_that_loses_the_database_blames_no_schedule_and_leaves_nothing_half_done(
    transactional_db, enabled, tick_at, monkeypatch
):
    hourly = enabled()

    def hang_up(plans):
        connection.cursor().execute("SELECT pg_terminate_backend(pg_backend_pid())")

    with monkeypatch.context() as patch, pytest.raises(Exception, match="terminating connection"):
        patch.setattr(writes, "_advance", hang_up)
        tick_at("09:00")
    connection.close()

    assert (history(hourly), runs_of(hourly), cursor(hourly), hourly.set_aside_at) == ([], [], "09:00", None)
    assert tick.run().enqueued == 1


def test_schedules_that_share_an_expression_all_fire(enabled, tick_at):
    schedules = [enabled("0 9 * * *"), enabled("0 9 * * *"), enabled("0 9 * * *", timezone="Europe/London")]
    tick_at("09:00")

    assert [ran(schedule) for schedule in schedules] == [["09:00"]] * 3


@pytest.mark.parametrize("catch_up", ["coalesce", "skip", "backfill"])
def test_nothing_fires_twice_when_the_clock_steps_backwards(enabled, tick_at, catch_up):
    hourly = enabled(catch_up=catch_up)
    for now in ("09:00", "10:00", "08:59", "09:00", "10:00", "11:00"):
        tick_at(now)
        finish(hourly)

    assert history(hourly) == [("09:00", "enqueued"), ("10:00", "enqueued"), ("11:00", "enqueued")]


def test_a_clock_that_steps_backwards_repeats_no_deferral(enabled, tick_at, organization):
    hourly = enabled()
    for now, frozen in [("09:00", False), ("10:00", True), ("11:00", False), ("10:30", True)]:
        organization.frozen = frozen
        organization.save()
        tick_at(now)
    organization.frozen = False
    organization.save()
    finish(hourly)
    tick_at("10:31")
    tick_at("11:00")

    assert history(hourly)[1:] == [
        ("10:00", "deferred", "frozen"),
        ("11:00", "deferred", "overlap"),
        ("10:00", "enqueued"),
    ]


def test_a_clock_that_steps_back_over_midnight_renews_no_quota(enabled, tick_at):
    hourly = enabled(max_daily_runs=1)
    tick_at("2027-01-05 00:00")
    finish(hourly)
    turn_off(hourly)
    tick_at("2027-01-04 22:30")
    turn_on(hourly)

    assert tick_at("23:00").deferred == 1


def test_enabling_again_recovers_from_a_clock_that_was_years_ahead(clock, enabled, tick_at):
    hourly = enabled(max_daily_runs=1)
    tick_at("2037-01-04 09:00")
    finish(hourly)
    clock.set("2027-01-04 09:30")
    turn_off(hourly)
    turn_on(hourly)

    assert tick_at("10:00").enqueued == 1


def test_a_time_met_again_after_enabling_on_a_slow_clock_is_a_duplicate(clock, enabled, tick_at):
    hourly = enabled()
    tick_at("09:00")
    finish(hourly)
    clock.set("08:59")
    turn_off(hourly)
    turn_on(hourly)
    tick_at("10:00")

    assert history(hourly) == [("09:00", "enqueued"), ("09:00", "duplicate"), ("10:00", "enqueued")]
    assert runs_of(hourly)[1].window_start.hour == 9


@pytest.mark.parametrize(
    ("cron", "last_tick", "now", "zone_now", "expected"),
    [
        ("0 9 * * *", None, "08:10", "Etc/GMT+1", "2027-01-04 10:00Z"),
        ("0 9 * * *", None, "08:10", "UTC", "2027-01-04 09:00Z"),
        ("0 9 * * *", "09:00", "09:30", "Etc/GMT+1", "2027-01-05 10:00Z"),  # Today's does not run again at 10:00.
        ("*/30 * * * *", "09:00", "09:10", "Etc/GMT+1", "2027-01-04 09:30Z"),
    ],
)
def test_new_zone_rules_move_the_cursor_to_the_same_local_time(
    enabled, tick_at, cron, last_tick, now, zone_now, expected
):
    schedule = enabled(cron)
    if last_tick:
        tick_at(last_tick)
    Schedule.objects.update(timezone=zone_now, tzdata_version="2019a")  # As if the zone's offset had changed.

    assert tick_at(now).enqueued == 0
    schedule.refresh_from_db()
    assert schedule.next_run_at == datetime.fromisoformat(expected)
    assert schedule.tzdata_version > "2019a"


def test_a_time_that_new_zone_rules_move_into_the_past_is_not_lost(enabled, tick_at):
    daily = enabled("0 10 * * *")
    Schedule.objects.update(timezone="Etc/GMT-1", tzdata_version="2099z")
    tick_at("09:30")

    assert (ran(daily), cursor(daily)) == (["09:00"], "01-05 09:00")
