"""Long runs hold every thread of a real worker, and a short run comes."""

import time
from collections import Counter

import pytest

from synapse.accounts.actors import Actor
from tests.support.agents import agent
from tests.support.http import Reply, hang
from tests.support.processes import wait_until
from tests.support.provider import Say, make_model
from tests.support.ticking import make_version
from tests.support.workflows import state, work
from workflows.models import Approval, Run
from workflows.runs import starting
from workflows.writes import approvals

ITEMS = 30
EACH = f"for_each: '{[*range(ITEMS)]}'"
LOOPS = {
    "reads": f"steps: [{{id: loop, {EACH}, http: {{connection: helpdesk, path: '/{{{{ item }}}}'}}}}]",
    "writes": f"steps: [{{id: loop, {EACH}, http: {{connection: helpdesk, method: POST, path: '/{{{{ item }}}}'}}}}]",
}


@pytest.fixture
def start_theirs(other_organization):
    version = make_version(other_organization)
    return lambda: starting.start(Actor.system(other_organization, "test"), version)


def slowly_until(run_ended, reply):
    def answer(request):
        time.sleep(0 if run_ended else 0.5)
        return reply

    return answer


def all_completed():
    return not Run.objects.exclude(status="completed").exists()


@pytest.mark.parametrize("loop", LOOPS)
def test_a_loop_gives_way_to_a_short_run_and_then_goes_on_without_repeating_an_item(
    processes, actor, publish, start, helpdesk, http_server, loop
):
    http_server.on("*", slowly_until(ended := [], Reply(json={})))
    long = start(publish(LOOPS[loop]))
    if loop == "writes":
        work()
        approvals.decide_many(actor, list(Approval.objects.all()), approved=True)
    processes.start("worker", "--concurrency", "1")
    http_server.wait_for(1, timeout=90)

    short = start(publish("steps: [{id: one, set: {ok: true}}]", "short"))

    wait_until(lambda: state(short)[0] == "completed")
    assert len(http_server.requests) < ITEMS
    ended.append(short)
    wait_until(all_completed)
    assert Counter(request.path for request in http_server.requests) == {f"/{item}": 1 for item in range(ITEMS)}
    assert (state(long), long.crashes, Approval.objects.count()) == (("completed", "ok"), 0, loop == "writes")


def test_an_agent_gives_way_between_turns_and_pays_for_none_twice(processes, organization, provider, publish, start):
    make_model(organization, provider)
    provider.script(*[slowly_until(ended := [], Say(calls=[("recall", {})]))] * 19, Say("Done."))
    long = start(publish(agent("recall", limits={"max_turns": 20})))
    processes.start("worker", "--concurrency", "1")
    provider.wait_for(1, timeout=90)

    short = start(publish("steps: [{id: one, set: {ok: true}}]", "short"))

    wait_until(lambda: state(short)[0] == "completed")
    ended.append(short)
    wait_until(all_completed)
    assert (state(long), long.attempt, len(provider.requests)) == (("completed", "ok"), 2, 20)


def test_another_organizations_run_starts_while_every_thread_is_inside_a_slow_call(
    processes, publish, start, start_theirs, helpdesk, http_server
):
    http_server.on("*", hang)
    version = publish(LOOPS["reads"])
    for _ in range(25):
        start(version)
    processes.start("worker")
    http_server.wait_for(20, timeout=90)

    theirs = [start_theirs() for _ in range(8)]

    wait_until(lambda: all(state(run)[0] == "completed" for run in theirs), timeout=60)
    assert len(http_server.requests) == 20  # None was cut short, and the spare threads were not for their backlog.
