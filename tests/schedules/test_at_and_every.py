"""`@at` and `@every` as people use them. The clock starts at 08:00 UTC on Monday 4 January 2027."""

from datetime import UTC, datetime, timedelta
from io import StringIO

import pytest
from django.core.exceptions import ValidationError
from django.core.management import call_command
from django.urls import reverse

from schedules import lifecycle
from schedules.lifecycle import cautions, checks, edit_effects
from schedules.models import Calendar, Preflight, Schedule
from schedules.on_request import backfills
from schedules.reporting import explain, forecast
from schedules.tick import claims, plans
from schedules.timetables.timetable import Timetable
from synapse.accounts.models import Tenant
from synapse.errors import Conflict
from tests.support.alerts import open_alerts, watch
from tests.support.ticking import cursor, finish, history, ran, windows
from tests.support.workflows import work
from workflows.models import Run

URL = "/api/v1/schedules/"

pytestmark = pytest.mark.usefixtures("brief")


def january(day, hour=0, minute=0):
    return datetime(2027, 1, day, hour, minute, tzinfo=UTC)


@pytest.fixture
def weekends(organization):
    return Calendar.objects.create(organization=organization, key="weekends", weekend=[5, 6])


def test_at_runs_once_for_the_day_before_and_is_then_finished(api, create, tick_at):
    schedule = create(cron="@AT 2027-01-04 10:00", timezone="America/Toronto", enabled=True)

    assert [tick_at(time).enqueued for time in ("14:59", "15:00", "15:01")] == [0, 1, 0]

    shown = api.get(f"{URL}{schedule.pk}/").json()
    assert (shown["cron"], shown["state"], shown["next_run_at"]) == ("@at 2027-01-04T10:00", "finished", None)
    assert (windows(schedule), shown["max_daily_runs"], shown["warnings"]) == ([("01-03 15:00", "15:00")], 2, [])


def test_at_covers_24_hours_whatever_ran_before_an_edit(actor, create, tick_at):
    schedule = create(enabled=True)
    tick_at("09:00"), finish(schedule)

    lifecycle.edit(actor, schedule, {"cron": "@at 2027-01-20T12:00", "enabled": True})
    tick_at("2027-01-20 12:00")

    assert windows(schedule)[-1] == ("01-19 12:00", "12:00")


def test_at_cannot_be_enabled_after_its_time(actor, create, clock):
    schedule = create(cron="@at 2027-01-04T09:00")
    clock.set("09:00")

    with pytest.raises(Conflict, match="Its time has passed"):
        lifecycle.enable(actor, schedule, revision=1)


@pytest.mark.parametrize(
    ("values", "field", "words"),
    [
        ({"cron": "@at 2020-01-01T09:00"}, "cron", "Choose a later one"),
        ({"cron": "@at 2027-01-05T09:00", "starts_at": january(6)}, "starts_at", "before this start"),
        ({"cron": "@at 2027-01-05T09:00", "ends_at": january(5)}, "ends_at", "No planned time falls"),
        ({"cron": "@at 2027-01-05T09:00Z", "timezone": "paris"}, "cron", "try `@at 2027-01-05T10:00`"),
        ({"cron": "@at 2067-12-02T09:00"}, "cron", "more than 40 years away"),
        ({"cron": "@every 1h", "ends_at": january(3)}, "ends_at", "before the start"),
    ],
)
def test_a_timetable_with_no_time_says_which_setting_is_at_fault(create, values, field, words):
    with pytest.raises(ValidationError) as refusal:
        create(**values)

    assert words in refusal.value.message_dict[field][0]


def test_every_starts_at_the_next_whole_minute_with_a_whole_window_and_finishes_at_its_end(api, create, clock, tick_at):
    clock.advance(timedelta(seconds=20))
    schedule = create(cron="@every 90 minutes", ends_at=january(4, 10), enabled=True)
    for time in ("08:01", "09:31", "11:01"):
        tick_at(time), finish(schedule)

    assert windows(schedule) == [("06:31", "08:01"), ("08:01", "09:31")]
    shown = api.get(f"{URL}{schedule.pk}/").json()
    assert (shown["starts_at"], shown["state"], shown["max_daily_runs"]) == ("2027-01-04T08:01:00Z", "finished", 32)


def test_no_edit_and_no_enabling_shifts_the_rhythm(api, create, clock):
    url = f"{URL}{create(cron='@every 90m', enabled=True).pk}/"
    clock.set("08:47")

    same = api.patch(url, {"cron": "@every 1h30m", "starts_at": None}).json()
    assert (same["revision"], same["enabled"]) == (1, True)

    edited = api.patch(url, {"task": "Be brief.", "starts_at": None, "enabled": True}).json()
    assert (edited["revision"], edited["next_run_at"]) == (2, "2027-01-04T09:31:00Z")


def test_applying_a_file_again_changes_nothing(tmp_path, clock, weekends):
    (file := tmp_path / "schedules.yaml").write_text(
        "---\n".join(
            f"kind: schedule\nkey: s{number}\nname: S\nworkflow: brief\nenabled: true\ncron: '{cron}'\n{more}"
            for number, (cron, more) in enumerate(
                [
                    ("@every 2 weeks", ""),
                    ("@every 5h", "calendar: weekends\non_day_off: next\n"),
                    ("@at 2027-1-5 9am", ""),
                ]
            )
        )
    )

    def apply():
        call_command("apply", str(file), "--organization", "acme", stdout=StringIO())
        return list(Schedule.objects.order_by("key").values_list("revision", "starts_at", "enabled", "max_daily_runs"))

    first = apply()
    clock.advance(timedelta(days=400, minutes=7))

    # Each Monday of the second has its own runs and the weekend's: up to 15.
    start = january(4, 8, 1)
    assert apply() == first == [(1, start, True, 2), (1, start, True, 30), (1, None, True, 2)]


def test_moving_the_start_across_the_present_warns_of_a_repeated_run(actor, create, tick_at):
    schedule = create(cron="@every 1d", starts_at=january(1, 9), enabled=True)
    tick_at("09:30")
    schedule.refresh_from_db()

    edited = lifecycle.edit(actor, schedule, {"starts_at": january(1, 10)})

    assert "is repeated on Mon 4 Jan 2027 at 10:00" in edit_effects.of(schedule, edited)[0]


@pytest.mark.parametrize(
    ("asked", "words", "first", "warning"),
    [
        ({"cron": "@every 90m"}, "Every 90 minutes", "2027-01-04T08:01", None),
        (
            {"cron": "@every 2w", "starts_at": "2026-12-29T14:00Z"},
            "Every 2 weeks, on Tuesday at 09:00",
            "2027-01-12T14:00",
            None,
        ),
        ({"cron": "@every 24h"}, "Every 24 hours", "2027-01-04T08:01", "try `@every 1d`"),
        (
            {"cron": "@at 2027-03-14 2:30"},
            "Once, on Sunday 14 March 2027 at 02:30",
            "2027-03-14T07:00",
            "starts at 03:00",
        ),
        ({"cron": "@at 2027-01-01T09:00"}, "Once, on Friday 1 January 2027 at 09:00", None, "its time has passed"),
    ],
)
def test_the_preview_gives_words_times_and_warnings(api, asked, words, first, warning):
    shown = api.post(f"{URL}preview/", {"timezone": "America/New_York", "count": 1, **asked}).json()

    assert (shown["description"], [time["utc"][:16] for time in shown["times"]]) == (words, [first] if first else [])
    assert [warning in each for each in shown["warnings"]] == [True] * bool(warning)


def test_the_preview_checks_an_offset_against_the_zone(api):
    response = api.post(f"{URL}preview/", {"cron": "@at 2027-03-02T15:00Z", "timezone": "Asia/Tokyo"})

    assert (response.status_code, "`@at 2027-03-03T00:00`" in response.json()["detail"]) == (400, True)


def test_the_edit_forms_preview_keeps_the_saved_rhythm(admin_as, create):
    schedule = create(cron="@every 90m", starts_at=january(4, 7, 10) + timedelta(seconds=30))
    url = f"{reverse('admin:schedules_schedule_preview_part')}?schedule={schedule.pk}"

    for start, first in (("2027-01-04T07:10", "08:41"), ("", "08:41"), ("2027-01-04T07:20", "08:50")):
        assert first in admin_as("admin").post(url, {"cron": "@every 90m", "timezone": "UTC", "starts_at": start}).text


def test_history_goes_by_the_start_that_was_in_force(actor, admin_as, create, tick_at, clock):
    schedule = create(cron="@every 5h", catch_up="skip", enabled=True)
    tick_at("2027-01-05 12:00")
    lifecycle.edit(actor, schedule, {"cron": "0 9 * * *", "starts_at": None})
    schedule.refresh_from_db()

    assert history(schedule) == [("01-04 08:01..09:01", "skipped", "missed")]
    assert [explain.at(schedule, january(4, 18, minute)).outcome for minute in (1, 2)] == ["skipped", "not_planned"]
    assert "4 skipped" in admin_as("admin").get(f"/admin/schedules/schedule/{schedule.pk}/change/").text


@pytest.mark.parametrize(
    ("cron", "covered"), [("@at 2027-01-04T09:00", ("01-03 09:00", "09:00")), ("@every 5h", ("03:01", "08:01"))]
)
def test_a_missed_time_raises_the_alert_and_a_backfill_makes_it_up(actor, create, tick_at, cron, covered):
    schedule = create(cron=cron, catch_up="skip", enabled=True)
    tick_at("10:00"), watch()
    assert "missing 1 of 1" in open_alerts("runs_missing")[0].summary

    backfills.request(actor, schedule, start=january(1), end=january(9))
    tick_at("10:01")

    assert windows(schedule) == [covered]


def test_at_is_moved_off_a_day_off_and_has_its_preflight_before_that(create, weekends):
    settings = {"calendar": weekends, "on_day_off": "previous", "alerts": {"preflight": "12h"}}
    schedule = create(cron="@at 2027-01-10T15:00", enabled=True, **settings)
    watch()

    assert (cursor(schedule), Preflight.objects.get().due_at) == ("01-08 15:00", january(8, 3))


@pytest.mark.parametrize(
    ("values", "runs", "days_served"),
    [({"cron": "@at 2027-01-20T12:00"}, 1, 1), ({"cron": "@every 1w", "starts_at": january(30, 12)}, 1, 7)],
)
def test_a_fan_outs_forecast_and_warning_are_what_its_run_does(
    create, publish, organization, tick_at, values, runs, days_served
):
    Tenant.objects.create(organization=organization, key="north")
    fan_out = publish({"fan_out": {"local_hour": 8}, "steps": [{"id": "one", "set": {"ok": True}}]}, "digest")
    schedule = create(workflow=fan_out.workflow, enabled=True, **values)
    foreseen, [warning] = forecast.of(schedule), cautions.lateness(schedule)

    tick_at(schedule.next_run_at), work()

    assert (foreseen.runs, foreseen.child_runs) == (runs, days_served)
    assert Run.objects.filter(parent__isnull=False).count() == days_served
    assert "4 hours late" in warning


def test_schedules_share_a_decision_only_if_their_starts_give_the_same_times(enabled, clock, tick_at):
    starts = [january(1, 9), january(2, 9), january(3, 9), january(3, 8, 30)]
    schedules = [enabled("@every 2d", starts_at=start) for start in starts]
    clock.set("2027-01-07 10:00")
    Schedule.objects.update(next_run_at=january(6))  # So that nothing but their starts tells them apart.
    ids = [schedule.pk for schedule in schedules]

    made, _ = plans.make(claims.claim(ids, clock.now(), only_due=True), clock.now())
    tick_at("10:00")

    assert sorted(len(plan.schedules) for plan in made) == [1, 1, 2]
    assert [ran(schedule) for schedule in schedules] == [["09:00"], ["01-06 09:00"], ["09:00"], ["08:30"]]


def test_the_first_time_runs_although_the_minute_turned_while_it_was_being_created(create, clock, tick_at, monkeypatch):
    clock.advance(timedelta(seconds=59))
    monkeypatch.setattr(checks, "sound", lambda schedule: clock.advance(timedelta(seconds=1)))

    schedule = create(cron="@every 2w", enabled=True)
    tick_at("08:02")

    assert (schedule.starts_at, ran(schedule)) == (january(4, 8, 1), ["08:01"])


def test_and_so_it_does_when_an_edit_makes_it_an_interval(actor, create, clock, tick_at, monkeypatch):
    schedule = create(cron="0 9 * * *", enabled=True)
    clock.advance(timedelta(seconds=59))
    monkeypatch.setattr(checks, "sound", lambda schedule: clock.advance(timedelta(seconds=1)))

    schedule = lifecycle.edit(actor, schedule, {"cron": "@every 2w", "enabled": True})
    tick_at("08:02")

    assert (schedule.starts_at, ran(schedule)) == (january(4, 8, 1), ["08:01"])


def test_a_start_in_the_second_pass_of_a_repeated_hour_is_the_first_time():
    start = datetime(2027, 11, 7, 6, 30, tzinfo=UTC)  # Toronto's clocks showed 01:30 an hour earlier too.
    daily, day = Timetable("@every 1d", "America/Toronto", start), timedelta(days=1)

    assert list(daily.between(start - day, start + 2 * day)) == [start, start + day]
    assert (daily.previous_working(start), daily.before(start + day)) == (start - timedelta(hours=25), start)
    assert not any("7 November" in each for each in daily.warnings(start - day))
