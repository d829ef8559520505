import pytest

from synapse.outbound import Endpoint, OutboundError
from tests.support.http import Reply, hang
from tests.support.mcp import McpServer
from workflows.connectors import mcp

TOKEN = "planted-token"


@pytest.fixture(scope="module")
def server():
    with McpServer() as server:
        server.token = TOKEN
        yield server


def call(server, name, secret=TOKEN, timeout_seconds=20, **arguments):
    endpoint = Endpoint("mcp", {"url": server.url}, secret)
    return mcp.call_tool(endpoint, name=name, arguments=arguments, timeout_seconds=timeout_seconds)


def failure(*args, **kwargs):
    with pytest.raises(OutboundError) as caught:
        call(*args, **kwargs)
    return caught.value.code, caught.value.transient, caught.value.maybe_accepted


def test_tools_are_listed_and_called(server):
    tools = {tool["name"]: tool for tool in mcp.list_tools(Endpoint("mcp", {"url": server.url}, TOKEN))}

    assert (tools["add"]["description"], tools["add"]["input_schema"]["required"]) == ("Add two numbers.", ["a", "b"])
    assert call(server, "add", a=1, b=2) == {"text": "3", "data": {"result": 3}}


def test_an_echoed_token_is_hidden_in_results_and_errors(server):
    assert call(server, "whoami") == {"text": "Bearer [redacted]", "data": {"result": "Bearer [redacted]"}}
    with pytest.raises(OutboundError, match=r"no access for Bearer \[redacted\]"):
        call(server, "fail")


def test_a_failure_says_whether_the_tool_may_have_run(server):
    assert failure(server, "add", secret="wrong-token") == ("unauthorized", False, False)
    assert failure(server, "fill", size=1_000_001) == ("response_too_large", False, True)
    assert failure(server, "fill", size=6_000_000) == ("response_too_large", False, True)
    assert failure(server, "wait", seconds=30, timeout_seconds=1) == ("timeout", True, True)


@pytest.mark.parametrize(
    ("reply", "expected"),
    [(Reply(500), ("server_error", True)), (Reply(body="Hello"), ("bad_response", False)), (hang, ("timeout", True))],
)
def test_a_server_that_fails_before_the_call_ran_no_tool(http_server, reply, expected):
    http_server.on("*", reply)

    assert failure(http_server, "add", timeout_seconds=1 if reply is hang else 20) == (*expected, False)
