"""What stays may name what has gone. Its pages say so, and each of their links leads somewhere."""

import re

import pytest

from audit.models import LastRemoved
from schedules import tick
from schedules.models import Occurrence, TriggerEvent
from schedules.on_request import events
from tests.support.ticking import make_enabled
from tests.support.triggers import send, settle
from tests.support.workflows import approve_all, work
from workflows import standing
from workflows.models import Approval, Delivery, Run
from workflows.writes import approvals, deliveries

PLAIN = "steps: [{id: a, set: {n: 1}}]"
KEYED = """
steps:
  - id: send
    for_each: "['a', 'b']"
    key: "{{ item }}"
    deliver: {connection: mail, to: "{{ item }}@example.com", subject: Hi, body: Hello}
"""
RECORD = re.compile(
    r'href="(/admin/(?:workflows/(?:run|delivery|approval)|schedules/trigger/[^/]+/events)/[\w-]{36}/[^"]*)"'
)


@pytest.fixture
def read(admin_as):
    """A page's text, once each of its links to a record has been followed."""
    client = admin_as("admin")

    def get(path):
        page = client.get(f"/admin/{path}")
        assert page.status_code == 200
        for link in set(RECORD.findall(page.text)):
            linked = client.get(link)
            assert linked.status_code < 400 and "In another organization" not in linked.text, link
        return page.text

    return get


def page_of(event):
    return f"schedules/trigger/{event.trigger_id}/events/{event.pk}/"


def test_a_run_and_an_event_that_followed_a_removed_run(clock, publish, start, make_trigger, swept_after, read):
    first = publish(PLAIN, "import")
    trigger = make_trigger(after_workflow=first.workflow, after_outcomes=["ok"])
    start(first)
    work()
    clock.advance("5d")
    settle()

    swept_after("28d")

    assert "whose record has been removed" in read(f"workflows/run/{Run.objects.get().pk}/change/")
    assert "A run ended. Its record has been removed." in read(page_of(trigger.events.get()))


def test_an_event_that_stays_for_its_value(clock, make_trigger, swept_after, read):
    trigger = make_trigger(once_per="{{ event.body.id }}")
    event = send(trigger, {"id": 7})
    settle()

    swept_after("40d")

    for path in (page_of(event), f"schedules/trigger/{trigger.pk}/change/"):
        assert "record has been removed" in read(path)


def test_a_repeat_and_a_replay_of_a_removed_event(clock, actor, api, make_trigger, swept_after, read):
    trigger = make_trigger()
    first = send(trigger, {"id": 7}, webhook_id="one")
    settle()
    clock.advance("5d")
    repeat = send(trigger, {"id": 7}, webhook_id="one")
    settle()
    replay = events.replay(actor, first)
    settle()

    swept_after("28d")

    assert set(TriggerEvent.objects.all()) == {repeat, replay}
    for event in (repeat, replay):
        assert "record has been removed" in read(page_of(event))
    assert "has been removed" in api.get(f"/api/v1/triggers/ticket/events/{repeat.pk}/").json()["sentence"]
    assert "has been removed" in api.get(f"/api/v1/triggers/ticket/events/{first.pk}/").json()["detail"]


def test_a_time_that_was_skipped_for_a_run_since_removed(clock, publish, swept_after, read):
    schedule = make_enabled(publish(PLAIN), "0 9 * * *", overlap="skip")
    clock.set("09:00")
    tick.run()
    clock.advance("1d")
    tick.run()
    work()
    Run.objects.update(finished_at=Run.objects.get().created_at)  # As if it had ended just before the horizon.
    Occurrence.objects.update(reviewed=True)

    swept_after("30d")

    assert not Run.objects.exists()
    assert "earlier run&#x27;s record has been removed" in read(f"schedules/schedule/{schedule.pk}/change/")


def test_deliveries_that_a_removed_run_sent_or_left_out(clock, actor, publish, start, mail, swept_after, read):
    version = publish(KEYED.replace("    key:", "    approval: {expires_after: 60d}\n    key:"))
    first, waiting = start(version), start(version)
    work()
    approvals.approve(actor, first.approvals.get(), leave_out=[1])
    work()
    swept_after("40d")
    later = start(version)
    work()

    assert read(f"workflows/approval/{waiting.approvals.get().pk}/change/").count("record has been removed") == 2
    assert "record has been removed" in read(f"workflows/run/{later.pk}/change/")
    assert read(f"workflows/run/{later.pk}/step/?step=send").count("record has been removed") == 2


def test_an_old_link_says_that_the_record_has_been_removed(
    clock, actor, api, admin_as, publish, start, mail, swept_after
):
    run = start(publish(KEYED))
    work()
    approve_all(actor)
    rows = {"run": run, "approval": Approval.objects.get(), "delivery": Delivery.objects.first()}

    swept_after("40d")

    client = admin_as("admin")
    for (name, row), plural in zip(rows.items(), ["runs", "approvals", "deliveries"], strict=True):
        for answer in (client.get(f"/admin/workflows/{name}/{row.pk}/change/"), api.get(f"/api/v1/{plural}/{row.pk}/")):
            assert (answer.status_code, "has been removed" in answer.text) == (404, True), name


def test_a_run_that_stays_still_says_who_settled_its_delivery(clock, actor, publish, start, mail, swept_after):
    start(publish(KEYED + "  - {id: later, wait: {for: 50d}}"))
    work()
    approve_all(actor)
    delivery = Delivery.objects.first()
    Delivery.objects.filter(pk=delivery.pk).update(status="unknown", deadline=None, doubted_since=clock.now())
    delivery = deliveries.resolve(actor, delivery, deliveries.Resolution.ARRIVED)
    before = standing.of_delivery(delivery)
    publish(PLAIN, "another")  # The newest event of a chain is never removed.

    swept_after("40d")

    assert standing.of_delivery(delivery) == before and before.label == "Said to have arrived"
    clock.advance("11d")
    work()
    swept_after("40d")
    assert not (Run.objects.exists() or LastRemoved.objects.exists())
