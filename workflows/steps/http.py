from functools import partial
from typing import Any

from synapse.outbound import Endpoint
from workflows import calls, templating, writes
from workflows.connectors import http
from workflows.definition import Step
from workflows.execution import Context, Execution
from workflows.interruptions import StepFailed
from workflows.models import Checkpoint, Connection

DEFAULT_MAX_PAGES = 20

Request = dict[str, Any]


def request_from(body: dict[str, Any], context: Context) -> Request:
    parts = {"query": body.get("query", {}), "headers": body.get("headers", {}), "body": body.get("body")}
    path = templating.render(body.get("path", ""), context, escape="url_path")
    return {"method": body["method"], "path": path, **templating.render(parts, context)}


def run(execution: Execution, step: Step, entry: Checkpoint, context: Context) -> Any:
    connection, request = calls.connection_for(execution, step.body["connection"]), request_from(step.body, context)
    if "paginate" not in step.body:
        return read(execution, connection, request, entry)
    entry.input = {"connection": connection.key, **request}
    return _read_pages(execution, connection, request, entry, step.body["paginate"], context)


def read(execution: Execution, connection: Connection, request: Request, entry: Checkpoint) -> dict[str, Any]:
    entry.input = {"connection": connection.key, **request}
    with calls.through(execution, connection) as endpoint:
        return http.call(endpoint, **request, timeout_seconds=calls.read_timeout(execution))


def _read_pages(
    execution: Execution,
    connection: Connection,
    request: Request,
    entry: Checkpoint,
    paginate: dict[str, Any],
    context: Context,
) -> dict[str, Any]:
    def read_page(request: Request, page_entry: Checkpoint) -> dict[str, Any]:
        with_page = {**context, "page": {"next_url": None, **read(execution, connection, request, page_entry)}}
        found = templating.evaluate(paginate["items"], with_page)
        if not isinstance(found, list):
            raise StepFailed("paginate.items must give a list.", code="invalid")
        # Many APIs leave the field out of their last page.
        expression = paginate["next"].strip()
        expression = expression[2:-2] if expression.startswith("{{") else expression
        following = templating.evaluate(f"({expression}) | default(none)", with_page)
        return {"items": found, "next": following}

    items: list[Any] = []
    max_pages = paginate.get("max_pages", DEFAULT_MAX_PAGES)
    for number in range(1, max_pages + 1):
        page = execution.checkpoint(f"{entry.name}/page-{number}", "http", partial(read_page, request))
        items += page["items"]
        if not page["next"]:
            return {"items": items, "count": len(items)}
        request = _following(request, page["next"])
    raise StepFailed(f"There are more pages than max_pages ({max_pages}). Raise it, or ask for less.", code="max_pages")


def _following(request: Request, following: Any) -> Request:
    """`next` gives the next page's address, or the query parameters to change, such as {"cursor": …}."""
    if isinstance(following, dict):
        return {**request, "query": {**request["query"], **following}}
    if not isinstance(following, str):
        raise StepFailed("paginate.next must give an address, query parameters or nothing.", code="invalid")
    return {**request, "path": following, "query": {}}


def plan(step: Step, connection: Connection, context: Context) -> list[tuple[str, Request]]:
    return [(connection.key, request_from(step.body, context))]


def send(endpoint: Endpoint, write: writes.Write, timeout_seconds: float) -> Any:
    return http.call(endpoint, **write.content, timeout_seconds=timeout_seconds, idempotency_key=write.key)


def output(made: list[writes.Made]) -> Any:
    """There is no reply to a rehearsed write, or to one that a person said had arrived."""
    return made[0].result or {"status": None, "json": None, "text": None}
