from dataclasses import replace

import pytest

from ledger import reconciliation
from ledger.models import Entry
from tests.support.http import Reply
from tests.support.provider import Say
from tests.support.workflows import Killed, output, state, work, work_through_retries
from tests.workflows.llm.apis import HELLO, every_api
from workflows.engine import claims
from workflows.llm import corrections
from workflows.models import Checkpoint, Run
from workflows.workers import retries, runner

MOOD = {"type": "object", "properties": {"mood": {"enum": ["good", "bad"]}}, "required": ["mood"]}
WRONG = Say('{"mood": "meh"}', input_tokens=40, output_tokens=3)
RIGHT = Say('{"mood": "good"}', input_tokens=60, output_tokens=4)


def lengths(provider):
    return [len(request.json["messages"]) for request in provider.requests]


def test_the_second_request_has_the_answer_its_faults_and_a_reservation_of_its_own(asking, provider):
    provider.script(WRONG, RIGHT)
    run = asking(output_schema=MOOD)
    work()

    assert output(run) == {"text": RIGHT.text, "data": {"mood": "good"}}
    *_, answer, faults = provider.requests[1].json["messages"]
    assert (answer["role"], answer["content"], faults["role"]) == ("assistant", WRONG.text, "user")
    assert "mood: 'meh' is not one of" in faults["content"]
    reserved = Entry.objects.order_by("pk").values_list("reserved_nano_usd", flat=True)
    assert list(reserved) == [len(sent.body) * 1000 + 100 * 2000 for sent in provider.requests]
    checkpoint = Checkpoint.objects.get()
    assert (checkpoint.name, checkpoint.input["prompt"]) == ("ask", "How is it?")
    assert [checkpoint.details[name] for name in ("input_tokens", "output_tokens", "cost_usd")] == [100, 7, "0.000114"]
    assert list(reconciliation.faults()) == []


@every_api
def test_every_api_takes_the_second_request(provider, ask):
    first = Checkpoint(details={"refused_answer": "Quite good!", "first_answer": {"faults": "it is not JSON"}})
    ask(corrections.request_after(replace(HELLO, output_schema=MOOD), first))

    sent = provider.requests[0].body
    assert sent.index(b"Quite good!") < sent.index(b"it is not JSON")


def test_there_is_no_third_request_until_a_person_retries_from_the_start(asking, provider, actor):
    provider.script(WRONG, WRONG, RIGHT)
    run = asking(output_schema=MOOD)
    work()
    assert (state(run), run.error_code, lengths(provider)) == (("failed", "error"), "output_schema", [2, 4])

    retries.retry(actor, run)
    work()

    assert (output(run)["data"], lengths(provider)) == ({"mood": "good"}, [2, 4, 2])


@pytest.mark.parametrize("kind", ["model", "agent"])
def test_a_worker_killed_between_the_two_does_not_repeat_the_first(kind, model, provider, publish, start, monkeypatch):
    def die(*arguments):
        raise Killed

    provider.script(WRONG, RIGHT)
    step = {"id": "ask", kind: {"model": "default", "prompt": "How is it?", "output_schema": MOOD}}
    run = start(publish({"steps": [step], "output": "{{ steps.ask.data }}"}))
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(corrections, "request_after", die)
        runner.execute(claims.claim(1)[0])
    Run.objects.update(status="queued", lease_expires_at=None, runnable_at=run.created_at)
    work()

    assert (output(run), lengths(provider)) == ({"mood": "good"}, [2, 4])


def test_an_outage_between_the_two_does_not_repeat_the_first(asking, provider, clock):
    provider.script(WRONG, Reply(503), RIGHT)
    run = asking(output_schema=MOOD)
    work_through_retries(clock)

    assert (output(run)["data"], lengths(provider)) == ({"mood": "good"}, [2, 4, 4])


def test_the_second_request_is_not_made_past_the_runs_ceiling(asking, provider):
    provider.script(Say("Quite good! " * 200), RIGHT)
    run = asking(output_schema=MOOD, limits={"max_cost_usd": "0.002"})
    work()

    assert (state(run), run.error_code, len(provider.requests)) == (("failed", "error"), "max_cost_usd", 1)
