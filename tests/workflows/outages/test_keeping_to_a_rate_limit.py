from datetime import timedelta
from itertools import pairwise

import pytest

from synapse import clock as product_clock
from synapse.accounts.models import Tenant
from synapse.outbound import OutboundError
from tests.support.http import Reply
from tests.support.limiters import Bucket, FixedWindow, SlidingWindow
from tests.support.workflows import approve_all, state, work
from workflows.connections import connections
from workflows.models import Connection, Gate, Run
from workflows.outages import gates, passing
from workflows.outages.passing import Caller, Verdict
from workflows.outages.routes import Route
from workflows.workers import retries

DONE = ("completed", "ok")
READ = "steps: [{id: read, http: {connection: helpdesk, path: /tickets}}]\n"
POSTS = """
inputs: {type: object, properties: {ids: {type: array}}}
steps:
  - {id: post, for_each: inputs.ids, http: {connection: helpdesk, method: POST, path: /notes, body: "{{ item }}"}}
"""
LIMITERS = {
    "fixed window": lambda: FixedWindow(60, per=60),
    "short window": lambda: FixedWindow(50, per=10),
    "sliding window": lambda: SlidingWindow(60, per=60),
    "bucket": lambda: Bucket(60, per=60),
    "no burst at all": lambda: Bucket(60, per=60, holds=1),
}


@pytest.mark.parametrize("kind", LIMITERS)
def test_calls_find_the_pace_that_a_service_accepts(kind, helpdesk, clock):
    limited, route = LIMITERS[kind](), Route(helpdesk)
    service = limited.before(Reply())
    while len(limited.accepted) < 300:
        turns = [passing.take(gate.pk, Caller()) for gate in gates.on(route)]
        if turns and turns[0].verdict == Verdict.WAIT:
            clock.set(turns[0].gate.next_call_at)
            continue
        clock.advance(sum((turn.rest for turn in turns), timedelta(milliseconds=20)))
        reply, passed = service(None), [turn.gate for turn in turns]
        if reply.status == 200:
            gates.note_answer(passed)
        else:
            throttled = {"transient": True, "turned_away": "credential", "retry_after": reply.headers["Retry-After"]}
            gates.note_failure(route, OutboundError("Too many.", code="rate_limited", **throttled), passed=passed)
    took = limited.accepted[-1] - limited.accepted[0]
    assert took <= 1.3 * limited.least_seconds(300)
    assert len(limited.refused) < 30


@pytest.mark.parametrize("by_hand", [False, True])
def test_a_loop_of_posts_is_sent_whole(by_hand, helpdesk, http_server, publish, planned, start, pass_time):
    Connection.objects.update(writes_need_approval=False)
    limited = FixedWindow(10, per=10)
    http_server.on("/notes", limited.before(Reply()))
    inputs = {"ids": list(range(50))}
    run = start(publish(POSTS), inputs=inputs) if by_hand else planned(publish(POSTS), inputs=inputs)[0]
    pass_time()
    assert (state(run), len(limited.accepted)) == (DONE, 50)
    assert len(limited.refused) <= 6


def test_a_run_by_hand_does_not_wait_for_each_post_in_turn_to_fail(
    helpdesk, http_server, publish, start, pass_time, clock
):
    Connection.objects.update(writes_need_approval=False)
    http_server.on("/notes", Reply(429))
    began, run = clock.now(), start(publish(POSTS), inputs={"ids": list(range(20))})
    pass_time()
    assert state(run) == ("failed", "error")
    assert (run.finished_at - began).total_seconds() < 30


def test_max_calls_per_minute_spreads_the_calls_of_all_runs(helpdesk, http_server, publish, start, pass_time):
    Connection.objects.update(max_calls_per_minute=6)
    times = []
    http_server.on("/tickets", lambda request: times.append(product_clock.now()) or Reply())
    version = publish(READ)
    some = [start(version) for _ in range(12)]
    work()
    assert {state(run) for run in some[1:]} == {("waiting", "connection")}
    pass_time()
    assert {state(run) for run in some} == {DONE}
    assert all(10 <= (later - earlier).total_seconds() < 10.5 for earlier, later in pairwise(times))
    assert max(run.attempt for run in some) <= 3  # A run is woken when its turn comes, and not again and again.


@pytest.mark.parametrize("refusal", [Reply(401), Reply(429, headers={"Retry-After": 600}), Reply(503), Reply(500)])
def test_one_tenants_credential_delays_no_other(refusal, organization, actor, helpdesk, http_server, publish, start):
    helpdesk.scope, helpdesk.config = "tenant", helpdesk.config | {"auth": "bearer"}
    helpdesk.save()
    http_server.on("/tickets", lambda request: refusal if "token-of-0" in request.headers["Authorization"] else Reply())
    version, some = publish(READ + "limits: {retry_for: 1h}\nscope: tenant"), []
    for number in range(4):
        tenant = Tenant.objects.create(organization=organization, key=f"t{number}", name=f"Tenant {number}")
        connections.set_credential(actor, helpdesk, tenant, f"token-of-{number}")
        some.append(start(version, tenant=tenant))
    work()
    assert [state(run) == DONE for run in some] == [False, True, True, True]
    assert {gate.credential.tenant.key for gate in Gate.objects.all()} <= {"t0"}
    assert Run.objects.filter(attempt=1).count() == 4


def test_a_retry_holds_the_other_posts_back_again(helpdesk, http_server, publish, start, pass_time, actor):
    Connection.objects.update(writes_need_approval=False)
    http_server.on("/notes", Reply(429))
    run = start(publish(POSTS), inputs={"ids": list(range(5))})
    pass_time()
    before = len(http_server.requests)

    retries.retry(actor, run)
    work()

    assert (state(run), len(http_server.requests) - before) == (("waiting", "retry"), 1)


@pytest.mark.parametrize("limit", ["max_calls_per_minute", "max_concurrent_calls"])
def test_an_approval_outlasts_a_change_of_pace(limit, helpdesk, http_server, publish, start, actor):
    http_server.on("/notes", Reply())
    connections.save(actor, helpdesk)  # Which fills in the settings that the fixture leaves out.
    run = start(publish(POSTS), inputs={"ids": [1]})
    work()

    setattr(helpdesk, limit, 60)
    assert not connections.preview(helpdesk).voids_approvals
    connections.save(actor, helpdesk)
    approve_all(actor)

    assert (state(run), run.approvals.count()) == (DONE, 1)
