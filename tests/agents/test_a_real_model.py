"""Opt-in: SYNAPSE_TEST_MODEL_URL is the /v1 address of an OpenAI-compatible server on loopback."""

import os

import pytest

from tests.support.agents import agent, takes
from tests.support.http import Reply
from tests.support.workflows import output, work

URL = os.environ.get("SYNAPSE_TEST_MODEL_URL")


@pytest.mark.skipif(not URL, reason="SYNAPSE_TEST_MODEL_URL is not set")
def test_a_real_model_completes_a_tool_loop(post, register, helpdesk, http_server, publish, start):
    name = os.environ.get("SYNAPSE_TEST_MODEL_NAME", "smol")
    post("connections/", {"key": "ai", "kind": "model", "config": {"provider": "openai", "url": URL}})
    prices = {"input_usd_per_million": "1", "output_usd_per_million": "1"}
    post("models/", {"key": "default", "connection": "ai", "name": name, **prices})
    about = {"description": "Get the weather for a city", "read_only": True}
    register("get_weather", "http", "helpdesk", {"path": "/weather"}, takes(city="string"), **about)
    http_server.on("/weather", Reply(body="It is sunny in Paris."))
    asking = {"prompt": "Call get_weather for Paris.", "temperature": 0, "max_tokens": 60, "allow_cut_off": True}

    run = start(publish(agent("get_weather", asking=asking, limits={"max_turns": 3})))
    work()

    turns = run.checkpoints.filter(kind="model")
    assert "sunny" in output(run).lower()
    assert http_server.requests[0].query == {"city": "Paris"}
    assert not any(turn.details["estimated"] for turn in turns)
