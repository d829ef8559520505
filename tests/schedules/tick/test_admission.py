from datetime import timedelta
from decimal import Decimal

import pytest

from schedules.policy import jitter
from synapse.accounts.models import EndUser, Tenant
from tests.support.ticking import cursor, finish, history, make_version, many_enabled, ran, runs_of, turn_off, turn_on
from workflows.models import Run


@pytest.mark.parametrize(
    ("limits", "reason"),
    [
        ({"max_daily_runs": 2}, "max_daily_runs"),
        ({"reserve_tokens": 1000, "daily_tokens": 2999}, "daily_tokens"),
        ({"reserve_usd": "0.10", "daily_usd": "0.20"}, "daily_usd"),
        ({"max_concurrent_runs": 2}, "max_concurrent_runs"),
    ],
)
def test_each_limit_defers_under_its_own_name(enabled, tick_at, limits, reason):
    hourly = enabled(**{"overlap": "allow", "max_concurrent_runs": 9} | limits)
    for now in ("09:00", "10:00", "11:00"):
        tick_at(now)

    assert history(hourly) == [("09:00", "enqueued"), ("10:00", "enqueued"), ("11:00", "deferred", reason)]
    assert cursor(hourly) == "11:00"


def test_reservations_add_up_exactly(enabled, tick_at):
    hourly = enabled(catch_up="backfill", overlap="allow", max_concurrent_runs=9, reserve_usd="0.1", daily_usd="0.3")
    tick_at("14:00")
    hourly.refresh_from_db()

    assert (hourly.quota_runs, hourly.quota_usd) == (3, Decimal("0.3"))


def test_switching_off_and_on_does_not_renew_the_quota(enabled, tick_at):
    hourly = enabled(max_daily_runs=1)
    tick_at("09:00")
    finish(hourly)
    turn_off(hourly)
    turn_on(hourly)
    tick_at("10:00")

    assert history(hourly)[-1] == ("10:00", "deferred", "max_daily_runs")


def test_a_run_carries_the_schedules_pin_inputs_and_identity(enabled, tick_at, organization, plain_version):
    tenant = Tenant.objects.create(organization=organization, key="north")
    user = EndUser.objects.create(organization=organization, key="ann")
    pinned = enabled(inputs={"z": "tab\t\\N", "a": 1}, task="Brief\nme", tenant=tenant, acts_as=user)
    following = enabled(version=None)
    newer = make_version(organization)
    tick_at("09:00")

    [run] = runs_of(pinned)
    assert (run.version, run.tenant, run.acts_as, run.triggered_by) == (plain_version, tenant, user, "schedule")
    assert (list(run.payload.inputs.items()), run.payload.task) == ([("z", "tab\t\\N"), ("a", 1)], "Brief\nme")
    assert runs_of(following)[0].version == newer


def test_jitter_delays_the_start_and_nothing_else(clock, plain_version, tick_at):
    schedules = many_enabled(plain_version, 50, "0 * * * *", jitter="30m", catch_up="skip", stale_after="1m")
    tick_at("09:00")

    delays = {run.schedule_id: run.runnable_at - clock.now() for run in Run.objects.all()}
    assert delays == {each.pk: jitter.delay(each.pk, clock.now(), each.jitter) for each in schedules}
    assert timedelta(0) <= min(delays.values()) < timedelta(minutes=10)
    assert timedelta(minutes=20) < max(delays.values()) < timedelta(minutes=30)
    assert ran(schedules[0]) == ["09:00"]
