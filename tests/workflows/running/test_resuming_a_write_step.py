"""A step that waits between its sends goes on from its deliveries' rows, but only while what allowed them holds."""

from datetime import timedelta

import pytest

from synapse import clock as product_clock
from tests.support.workflows import approve_all, output, state, work
from workflows.engine.interruptions import Suspend
from workflows.models import Approval, Checkpoint, Connection, Delivery, Run
from workflows.writes import calls, resuming

POSTS = """
steps:
  - id: post
    for_each: inputs.numbers
    key: "{{ item }}"
    http: {connection: helpdesk, method: POST, path: /notes, body: {number: "{{ item }}"}}
output: "{{ steps.post.count }}"
"""
NUMBERS = [5, 3, 9, 1, 7]


@pytest.fixture
def allow(monkeypatch, clock):
    """Let so many calls through, after which the connection is busy for a minute."""
    admitted, left = calls.admitted, []

    def limited(*arguments, **options):
        if not left:
            raise Suspend(Run.Wait.CONNECTION, until=product_clock.now() + timedelta(minutes=1))
        left.pop()
        return admitted(*arguments, **options)

    def allow(count):
        left[:] = range(count)
        clock.advance("1m")
        work()

    monkeypatch.setattr(calls, "admitted", limited)
    monkeypatch.setattr(resuming, "PAGE", 2)
    return allow


@pytest.fixture
def run(publish, start, helpdesk, allow):
    return start(publish(POSTS), inputs={"numbers": NUMBERS})


@pytest.fixture
def sent(http_server):
    return lambda: [request.json["number"] for request in http_server.requests]


def test_each_is_sent_once_and_in_order_under_one_approval(run, allow, actor, sent):
    work()
    approve_all(actor)
    for count in (1, 3, 1):
        assert state(run) == ("waiting", "connection")
        allow(count)

    assert (output(run), sent(), Approval.objects.count()) == (5, NUMBERS, 1)
    assert set(run.checkpoints.get().details) == {"approval", "deliveries"}


def test_an_edit_of_the_connection_between_two_sends_asks_again_for_the_rest(run, allow, actor, sent):
    work()
    approve_all(actor)
    allow(2)
    Connection.objects.update(revision=2)
    allow(5)

    asked = Approval.objects.get(status="pending")
    assert (sent(), [each["content"]["body"]["number"] for each in asked.content]) == (NUMBERS[:2], NUMBERS[2:])
    approve_all(actor)
    assert (output(run), sent(), asked.deliveries.count()) == (5, NUMBERS, 3)


def test_a_waiver_that_is_taken_back_between_two_sends_is_obeyed(run, allow, sent):
    Connection.objects.update(writes_need_approval=False)
    allow(2)
    Connection.objects.update(writes_need_approval=True)
    allow(5)

    assert (state(run), sent()) == (("waiting", "approval"), NUMBERS[:2])


def test_the_rows_of_a_plan_that_a_crash_lost_are_not_sent(run, allow, sent):
    Connection.objects.update(writes_need_approval=False)
    allow(0)
    Checkpoint.objects.all().delete()
    run.payload.inputs = {"numbers": [3, 4]}  # As if its templates gave something else the second time.
    run.payload.save()
    for count in (0, 1, 5):
        allow(count)

    assert (output(run), sent()) == (2, [3, 4])


def test_a_delivery_that_is_not_due_holds_up_no_other_and_sets_the_next_turn(run, allow, sent, clock):
    Connection.objects.update(writes_need_approval=False)
    allow(0)
    soon, later = clock.now() + timedelta(minutes=10), clock.now() + timedelta(minutes=20)
    Delivery.objects.filter(position=0).update(not_before=later)
    Delivery.objects.filter(position=2).update(not_before=soon)
    allow(5)
    assert (sent(), state(run), run.runnable_at) == ([3, 1, 7], ("waiting", "retry"), soon)

    clock.set(soon)
    allow(5)
    assert (sent(), state(run), run.runnable_at) == ([3, 1, 7, 9], ("waiting", "retry"), later)

    clock.set(later)
    allow(5)
    assert (sent(), output(run)) == ([3, 1, 7, 9, 5], 5)
