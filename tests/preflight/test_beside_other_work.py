"""Slow services, several watchdogs, and a watchdog in a process of its own."""

import threading

import pytest
from django.db import connection as database

from schedules import lifecycle
from schedules.models import Schedule
from schedules.preflight import looks, records
from synapse.alerts import watchdog
from tests.support import races
from tests.support.alerts import Hook, open_alerts, states
from tests.support.http import hang
from tests.support.preflight import KIND, READS, faults_at, found, submit_the_form
from tests.support.processes import wait_until
from workflows.models import Probe, Run
from workflows.preflight import prober, trying

WATCHDOG_ON_A_GIVEN_CLOCK = """
import sys, django
from datetime import datetime
from pathlib import Path
from synapse import clock

clock.now = lambda: datetime.fromisoformat(Path(sys.argv[1]).read_text())
django.setup()
from django.core.management import call_command
call_command("watchdog", "--every", "1s", "--json")
"""


def test_a_credential_revoked_at_noon_raises_its_alert_that_afternoon(
    processes, clock, crm, service, publish, admin_as, actor, other_http_server, tmp_path
):
    def move_to(when):
        (tmp_path / "next").write_text(clock.set(when).isoformat())
        (tmp_path / "next").replace(tmp_path / "now")

    hook = Hook(actor.organization, other_http_server)
    publish(READS)
    schedule = submit_the_form(admin_as("operator"), cron="0 3 * * *")
    lifecycle.enable(actor, schedule, revision=schedule.revision)
    move_to("12:00")
    service.valid.clear()
    first = processes.python("-c", WATCHDOG_ON_A_GIVEN_CLOCK, tmp_path / "now")
    first.wait_for_output('"failed": []')
    assert service.tried == []

    move_to("15:00")
    wait_until(lambda: hook.heard(KIND))

    assert "“crm” is refused at sign-in" in hook.requests(KIND)[0].json["alerts"][0]["summary"]
    assert not Run.objects.exists() and service.tried == ["first-token"]
    first.terminate()
    assert first.finish() == 0
    service.valid.add("first-token")
    move_to("17:00")
    processes.python("-c", WATCHDOG_ON_A_GIVEN_CLOCK, tmp_path / "now")
    wait_until(lambda: len(hook.heard(KIND)) == 2)
    assert hook.heard(KIND) == [("raised", 1), ("resolved", 1)] and states(KIND) == ["fixed"]


def test_a_hanging_service_holds_no_transaction_and_delays_no_other_check_or_connection(
    transactional_db, nightly, crm, service, connect, other_http_server, clock, hook
):
    other_http_server.on("*", hang)
    connect("slow", "http", {"url": other_http_server.url})
    nightly(READS.replace("crm", "slow"), "slow"), nightly()
    clock.set("15:00")
    thread = threading.Thread(target=lambda: (watchdog.run(), database.close()))
    thread.start()
    try:
        other_http_server.wait_for()
        wait_until(Probe.objects.filter(connection=crm, verdict="works").exists)
        assert hook.heard("clock_silent") == [("raised", 1)]
        with database.cursor() as cursor:
            others = "datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid()"
            assert not cursor.execute(f"SELECT FROM pg_stat_activity WHERE {others} AND state LIKE 'idle in%'").rowcount
        watchdog.run()  # A second watchdog leaves the try to the first.
        assert len(other_http_server.requests) == 1
    finally:
        other_http_server.release()
        thread.join()


def test_a_test_that_ignores_its_time_limit_is_given_up(nightly, crm, clock, monkeypatch):
    ended = threading.Event()
    monkeypatch.setattr(trying, "TIMEOUT_SECONDS", -0.9)
    monkeypatch.setattr(trying, "run", lambda *_, **__: ended.wait(60))
    schedule = nightly()
    faults_at(clock, "15:00")
    ended.set()
    assert Probe.objects.get().code == "timeout" and found(schedule)["Connection “crm”"] == "waiting"


def test_a_try_that_a_dead_watchdog_had_claimed_is_made_by_another(nightly, crm, service, clock):
    nightly()
    service.valid.clear()
    clock.set("15:00")
    looks._look_at_due()
    assert prober._claim(crm.pk)
    assert faults_at(clock, "15:01") == [] and len(faults_at(clock, "15:02")) == 1


@pytest.mark.parametrize(("locked", "tries"), [(True, 1), (False, 2)])
def test_two_watchdogs_make_one_try(transactional_db, nightly, crm, service, clock, monkeypatch, locked, tries):
    nightly()
    clock.set("15:00")
    looks._look_at_due()
    if not locked:
        races.unlock(monkeypatch)
    races.overtaken(monkeypatch, prober.try_due, at=(Probe, "save"), by=prober.try_due).result()
    assert len(service.tried) == tries


def test_an_edit_during_a_look_is_not_lost(transactional_db, nightly, crm, service, clock, actor, monkeypatch):
    schedule = nightly(alerts={"preflight": "1h"})
    service.valid.clear()
    clock.set("15:00")

    def widen():
        lifecycle.edit(actor, Schedule.objects.get(pk=schedule.pk), {"alerts": {"preflight": "12h"}})

    races.overtaken(monkeypatch, looks.advance, at=(records, "save"), by=widen).result()

    faults_at(clock, "15:00")
    assert len(open_alerts(KIND)) == 1
