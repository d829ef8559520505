"""A conversation that one model began goes on with another, and back again."""

import re
from dataclasses import replace
from itertools import product

import pytest

from synapse.outbound import Endpoint
from tests.support.provider import API_KEY, Say
from tests.workflows.llm.apis import APIS, HELLO, LOOKUP
from workflows.llm import history, turns
from workflows.llm.features import Features
from workflows.llm.messages import Reply, ToolResult
from workflows.models import LanguageModel

ASKING = replace(HELLO, tools=[LOOKUP])
SIGNED = "c2VhbGVkLWJ5LW1haW4="
REASONING = {  # Each API's own, as the SDK stores it.
    "anthropic": {"provider_name": "anthropic"},
    "google": {"provider_name": "google"},
    "openai": {"provider_name": "openai", "id": "rs_1"},
}


@pytest.fixture
def turn(provider):
    def take(api_name, key, conversation):
        """Ask this model, and return the conversation with its reply and the results of its calls."""
        kind, name, config, *_ = APIS[api_name]
        endpoint = Endpoint("model", {"provider": kind, "url": provider.url, **config}, API_KEY)
        request = replace(ASKING, model=key, messages=conversation)
        features, model = Features(api="responses") if api_name == "openai" else Features(), LanguageModel(name=name)
        with turns.open_exchange(endpoint, model, features, request, timeout_seconds=30) as exchange:
            exchange.prepare(request)
            reply = Reply.from_json(exchange.send()[0].to_json())
        return [*conversation, reply, *(ToolResult(call, f"found {call.arguments['id']}") for call in reply.tool_calls)]

    provider.script(
        *(Say(f"Turn {n}.", calls=[("billing-lookup", {"id": n + i}) for i in (0, 1)]) for n in (10, 20, 30))
    )
    return take


@pytest.mark.parametrize(("first", "second"), list(product(APIS, repeat=2)))
def test_each_model_gets_the_others_calls_under_ids_that_any_provider_takes(provider, turn, first, second):
    begun = turn(first, "main", ASKING.messages)
    continued = turn(second, "backup", begun)
    turn(first, "main", continued)

    _, to_backup, to_main = (request.body.decode() for request in provider.requests)
    for sent, foreign, said in [(to_backup, begun[1], "Turn 10."), (to_main, continued[4], "Turn 20.")]:
        ids = re.findall(r'"(t[0-9]{8})"', sent)
        assert len(set(ids)) == 2 and ids[:2] == ids[2:]  # Two calls, then their results.
        assert said in sent and not any(f'"{call.id}"' in sent for call in foreign.tool_calls)
    assert all(f"found {number}" in to_main for number in (10, 11, 20, 21))
    assert all(to_main.count(f'"{call.id}"') == 2 for call in begun[1].tool_calls)


@pytest.mark.parametrize("api_name", REASONING)
def test_signed_reasoning_goes_back_only_to_the_model_that_signed_it(provider, turn, api_name):
    begun = turn(api_name, "main", ASKING.messages)
    thought = {"part_kind": "thinking", "content": "Mulling.", "signature": SIGNED, **REASONING[api_name]}
    begun[1].original["parts"].insert(0, thought)

    turn(api_name, "main", turn(api_name, "backup", begun))

    _, to_backup, to_main = (request.body.decode() for request in provider.requests)
    assert SIGNED not in to_backup and "Mulling." not in to_backup
    assert SIGNED in to_main


def test_a_reply_stored_without_its_author_goes_back_whole(provider, turn):
    begun = turn("google", "main", ASKING.messages)
    del begun[1].original["metadata"]

    turn("google", "main", begun)

    assert b"c2lnbmVk" in provider.requests[1].body


def test_gemini_on_the_compatible_route_is_told_that_a_call_has_no_signature(provider, turn, monkeypatch):
    monkeypatch.setitem(history.DEFAULT_URLS, "google", provider.url)

    turn("compatible", "backup", turn("anthropic", "main", ASKING.messages))

    first, second = next(each["tool_calls"] for each in provider.requests[1].json["messages"] if "tool_calls" in each)
    assert first["extra_content"] == {"google": {"thought_signature": "skip_thought_signature_validator"}}
    assert "extra_content" not in second
