import pytest

from schedules.policy import overlap
from schedules.policy.overlap import Verdict
from schedules.policy.terms import ActiveRun
from tests.support.ticking import cursor, finish, history, make_enabled, make_version, ran, rows, runs_of, windows
from workflows.models import Run

FREE, HELD = ActiveRun(0, replaceable=True), ActiveRun(0)
BACKFILLING = ActiveRun(0, replaceable=True, backfills=True)


@pytest.mark.parametrize(
    ("policy", "active", "backfills", "verdict"),
    [
        *[(policy, [], True, Verdict.PROCEED) for policy in ("forbid", "skip", "allow", "replace")],
        ("forbid", [FREE], False, Verdict.WAIT),
        ("allow", [BACKFILLING], True, Verdict.PROCEED),
        ("skip", [HELD], False, Verdict.SKIP),
        ("skip", [HELD], True, Verdict.WAIT),
        ("skip", [BACKFILLING], False, Verdict.WAIT),
        ("replace", [FREE], False, Verdict.REPLACE),
        ("replace", [FREE, HELD], False, Verdict.WAIT),
        ("replace", [FREE], True, Verdict.WAIT),
        ("replace", [BACKFILLING], False, Verdict.WAIT),
    ],
)
def test_the_overlap_table(policy, active, backfills, verdict):
    assert overlap.judge(policy, active, backfills=backfills) is verdict


def test_exactly_one_run_follows_one_that_hung_for_three_hours(clock, enabled, tick_at):
    frequent = enabled("*/10 * * * *")
    for _ in range(19):
        tick_at(clock.advance("10m"))
    finish(frequent)
    tick_at("11:11")
    finish(frequent)
    tick_at("11:12")

    assert windows(frequent) == [("08:00", "08:10"), ("08:10", "11:10")]


def test_a_deferral_keeps_the_cursor_and_is_recorded_once_for_each_time_and_reason(enabled, tick_at, organization):
    hourly = enabled()
    tick_at("09:00")
    for minute, frozen in enumerate([False, False, True, False, True, False]):
        organization.frozen = frozen
        organization.save()
        assert tick_at(f"10:0{minute}").deferred == 1
    tick_at("11:00")

    assert history(hourly)[1:] == [
        ("10:00", "deferred", "overlap"),
        ("10:00", "deferred", "frozen"),
        ("11:00", "deferred", "overlap"),
    ]
    assert rows(hourly)[1].blocked_by == runs_of(hourly)[0].pk
    assert cursor(hourly) == "10:00"
    assert (hourly.deferred_since.hour, hourly.deferred_reason) == (10, "overlap")

    finish(hourly)
    tick_at("11:01")
    hourly.refresh_from_db()
    assert (hourly.deferred_since, hourly.deferred_reason) == (None, "")


def test_skip_also_drops_the_times_that_would_have_been_coalesced(enabled, tick_at):
    hourly = enabled(overlap="skip")
    tick_at("09:00")
    tick_at("12:00")
    finish(hourly)
    tick_at("13:00")

    assert history(hourly)[1] == ("10:00..12:00", "skipped", "overlap")
    assert windows(hourly)[1] == ("12:00", "13:00")


@pytest.mark.parametrize("policy", ["skip", "replace"])
def test_a_freeze_defers_before_anything_is_skipped_or_replaced(enabled, tick_at, organization, policy):
    hourly = enabled(overlap=policy)
    tick_at("09:00")
    organization.frozen = True
    organization.save()
    tick_at("10:00")

    assert history(hourly)[1:] == [("10:00", "deferred", "frozen")]
    assert runs_of(hourly)[0].status == "queued"


@pytest.mark.parametrize("status", ["queued", "waiting"])
def test_a_replacement_takes_in_the_window_of_a_run_that_stops_at_once(enabled, tick_at, status):
    hourly = enabled(overlap="replace")
    tick_at("09:00")
    Run.objects.update(status=status)
    tick_at("10:00")

    assert [run.outcome for run in runs_of(hourly)] == ["replaced", ""]
    assert windows(hourly)[1] == ("08:00", "10:00")


@pytest.mark.parametrize(("outcome", "start"), [("replaced", "08:00"), ("ok", "09:00")])
def test_a_running_run_is_asked_to_stop_and_replaced_once_it_has(enabled, tick_at, outcome, start):
    hourly = enabled(overlap="replace")
    tick_at("09:00")
    Run.objects.update(status="running")
    tick_at("10:00")
    tick_at("10:01")

    assert history(hourly)[1:] == [("10:00", "deferred", "replacing")]
    assert runs_of(hourly)[0].stop_requested == "replaced"

    finish(hourly, outcome)
    tick_at("10:02")
    assert windows(hourly)[1] == (start, "10:00")


def test_nothing_is_replaced_for_a_time_that_would_not_be_admitted(enabled, tick_at):
    hourly = enabled(overlap="replace", max_daily_runs=1)
    tick_at("09:00")
    tick_at("10:00")

    assert history(hourly)[1:] == [("10:00", "deferred", "max_daily_runs")]
    assert runs_of(hourly)[0].status == "queued"


def test_schedules_that_share_a_decision_each_replace_their_own_run(enabled, tick_at):
    twins = [enabled(overlap="replace"), enabled(overlap="replace")]
    tick_at("09:00")
    tick_at("10:00")

    assert [[run.outcome for run in runs_of(twin)] for twin in twins] == [["replaced", ""]] * 2


def test_a_fan_out_is_admitted_beside_earlier_ones_and_carries_the_rules_for_its_tenants(clock, organization, tick_at):
    version = make_version(organization, fans_out=True)
    hourly = make_enabled(version, "0 * * * *", catch_up="backfill", overlap="skip", stale_after="3h")
    tick_at("10:00")

    assert ran(hourly) == ["09:00", "10:00"]
    assert [run.payload.fan_out for run in runs_of(hourly)] == [
        {"overlap": overlap, "coalesce": False, "max_concurrent_runs": 1, "stale_after_seconds": 10800}
        for overlap in ("forbid", "skip")
    ]
