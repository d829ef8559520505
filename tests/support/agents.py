"""Tools, and workflows of one agent step.

register("lookup", "http", "helpdesk", {"path": "/tickets/{{ arguments.id }}"}, takes(id="integer"), read_only=True)
run = start(publish(agent("lookup", "recall", limits={"max_turns": 3})))
told(provider)        # the results of tool calls, as the model's last request held them
"""

import json
from contextlib import suppress

import pytest
from django.db import connection


def takes(**types):
    return {
        "type": "object",
        "properties": {name: {"type": each} for name, each in types.items()},
        "required": [*types],
    }


def agent(*tools, step=None, asking=None, **document):
    body = {"model": "default", "prompt": "Go.", "tools": list(tools), "max_tokens": 100, **(asking or {})}
    return {"steps": [{"id": "work", "agent": body, **(step or {})}], "output": "{{ steps.work.text }}", **document}


def told(provider):
    return [_parsed(each["content"]) for each in provider.requests[-1].json["messages"] if each["role"] == "tool"]


def _parsed(text):
    with suppress(ValueError):
        return json.loads(text)
    return text


@pytest.fixture
def post(api):
    """POST under /api/v1/, which must succeed, and return the answer."""

    def send(route, body=None, **options):
        answer = api.post(f"/api/v1/{route}", body or {}, **options)
        assert answer.status_code < 300, answer.text
        return answer.json()

    return send


@pytest.fixture
def register(post):
    def make(key, kind, connection, config, input_schema=None, **more):
        given = {"key": key, "kind": kind, "connection": connection, "config": config, **more}
        return post("tools/", given | {"input_schema": input_schema or {}})

    return make


@pytest.fixture
def crm(connect, mcp_server):
    return connect("crm", "mcp", {"url": mcp_server.url, "auth": "bearer"})


def everything_stored():
    """Each table's rows, as text."""
    with connection.cursor() as cursor:
        return {
            table: str(cursor.execute(f'SELECT whole::text FROM "{table}" whole').fetchall())
            for table in connection.introspection.table_names()
        }
