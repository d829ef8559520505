import pytest

from synapse.accounts.models import EndUser, Tenant
from synapse.alerts import findings
from tests.support.alerts import open_alerts, states, watch
from tests.support.gates import line_up, pause
from tests.support.ticking import many_enabled
from workflows.models import Gate, Run
from workflows.watch import pauses

KIND = "connection_paused"


def look():
    findings.apply(pauses.connection_paused)


def refuse_again(clock):
    Gate.objects.update(refused_at=clock.now())


def test_an_outage_is_one_alert_and_two_messages_however_much_it_holds_up(clock, helpdesk, plain_version, hook):
    for number in range(5):
        tenant = Tenant.objects.create(organization=helpdesk.organization, key=f"t{number}")
        line_up(pause(helpdesk, owner={"tenant": tenant}), plain_version, 60)
    for _ in range(2):
        clock.advance("1m")
        refuse_again(clock)
        watch()

    [alert] = open_alerts(KIND)
    assert alert.summary.startswith(
        "Synapse paused calls for the tenants “t0”, “t1”, “t2” and 2 more through the connection “helpdesk” at "
        "2027-01-04 08:00 UTC, because its service is down. At least 300 runs are waiting."
    )

    Gate.objects.update(paused_since=None)
    clock.advance("2m")
    watch()
    assert states(KIND) == ["fixed"]
    assert hook.heard(KIND) == [("raised", 1), ("resolved", 1)]
    assert not any(b"Kim" in each.body for each in hook.requests(KIND))


@pytest.mark.parametrize(
    ("cause", "lasted", "alerts"),
    [("down", "59s", 0), ("down", "60s", 1), ("failing", "60s", 1), ("throttled", "75s", 0), ("throttled", "90s", 1)],
)
def test_a_blip_or_an_ordinary_rate_limit_raises_nothing(clock, helpdesk, cause, lasted, alerts):
    pause(helpdesk, cause)
    clock.advance(lasted)
    refuse_again(clock)
    look()

    assert len(open_alerts(KIND)) == alerts


def test_one_refusal_that_no_call_follows_up_raises_nothing(clock, helpdesk):
    pause(helpdesk)
    clock.advance("3m")
    look()

    assert states(KIND) == []


def test_a_blip_raises_nothing_while_a_slow_call_probes_it(clock, helpdesk, plain_version):
    line_up(pause(helpdesk, resumed_at=clock.now(), next_call_at=clock.now().replace(minute=2)), plain_version, 3)
    clock.advance("90s")
    look()

    assert states(KIND) == []


def test_a_service_that_asks_for_a_long_wait_raises_it_without_refusing_again(clock, helpdesk):
    later = clock.now().replace(hour=9)
    pause(helpdesk, "throttled", closed_until=later)
    clock.advance("2m")
    look()

    assert states(KIND) == ["open"]


def test_a_connections_own_limit_raises_nothing(clock, helpdesk, plain_version):
    line_up(pause(helpdesk, "own_limit"), plain_version, 3)
    clock.advance("10m")
    look()

    assert states(KIND) == []


@pytest.fixture
def alerted(clock, helpdesk):
    pause(helpdesk)
    clock.advance("1m")
    refuse_again(clock)
    look()


def test_a_service_that_comes_and_goes_keeps_one_alert_which_says_how_it_is_now(alerted, clock):
    for _ in range(4):
        Gate.objects.update(paused_since=None)
        clock.advance("1m")
        look()
        assert [str(each) for each in open_alerts(KIND)] == ["Connection recovering"]
        Gate.objects.update(paused_since=clock.now(), refused_at=clock.now())
        look()
        assert [str(each) for each in open_alerts(KIND)] == ["Connection paused"]

    assert states(KIND) == ["open"]


def test_it_is_fixed_if_calls_went_again_though_the_gate_has_gone_since(alerted):
    Gate.objects.update(paused_since=None)
    look()
    Gate.objects.all().delete()
    look()

    assert states(KIND) == ["fixed"]


def test_it_is_not_called_fixed_when_the_runs_only_gave_up(alerted):
    Gate.objects.all().delete()
    look()

    assert states(KIND) == ["lapsed"]


def test_a_paused_connection_can_be_deleted_which_closes_its_alert(alerted, api):
    assert api.delete("/api/v1/connections/helpdesk/").status_code == 204
    look()

    assert states(KIND) == ["unwatched"]


def test_an_alert_counts_end_users_and_does_not_name_them(clock, helpdesk):
    user = EndUser.objects.create(organization=helpdesk.organization, key="kim@example.com")
    pause(helpdesk, "throttled", owner={"end_user": user})
    clock.advance("2m")
    refuse_again(clock)
    look()

    assert "paused calls for 1 end user through" in open_alerts(KIND)[0].summary


def test_the_runs_of_300_schedules_that_give_up_over_minutes_make_two_messages(plain_version, tick_at, clock, hook):
    many_enabled(plain_version, 300, "0 9 * * *")
    tick_at("09:00")
    runs = list(Run.objects.values_list("pk", flat=True))
    gave_up = {"status": "failed", "outcome": "error", "error_code": "server_error", "runnable_at": None}
    for minute in range(6):
        Run.objects.filter(pk__in=runs[minute * 50 :][:50]).update(**gave_up, finished_at=clock.now())
        watch()
        clock.advance("1m")

    assert hook.heard("run_failed") == [("raised", 50), ("raised", 250)]
