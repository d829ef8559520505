"""A worker dies after a step has failed, and before its run has ended."""

import pytest

from tests.support.http import Reply
from tests.support.provider import Say, make_model
from tests.support.workflows import Killed, state, work, work_through_retries
from workflows.models import Run
from workflows.workers import retries, runner

ASK = {"id": "ask", "model": {"model": "default", "prompt": "Hello"}}


@pytest.fixture
def until_the_failure(monkeypatch, clock):
    """Do this until a run is about to fail, kill its worker there, queue it again, and return the failure."""

    def go(working):
        failures = []

        def die(claim, failure):
            failures.append(failure)
            raise Killed(claim.run.pk)

        with monkeypatch.context() as patch, pytest.raises(Killed) as death:
            patch.setattr(runner, "_fail", die)
            working()
        Run.objects.filter(pk=death.value.args[0]).update(
            status="queued", lease_expires_at=None, runnable_at=clock.now()
        )
        return failures[0]

    return go


@pytest.mark.parametrize("step", [ASK, ASK | {"for_each": ["a"]}, {"id": "each", "for_each": ["a"], "steps": [ASK]}])
def test_three_attempts_stay_three_until_a_person_retries(
    organization, provider, publish, start, clock, actor, until_the_failure, step
):
    make_model(organization, provider)
    provider.script(Reply(502), Reply(502), Reply(502), Say("Hello."))
    run = start(publish({"steps": [step]}))

    failure = until_the_failure(lambda: work_through_retries(clock))
    work()

    assert (state(run), len(provider.requests)) == (("failed", "error"), 3)
    assert (run.error_code, run.error) == (failure.code, failure.message)

    retries.retry(actor, run)
    work()

    assert (state(run), len(provider.requests)) == (("completed", "ok"), 4)


@pytest.mark.parametrize("runs", [1, 5])
def test_a_wait_that_has_run_out_does_not_begin_again(
    organization, provider, publish, planned, pass_time, until_the_failure, runs
):
    make_model(organization, provider)
    provider.script(Reply(503))
    some = planned(publish({"steps": [ASK | {"retry_for": "10m"}]}), runs)

    until_the_failure(pass_time)
    pass_time("09:15")

    assert {state(run) for run in some} == {("failed", "error")}


def test_a_poll_that_has_timed_out_begins_no_new_series(
    helpdesk, http_server, publish, start, clock, until_the_failure
):
    http_server.on("/export", Reply(404))
    poll = {"until": "true", "every": "10m", "timeout": "30m"}
    run = start(
        publish({"steps": [{"id": "read", "poll": poll, "http": {"connection": "helpdesk", "path": "/export"}}]})
    )

    until_the_failure(lambda: work_through_retries(clock))
    calls = len(http_server.requests)
    work()

    assert (state(run), run.error_code, len(http_server.requests)) == (("failed", "error"), "not_ready", calls)


def test_a_run_keeps_the_outcome_of_its_failure(organization, provider, publish, start, until_the_failure):
    make_model(organization, provider)
    run = start(publish({"limits": {"max_cost_usd": "0.000001"}, "steps": [ASK]}))

    failure = until_the_failure(work)
    work()

    assert (state(run), run.error_code, run.error) == (("failed", failure.outcome), "max_cost_usd", failure.message)
