"""A parallel loop's threads have connections of their own, so these tests commit."""

import threading
import time
from datetime import timedelta

import pytest

from ledger import reconciliation
from ledger.models import Entry
from tests.support.http import Reply
from tests.support.provider import Say, make_model
from tests.support.workflows import output, state, work, work_through_retries
from workflows.engine import holding
from workflows.models import Approval, Connection, Place
from workflows.workers import retries
from workflows.writes import approvals

pytestmark = pytest.mark.usefixtures("transactional_db")

READ = "{id: read, http: {connection: helpdesk, path: /item, query: {n: '{{ item }}'}}}"
NUMBERS = "output: \"{{ steps.each.items | map(attribute='read.json') | list }}\""


def loop(count, at_once, *steps, more=""):
    each = f"id: each, for_each: 'range({count}) | list', max_concurrent: {at_once}, {more}"
    return f"steps: [{{{each} steps: [{', '.join(steps)}]}}]\n"


class Crowd:
    """Answers with the item's number, once so many requests have been under way together."""

    def __init__(self, gathers):
        self.gathers, self.now, self.most, self._changed = gathers, 0, 0, threading.Condition()

    def __call__(self, request):
        with self._changed:
            self.now += 1
            self.most = max(self.most, self.now)
            self._changed.notify_all()
            self._changed.wait_for(lambda: self.most >= self.gathers, 30)
        time.sleep(0.02)
        with self._changed:
            self.now -= 1
        return Reply(json=int(request.query["n"]))


def test_so_many_items_work_at_once_and_results_keep_their_order(helpdesk, http_server, publish, start):
    http_server.on("/item", crowd := Crowd(4))
    run = start(publish(loop(12, 4, READ) + NUMBERS))
    work()
    assert (output(run), crowd.most, run.attempt) == (list(range(12)), 4, 1)


def test_nested_loops_share_the_threads_of_their_run(helpdesk, http_server, publish, start, monkeypatch):
    monkeypatch.setattr(holding, "MOST_THREADS", 5)
    http_server.on("/item", crowd := Crowd(5))
    inner = f"{{id: inner, for_each: 'range(4) | list', max_concurrent: 4, steps: [{READ}]}}"
    run = start(publish(loop(4, 4, inner, more="as: outer,")))
    work()
    assert (state(run), crowd.most, len(http_server.requests)) == (("completed", "ok"), 5, 16)


def test_a_connections_cap_holds_within_one_run(helpdesk, http_server, publish, start, clock):
    Connection.objects.update(max_concurrent_calls=2)
    http_server.on("/item", crowd := Crowd(2))
    run = start(publish(loop(8, 5, READ) + NUMBERS))
    while state(run)[0] in ("queued", "waiting"):
        clock.advance("1s")
        work()
    assert (output(run), crowd.most, Place.objects.count()) == (list(range(8)), 2, 0)


@pytest.mark.parametrize(("at_once", "hours"), [(1, 6), (2, 1)])
def test_a_waiting_item_gives_up_its_place_unless_they_run_in_order(at_once, hours, publish, start, clock):
    began, run = clock.now(), start(publish(loop(6, at_once, "{id: pause, wait: {for: 1h}}")))
    work_through_retries(clock)
    assert (state(run), (clock.now() - began).total_seconds()) == (("completed", "ok"), hours * 3600)


def test_when_a_turn_fails_calls_under_way_are_recorded_and_no_more_begin(helpdesk, http_server, publish, start, actor):
    crowd = Crowd(3)

    def answer(request):
        reply = crowd(request)
        if reply.json == 1:
            return Reply(400)
        time.sleep(1)
        return reply

    http_server.on("/item", answer)
    run = start(publish(loop(9, 3, READ) + NUMBERS))
    work()
    assert state(run) == ("failed", "error")
    assert run.error.startswith('Step "each": Item 2 of 9 (1): Step "read": ')
    assert run.checkpoints.filter(name__endswith="/read", status="done").count() == len(http_server.requests) - 1

    http_server.on("/item", Crowd(1))
    retries.retry(actor, run)
    work()
    assert (output(run), len(http_server.requests)) == (list(range(9)), 10)


def test_each_turn_goes_on_when_its_own_approval_is_given(mail, smtp_server, publish, start, actor, clock):
    send = "{id: send, deliver: {connection: mail, to: 'n{{ item }}@example.com', subject: Hi, body: Hi}}"
    run = start(publish(loop(5, 2, send, "{id: pause, wait: {for: 1h}}")))
    work()
    assert (state(run), Approval.objects.filter(status="pending").count()) == (("waiting", "approval"), 5)

    approvals.approve(actor, Approval.objects.get(step="each/item-4/send"))
    work()
    assert (state(run), smtp_server.recipients) == (("waiting", "approval"), ["n3@example.com"])

    approvals.decide_many(actor, Approval.objects.filter(status="pending"), approved=True)
    work_through_retries(clock)
    assert (state(run), len(set(smtp_server.recipients)), len(smtp_server.messages)) == (("completed", "ok"), 5, 5)


def test_a_resumed_run_does_not_take_one_threads_reservation_for_abandoned(
    organization, provider, publish, start, clock
):
    make_model(organization, provider)
    provider.script(lambda request: time.sleep(0.2) or Say("Hello."))
    run = start(publish(loop(8, 4, "{id: pause, wait: {for: 1h}}", "{id: ask, model: {model: default, prompt: Hi}}")))
    work_through_retries(clock)
    assert state(run) == ("completed", "ok")
    assert (list(Entry.objects.values_list("kind", flat=True)), list(reconciliation.faults())) == (["settled"] * 8, [])


def test_items_do_not_pile_up_behind_a_paused_connection(helpdesk, http_server, publish, start, clock, monkeypatch):
    http_server.on("/item", Reply(503))
    run = start(publish(loop(40, 4, READ) + NUMBERS + "\nlimits: {retry_for: 1h}"))
    work()
    assert (state(run), run.checkpoints.filter(kind="http").count() <= 8) == (("waiting", "retry"), True)
    http_server.on("/item", Crowd(1))
    monkeypatch.setattr(holding.Claim, "rest", lambda claim, seconds: clock.advance(timedelta(seconds=seconds)))
    work_through_retries(clock)
    assert output(run) == list(range(40))
