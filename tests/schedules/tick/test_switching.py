import pytest

from audit.models import Event
from schedules import lifecycle
from schedules.models import Schedule
from tests.support.ticking import cursor, finish, history, ran, turn_off, turn_on, windows


@pytest.mark.parametrize("catch_up", ["coalesce", "skip", "backfill"])
def test_a_time_that_passed_while_disabled_is_not_made_up(clock, enabled, tick_at, catch_up):
    daily = enabled("0 9 * * *", catch_up=catch_up)
    turn_off(daily)
    tick_at("09:00")
    clock.set("09:02")
    turn_on(daily)
    tick_at("09:02")

    assert (history(daily), cursor(daily)) == ([], "01-05 09:00")


@pytest.mark.parametrize("catch_up", ["coalesce", "skip", "backfill"])
def test_an_edit_to_a_time_just_past_fires_nothing_until_tomorrow(actor, clock, enabled, tick_at, catch_up):
    daily = enabled("0 9 * * *", catch_up=catch_up)
    tick_at("09:00")
    finish(daily)
    clock.set("09:02")
    lifecycle.edit(actor, daily, {"cron": "1 9 * * *", "enabled": True})
    tick_at("09:02")

    assert (ran(daily), cursor(daily)) == (["09:00"], "01-05 09:01")


@pytest.mark.parametrize(("cron", "now"), [("0 10 * * *", "10:00"), ("0 8 * * *", "2027-01-05 08:00")])
def test_windows_meet_across_an_edit(actor, clock, enabled, tick_at, cron, now):
    daily = enabled("0 9 * * *")
    tick_at("09:00")
    finish(daily)
    clock.set("09:30")
    lifecycle.edit(actor, daily, {"cron": cron, "enabled": True})
    tick_at(now)

    first, second = windows(daily)
    assert second == (first[1], now[-5:])


def test_a_window_does_not_reach_back_over_times_that_passed_while_disabled(clock, enabled, tick_at):
    hourly = enabled()
    tick_at("09:00")
    finish(hourly)
    turn_off(hourly)
    clock.set("14:30")
    turn_on(hourly)
    tick_at("15:00")

    assert windows(hourly)[1] == ("14:00", "15:00")


def test_disabling_records_every_due_time_as_skipped(actor, clock, enabled, tick_at):
    hourly = enabled()
    tick_at("09:00")
    tick_at("10:00")
    clock.set("12:00")
    turn_off(hourly, actor)

    assert history(hourly)[-1] == ("10:00..12:00", "skipped", "disabled")
    assert (hourly.next_run_at, hourly.deferred_since, hourly.disabled_by) == (None, None, actor.label)


def test_enabling_an_enabled_schedule_changes_nothing(clock, enabled):
    hourly = enabled()
    clock.set("11:30")
    turn_on(hourly)

    assert cursor(hourly) == "09:00"
    assert Event.objects.filter(action="schedule.enabled").count() == 1


def test_a_schedule_whose_zone_is_gone_can_be_repaired_by_an_edit(actor, enabled, tick_at):
    hourly = enabled()
    Schedule.objects.update(timezone="Mars/Olympus")
    tick_at("09:00")
    lifecycle.edit(actor, hourly, {"timezone": "UTC", "enabled": True})
    tick_at("10:00")

    assert ran(hourly) == ["10:00"]
