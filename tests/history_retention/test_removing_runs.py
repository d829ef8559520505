from datetime import timedelta

import pytest
from django.core.exceptions import ValidationError
from django.db import connection
from django.test.utils import CaptureQueriesContext

from ledger import reconciliation
from schedules import tick
from schedules.admin import outcomes
from schedules.history_retention import sweep
from schedules.models import Occurrence, Schedule
from schedules.on_request import backfills
from schedules.reporting import admissions, explain
from schedules.watch import missing_runs
from synapse.accounts.models import Organization, Tenant
from tests.support.alerts import states, watch
from tests.support.provider import make_model
from tests.support.ticking import finish, make_enabled, turn_off
from tests.support.workflows import approve_all, state, work
from workflows import standing
from workflows.content import store
from workflows.models import Approval, Blob, Checkpoint, Delivery, Hold, Run, RunPayload
from workflows.runs import removal

PLAIN = "steps: [{id: a, set: {n: 1}}]"
MAIL = "deliver: {connection: mail, to: a@example.com, subject: Hi, body: \"{{ 'x' * 5000 }}\"}"


def test_nothing_goes_by_default(clock, publish, start):
    start(publish(PLAIN))
    work()
    clock.advance("3000d")

    assert not sweep.remove_old()
    assert Run.objects.count() == 1


def test_an_old_run_goes_with_all_that_it_stored(
    clock, organization, actor, publish, start, mail, provider, swept_after
):
    make_model(organization, provider)
    version = publish(f"steps: [{{id: ask, model: {{model: default, prompt: Hi}}}}, {{id: send, {MAIL}}}]")
    start(version)
    work()
    assert approve_all(actor) == 1

    swept_after("30d")
    assert Run.objects.count() == 1
    swept_after("1d")
    store.remove_unheld()

    for model in (Run, RunPayload, Checkpoint, Approval, Delivery, Hold, Blob):
        assert not model.objects.exists(), model
    assert list(reconciliation.faults()) == []


def test_a_keyed_message_is_not_sent_again(clock, actor, api, admin_as, publish, start, mail, smtp_server, swept_after):
    version = publish(f"steps: [{{id: send, key: invoice-7, {MAIL}}}]")
    start(version)
    work()
    approve_all(actor)
    swept_after("40d")
    assert not Run.objects.exists()

    again = start(version)
    work()

    assert (state(again), standing.of_run(again).label) == (("completed", "ok"), "Already sent")
    assert len(smtp_server.messages) == 1
    assert Delivery.objects.values_list("to", "subject").get() == ("", "")
    assert api.get("/api/v1/deliveries/").json()["results"] == []
    assert api.get(f"/api/v1/runs/{again.pk}/trace/").status_code == 200
    page = admin_as("admin").get(f"/admin/workflows/run/{again.pk}/change/")
    assert "Already sent" in page.text and "See what was sent earlier" not in page.text


def test_an_item_that_is_offered_again_is_not_sent_again(clock, publish, start, mail, smtp_server, swept_after):
    mail.writes_need_approval = False
    mail.save()
    version = publish(
        f"""
        steps:
          - {{id: new, unseen: {{items: "[1]", key: "{{{{ item }}}}"}}}}
          - {{id: send, for_each: steps.new.items, {MAIL}}}
          - {{id: fail, check: {{that: "false", message: No}}}}
        """
    )
    start(version)
    work()
    swept_after("40d")
    swept_after("1d")
    assert not Run.objects.exists()

    start(version)
    work()

    assert len(smtp_server.messages) == 1


def test_runs_that_wait_or_have_an_unknown_delivery_stay(clock, actor, publish, start, mail, swept_after):
    waiting = start(publish("steps: [{id: a, wait: {for: 90d}}]", "slow"))
    doubted = start(publish(f"steps: [{{id: send, {MAIL}}}]"))
    work()
    approve_all(actor)
    Delivery.objects.update(status="unknown")

    swept_after("40d")

    assert set(Run.objects.all()) == {waiting, doubted}


def test_a_family_larger_than_a_batch_goes(
    clock, organization, other_organization, publish, start, swept_after, monkeypatch
):
    monkeypatch.setattr(removal, "BATCH", 3)
    Tenant.objects.bulk_create(Tenant(organization=organization, key=f"t{number}") for number in range(7))
    version = publish("fan_out: {}\n" + PLAIN)
    start(version), start(version)
    work()
    assert Run.objects.filter(status="completed").count() == 16
    clock.advance("35d")
    recent = start(version)
    work()

    swept_after("1d")

    assert set(Run.objects.values_list("root_id", flat=True)) == {recent.pk}
    assert Run.objects.count() == 8


@pytest.mark.parametrize("longer", [timedelta(days=90), None])
def test_a_longer_retention_stops_a_sweep_between_families(clock, organization, publish, start, monkeypatch, longer):
    monkeypatch.setattr(removal, "BATCH", 3)
    Tenant.objects.bulk_create(Tenant(organization=organization, key=f"t{number}") for number in range(7))
    version = publish("fan_out: {}\n" + PLAIN)
    _, second = start(version), start(version)
    work()
    clock.advance("35d")
    Organization.objects.update(history_retention=timedelta(days=30))
    while Run.objects.count() == 16:
        assert sweep.remove_old()

    Organization.objects.update(history_retention=longer)
    while sweep.remove_old():
        pass

    assert list(Run.objects.values_list("root_id", flat=True)) == [second.pk] * 8


def test_each_family_is_asked_once_whether_it_has_something_open(
    clock, organization, publish, start, swept_after, monkeypatch
):
    monkeypatch.setattr(removal, "BATCH", 2)
    Tenant.objects.bulk_create(Tenant(organization=organization, key=f"t{number}") for number in range(5))
    version = publish("fan_out: {}\n" + PLAIN)
    start(version), start(version)
    work()

    with CaptureQueriesContext(connection) as queries:
        swept_after("40d")

    assert not Run.objects.exists()
    assert sum("workflows_endnotice" in each["sql"] for each in queries) == 2


def test_a_run_that_stays_keeps_its_content_though_it_has_items_on_offer(clock, publish, swept_after):
    offering = """{id: new, unseen: {items: "[1]", key: "{{ item }}"}}"""
    schedule = make_enabled(
        publish(f"steps: [{offering}, {{id: fail, check: {{that: 'false', message: No}}}}]"), "0 9 * * *"
    )
    clock.set("09:00")
    tick.run()
    work()

    swept_after("40d")

    assert Run.objects.values_list("schedule_id", "status", "purged").get() == (schedule.pk, "failed", False)


@pytest.fixture
def daily(clock, publish, swept_after):
    """A schedule that has run at 09:00 on each of 34 days."""
    schedule = make_enabled(
        publish(PLAIN), "0 9 * * *", reserve_tokens=5, daily_tokens=50, alerts={"expected_over": "35d"}
    )
    clock.set("09:00")
    for _ in range(34):
        tick.run()
        work()
        clock.advance("1d")
    clock.advance(-timedelta(hours=23))
    tick.run()
    swept_after("1m")
    schedule.refresh_from_db()
    return schedule


def test_a_schedule_says_what_was_removed_and_runs_none_of_it_again(clock, organization, actor, daily):
    today = clock.now().replace(hour=9, minute=0)
    removed, kept = today - timedelta(days=31), today - timedelta(days=30)

    assert Occurrence.objects.count() == Run.objects.count() == 31
    assert explain.at(daily, kept).outcome == "enqueued"
    assert explain.at(daily, removed) == explain.Explanation(
        "removed", "The record has been removed. History from before Thu 7 Jan 2027 at 00:00 UTC is no longer kept."
    )
    with pytest.raises(ValidationError, match="may have run already"):
        backfills.request(actor, daily, start=removed, end=today)
    assert backfills.request(actor, daily, start=kept, end=today).count == 0
    assert list(missing_runs._shortfalls(list(missing_runs._spans([daily], clock.now())))) == []
    # The event that enabled it has gone too.
    assert explain.at(daily, today + timedelta(days=1)).outcome == "upcoming"
    assert admissions.by_schedule(organization, today.date(), today.date()) == {str(daily.pk): (1, 5, 0)}


def test_a_schedules_page_does_not_say_that_nothing_ran_on_a_removed_day(clock, daily, swept_after):
    swept_after("25d")
    Organization.objects.update(history_retention=timedelta(days=26))
    while sweep.remove_old():
        pass

    days = [day.summary for day in outcomes.strip(daily, clock.now())]

    assert days[:4] == ["no longer kept", "1 completed", "1 completed", "nothing ran"]


def test_a_run_stays_until_the_alert_about_it_has_ended(clock, enabled, tick_at, swept_after):
    schedule = enabled()
    for when, outcome in [("09:00", "error"), ("10:00", "error")]:
        tick_at(when)
        finish(schedule, outcome)
    watch()
    Schedule.objects.update(enabled=False, failed_run_id=None)
    Occurrence.objects.update(reviewed=True)

    swept_after("32d")
    assert Run.objects.count() == 1
    clock.advance("4d")
    watch()
    swept_after("1d")

    assert (states("run_failed"), Run.objects.count()) == (["lapsed"], 0)


def test_a_schedule_still_says_who_disabled_it(clock, enabled, swept_after):
    schedule = enabled()
    clock.advance("1m")
    turn_off(schedule, reason="Over budget")
    enabled()

    swept_after("40d")

    assert explain.at(schedule, clock.now().replace(minute=0)).sentence.endswith("Over budget.")


@pytest.mark.parametrize(("typed", "status"), [("30d", 200), (None, 200), ("6d", 400), ("30", 400)])
def test_the_setting(api, typed, status):
    answer = api.patch("/api/v1/organization/", {"history_retention": typed}, format="json")

    assert answer.status_code == status
    assert status == 400 or answer.json()["history_retention"] == typed


def test_the_admin_says_what_will_go_before_it_saves(organization, admin_as):
    form = {"name": "Acme", "timezone": "UTC", "payload_retention": "90d", "content_retention": "400d"}
    url = f"/admin/accounts/organization/{organization.pk}/change/"

    page = admin_as("admin").post(url, form | {"history_retention": "30d"})

    organization.refresh_from_db()
    assert "older than 30d are removed for good" in page.text and organization.history_retention is None
