"""The `http` step: call an API. It is a read or a write by its method."""

import re
from typing import Any
from uuid import uuid4

from synapse.outbound import Endpoint
from workflows import templating
from workflows.connections.http import client as http
from workflows.connections.http.kind import Http
from workflows.definition import Step, fields
from workflows.definition.document import LIST_OUTPUT, READ_METHODS
from workflows.definition.kinds import Found
from workflows.engine.execution import Context, Execution
from workflows.models import Checkpoint, Connection
from workflows.steps.base import ReadStep, WriteStep
from workflows.steps.paging import Pages, Request
from workflows.steps.previews import Preview, as_json
from workflows.writes import calls
from workflows.writes.writes import Made, Write

DEFAULT_MAX_PAGES = 20


class HttpStep(ReadStep, WriteStep):
    schema = fields.mapping(
        "Call an HTTP API. Gives status, json and text; with paginate, items and count.",
        ("connection",),
        connection=fields.key("an HTTP connection"),
        **fields.HTTP_REQUEST,
        paginate=fields.mapping(
            "How to read every page.",
            ("items", "next"),
            items=fields.text("An expression for one page's items, such as page.json.tickets."),
            next=fields.text("An expression for the next page's address or query, such as page.json.next_url."),
            max_pages=fields.count(1, 1000, "The step fails if there are more pages than this."),
        ),
    )
    plain_fields = ("method",)
    expression_fields = ("paginate.items", "paginate.next")
    expression_names = ("page",)
    outputs = ("status", "json", "text")
    output_may_come_from_model = False
    connection_kind = Http
    sends_key = True

    def normalize(self, body: dict[str, Any]) -> dict[str, Any]:
        return {**body, "method": str(body.get("method", "GET")).upper()}

    def output_fields(self, step: Step) -> tuple[str, ...]:
        return LIST_OUTPUT if "paginate" in step.body else self.outputs

    def faults(self, step: Step) -> Found:
        body = step.body
        if re.match(r"\s*(https?:)?//", str(body.get("path")), re.IGNORECASE):
            yield ("path",), "The address comes from the connection. Give only what follows it, such as /tickets."
        if "paginate" in body and body["method"] in ("POST", "PUT", "PATCH", "DELETE"):
            yield ("paginate",), f"A {body['method']} is a write, which is sent once. Only a GET can paginate."
        if "body" in body and not step.writes:
            yield ("body",), f"A {body['method']} sends no body. Use “query”, or add “method: POST”."

    def writes(self, step: Step) -> bool:
        return step.body["method"] not in READ_METHODS

    def write_in_footprint(self, step: Step) -> str:
        return f"sends a {step.body['method']}"

    def write_in_review(self, step: Step, inputs: dict[str, Any]) -> str:
        return f"sends a {step.body['method']} request to {step.body.get('path', '/')}"

    def recipient_fields(self, step: Step, connection: Connection) -> tuple[str, ...]:
        return ()  # A request goes to the connection's own address.

    def run(self, execution: Execution, step: Step, checkpoint: Checkpoint, context: Context) -> Any:
        connection, request = calls.connection_for(execution, step.body["connection"]), request_from(step.body, context)
        if "paginate" not in step.body:
            return _read(execution, connection, request, checkpoint)
        checkpoint.input = {"connection": connection.key, **request}
        paginate = step.body["paginate"]
        if "item" in context:  # It may be large, and is the same for every page.
            context = context | {"item": templating.Constant.of(uuid4().hex, context["item"])}
        pages = Pages(execution, connection, paginate, context)
        return pages.read(request, checkpoint, paginate.get("max_pages", DEFAULT_MAX_PAGES))

    def plan(self, step: Step, connection: Connection, context: Context) -> list[tuple[str, dict[str, Any]]]:
        return [(connection.key, request_from(step.body, context))]

    def send(self, endpoint: Endpoint, write: Write, timeout_seconds: float) -> Any:
        return http.call(endpoint, **write.content, timeout_seconds=timeout_seconds, idempotency_key=write.key)

    def output(self, made: list[Made]) -> Any:
        """There is no reply to a rehearsed write, or to one that a person said had arrived."""
        return made[0].result or {"status": None, "json": None, "text": None}

    def preview(self, content: dict[str, Any], connection_kind: str) -> Preview:
        return Preview("HTTP request", f"{content['method']} {content['path']}", data=shown_parts(content))


def request_from(body: dict[str, Any], context: Context) -> Request:
    """The request that a step's body or a tool's settings describe, with its templates rendered."""
    parts = {"query": body.get("query", {}), "headers": body.get("headers", {}), "body": body.get("body")}
    path = templating.render(body.get("path", ""), context, escape="url_path")
    return {"method": body["method"], "path": path, **templating.render(parts, context)}


def _read(execution: Execution, connection: Connection, request: Request, checkpoint: Checkpoint) -> dict[str, Any]:
    """Make one request that changes nothing, and note it in the trace."""
    checkpoint.input = {"connection": connection.key, **request}
    with calls.through(execution, connection) as endpoint:
        return http.call(endpoint, **request, timeout_seconds=calls.read_timeout(execution))


def shown_parts(request: Request) -> list[tuple[str, str]]:
    """For a preview, a request's query, headers and body, each under its heading if it has one."""
    given = [name for name in ("query", "headers") if request[name]] + ["body"] * (request["body"] is not None)
    return [(name.capitalize(), as_json(request[name])) for name in given]
