import pytest
from django.db import connection as database
from django.test.utils import CaptureQueriesContext

from schedules import lifecycle
from schedules.calendars import calendars
from schedules.models import Calendar, Preflight, PreflightFault, Schedule
from schedules.preflight import looks
from schedules.reporting import preflights
from synapse.accounts.models import Organization
from synapse.alerts.models import Alert
from tests.support.alerts import Hook, states
from tests.support.preflight import KIND, faults_at, found
from tests.support.ticking import many_enabled
from workflows.connections import connections
from workflows.models import Probe

pytestmark = pytest.mark.usefixtures("crm")


def test_nothing_is_tried_before_the_window_or_without_the_setting(nightly, service, clock):
    nightly(alerts={})
    nightly(alerts={"preflight": "2h"})
    assert faults_at(clock, "23:59") == [] and service.tried == []
    faults_at(clock, "2027-01-05 01:00")
    assert service.tried == ["first-token"]


def test_a_revoked_credential_raises_an_alert_that_ends_when_the_service_takes_it_again(nightly, service, clock, hook):
    schedule = nightly()
    service.valid.clear()

    assert faults_at(clock, "15:00") == [
        "The connection “crm” is refused at sign-in (unauthorized). Enter a valid secret on the connection's page. "
        "This affects the schedule “Nightly”, due 2027-01-05 03:00 UTC."
    ]
    assert hook.heard(KIND) == [("raised", 1)] and found(schedule)["Connection “crm”"] == "failed"
    service.valid.add("first-token")
    assert faults_at(clock, "15:14") and len(service.tried) == 1
    assert faults_at(clock, "15:15") == []
    assert states(KIND) == ["fixed"] and hook.heard(KIND) == [("raised", 1), ("resolved", 1)]
    assert found(schedule)["Connection “crm”"] == "passed" and not PreflightFault.objects.exists()


def test_one_revoked_after_the_first_try_is_found_within_the_hour(nightly, service, clock):
    nightly()
    assert faults_at(clock, "15:00") == []
    service.valid.clear()
    assert faults_at(clock, "15:59") == [] and len(service.tried) == 1
    assert len(faults_at(clock, "16:00")) == 1


def test_a_new_secret_is_tried_at_once_and_another_wrong_one_keeps_the_same_alert(nightly, service, clock, actor, crm):
    nightly()
    service.valid = {"third-token"}
    faults_at(clock, "15:00")
    connections.save(actor, crm, secret="second-token")
    assert len(faults_at(clock, "1m")) == 1
    connections.save(actor, crm, secret="third-token")
    assert faults_at(clock, "1m") == []
    assert service.tried == ["first-token", "second-token", "third-token"] and states(KIND) == ["fixed"]


def test_a_fault_is_followed_past_the_planned_time_and_then_tries_stop_until_the_next_window(nightly, service, clock):
    nightly()
    service.valid.clear()
    faults_at(clock, "15:00")
    assert len(faults_at(clock, "2027-01-05 08:00")) == 1
    service.valid.add("first-token")
    assert faults_at(clock, "09:00") == [] and states(KIND) == ["fixed"]
    faults_at(clock, "14:59")
    assert len(service.tried) == 3


def test_a_blip_raises_nothing_and_an_outage_of_ten_minutes_does(nightly, service, clock):
    schedule = nightly()
    service.down = True
    assert faults_at(clock, "15:00") == faults_at(clock, "15:05") == []
    assert found(schedule)["Connection “crm”"] == "waiting"
    service.down = False
    faults_at(clock, "15:10")
    service.down = True
    assert faults_at(clock, "16:10") == faults_at(clock, "16:15") == [] and states(KIND) == []
    assert "is not answering (server_error)" in faults_at(clock, "16:20")[0]


def test_a_blip_does_not_pass_for_the_mending_of_a_refusal(nightly, service, clock):
    nightly()
    service.valid.clear()
    faults_at(clock, "15:00")
    service.down = True
    faults_at(clock, "15:15")
    assert states(KIND) == ["open"]


def test_a_schedule_enabled_or_given_the_setting_inside_the_window_is_tried_in_the_next_pass(
    nightly, service, clock, actor
):
    off, plain = nightly(enabled=False), nightly(alerts={})
    service.valid.clear()
    assert faults_at(clock, "22:00") == []
    lifecycle.enable(actor, off, revision=off.revision)
    assert len(faults_at(clock, "22:00")) == 1
    lifecycle.edit(actor, plain, {"alerts": {"preflight": "6h"}})
    assert faults_at(clock, "22:00")[0].endswith("and 1 other schedule.")


@pytest.mark.parametrize(
    "stop",
    [lifecycle.disable, lifecycle.delete, lambda actor, schedule: lifecycle.edit(actor, schedule, {"alerts": {}})],
)
def test_switching_it_off_is_not_called_a_fix(nightly, service, clock, actor, stop):
    schedule = nightly()
    service.valid.clear()
    faults_at(clock, "15:00")
    stop(actor, schedule)
    faults_at(clock, "1m")
    assert states(KIND) == ["unwatched"] and not Preflight.objects.exists()


def test_days_off_are_not_tried_for_until_they_become_working_days(nightly, service, clock, actor):
    calendar = Calendar(organization=actor.organization, key="rest", weekend=[1])
    calendars.save(actor, calendar)
    nightly(calendar=calendar)
    assert faults_at(clock, "16:00") == service.tried == []
    calendar.weekend = [6]
    calendars.save(actor, calendar)
    faults_at(clock, "16:01")
    assert service.tried == ["first-token"]


def test_a_frozen_organization_calls_nobody_and_keeps_its_alert(nightly, service, clock):
    schedule = nightly()
    service.valid.clear()
    faults_at(clock, "15:00")
    Organization.objects.update(frozen=True)
    assert len(faults_at(clock, "18:00")) == 1 and len(service.tried) == 1
    schedule.organization.refresh_from_db()
    assert "frozen" in preflights.of(schedule, quoting=False).sentence
    Organization.objects.update(frozen=False)
    faults_at(clock, "5m")
    assert len(service.tried) == 2


def test_300_schedules_cost_one_try_one_alert_and_few_queries(nightly, service, clock, monkeypatch):
    monkeypatch.setattr(looks, "SECONDS", 60)
    many_enabled(nightly().version, 299, "0 3 * * *", alerts={"preflight": "12h"})
    rest = Schedule.objects.values_list("pk", flat=True)
    Preflight.objects.bulk_create([Preflight(pk=pk, due_at=clock.now()) for pk in rest], ignore_conflicts=True)
    service.valid.clear()
    clock.set("15:00")

    with CaptureQueriesContext(database) as queries:
        looks.advance()

    assert len(queries) < 70 and len(service.tried) == 1
    (summary,) = faults_at(clock, "15:00")
    assert summary.endswith("and 299 other schedules.")


def test_an_idle_pass_reads_no_schedule(nightly, clock):
    nightly()
    faults_at(clock, "12:00")
    with CaptureQueriesContext(database) as queries:
        looks.advance()
    assert [each["sql"] for each in queries if "schedules_schedule" in each["sql"]] == []


def test_each_choice_of_channels_is_told_and_a_muted_schedule_silences_no_other(
    nightly, service, clock, hook, organization, http_server
):
    finance = Hook(organization, http_server, "finance", is_default=False)
    for own in ({"mute": [KIND]}, {}, {}, {"channels": ["finance"]}):
        nightly(alerts={"preflight": "12h", **own})
    service.valid.clear()
    assert len(faults_at(clock, "15:00")) == 3
    assert hook.heard(KIND) == finance.heard(KIND) == [("raised", 1)]


def test_the_secret_is_stored_nowhere_and_the_servers_words_are_not_in_the_alert(nightly, service, clock):
    nightly()
    service.valid.clear()
    faults_at(clock, "15:00")
    assert "Revoked by Ada: [redacted]" in Probe.objects.get().detail
    others = str([list(model.objects.values()) for model in (Alert, Preflight, PreflightFault)])
    assert "first-token" not in others and "Ada" not in others
