import json

from tests.support.alerts import open_alerts, statuses, watch


def test_a_stopped_clock_alerts_once_and_resolves_when_ticks_return(enabled, tick_at, clock, hook, api):
    enabled()
    tick_at("08:01")
    clock.set("08:05")
    assert watch().raised == 0

    for when in ("08:07", "08:08", "08:30"):
        clock.set(when)
        watch()
    [alert] = api.get("/api/v1/alerts/?status=open").json()["results"]
    assert (alert["kind"], alert["schedule"]) == ("clock_silent", None)
    assert "since 2027-01-04 08:01 UTC" in alert["summary"]

    tick_at("08:31")
    watch()
    assert statuses("clock_silent") == ["resolved"]
    assert hook.heard("clock_silent") == [("raised", 1), ("resolved", 1)]


def test_a_clock_that_never_ticked_is_missed_only_where_a_schedule_relies_on_it(
    enabled, clock, organization, other_organization
):
    enabled()
    watch()
    assert not open_alerts("clock_silent")

    clock.advance("6m")
    watch()
    assert [alert.organization for alert in open_alerts("clock_silent")] == [organization]


def test_the_command_needs_no_tick_and_no_worker(processes, clock, enabled, hook):
    clock.set("2020-01-06 08:00")  # The process is on the real clock.
    enabled()

    report = json.loads(processes.run("watchdog", "--json").printed)

    assert report == {"raised": 2, "resolved": 0, "sent": 2, "failed": []}
    assert hook.heard("clock_silent") == hook.heard("runs_missing") == [("raised", 1)]
