from dataclasses import replace

import pytest
from django.core.exceptions import ValidationError

from ledger.models import Entry
from synapse.outbound import OutboundError
from tests.support.http import Reply
from tests.support.provider import Say, make_model
from tests.support.workflows import output, state, work
from tests.workflows.llm.apis import APIS, HELLO
from workflows.models import Checkpoint


def at(body, path):
    for name in path.split("."):
        body = body.get(name) if body else None
    return body


@pytest.mark.parametrize(
    ("api_name", "name", "path", "sent"),
    [
        ("compatible", "our-own", "reasoning_effort", ["none", "low", "medium", "high"]),
        ("azure", "our-deployment", "reasoning_effort", ["none", "low", "medium", "high"]),
        ("openai", "gpt-5.4", "reasoning.effort", ["none", "low", "medium", "high"]),
        ("openai", "o3", "reasoning.effort", ["low", "low", "medium", "high"]),
        ("anthropic", "claude-sonnet-4-6", "output_config.effort", [None, "low", "medium", "high"]),
        ("anthropic", "claude-haiku-4-5", "thinking.budget_tokens", [None, 1024, 2000, 3000]),
        ("google", "gemini-2.5-flash", "generationConfig.thinkingConfig.thinking_budget", [128, 1000, 2000, 3000]),
        (
            *("google", "gemini-3-flash-preview", "generationConfig.thinkingConfig.thinking_level"),
            ["MINIMAL", "LOW", "MEDIUM", "HIGH"],
        ),
    ],
)
def test_each_level_is_sent_in_the_providers_words_and_within_max_tokens(provider, ask, api_name, name, path, sent):
    for level in ("off", "low", "medium", "high", None):
        ask(replace(HELLO, max_tokens=4000, reasoning=level), name=name)

    bodies = [request.json for request in provider.requests]
    assert [at(body, path) for body in bodies] == [*sent, None]
    assert {body.get("generationConfig", body)[APIS[api_name][-1]] for body in bodies} == {4000}


@pytest.mark.parametrize("api_name", ["anthropic"])
def test_max_tokens_that_leaves_no_room_to_think_is_refused_before_sending(provider, ask):
    with pytest.raises(OutboundError, match="at least 1,024 tokens"):
        ask(replace(HELLO, max_tokens=1024, reasoning="low"), name="claude-haiku-4-5")

    assert provider.requests == []


@pytest.mark.parametrize("kind", ["model", "agent"])
def test_a_step_can_turn_reasoning_off_in_plain_yaml(kind, model, provider, publish, start):
    run = start(publish(f"steps: [{{id: ask, {kind}: {{model: default, prompt: Hi, reasoning: off}}}}]"))
    work()

    assert (state(run), provider.requests[0].json["reasoning_effort"]) == (("completed", "ok"), "none")


def test_an_unknown_level_is_not_published(asking):
    with pytest.raises(ValidationError, match="medium"):
        asking(reasoning="lots")


def test_a_server_that_refuses_it_is_asked_without_and_the_trace_says_so(asking, provider):
    refusal = Reply(400, {"error": {"message": "Unrecognized request argument supplied: reasoning_effort"}})
    provider.script(refusal, Say("Fine."))
    run = asking(reasoning="high")
    work()

    assert output(run)["text"] == "Fine."
    assert [request.json.get("reasoning_effort") for request in provider.requests] == ["high", None]
    assert Checkpoint.objects.get().input["reasoning"].startswith("Ignored")
    assert Entry.objects.filter(kind="settled").count() == 1


def test_the_trace_says_when_a_model_is_known_not_to_reason(organization, provider, publish, start):
    make_model(organization, provider, provider="google", name="gemini-2.0-flash")
    start(publish("steps: [{id: ask, model: {model: default, prompt: Hi, reasoning: high}}]"))
    work()

    assert Checkpoint.objects.get().input["reasoning"].startswith("Ignored")
