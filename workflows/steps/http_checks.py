"""What publishing refuses in an `http` step, by itself and on each kind of connection."""

import re

from synapse.outbound import OutboundError
from workflows.connections.http import read_paths
from workflows.connections.web import client as web
from workflows.definition import Step
from workflows.definition.document import READ_METHODS
from workflows.definition.kinds import Found
from workflows.models import Connection
from workflows.templating import syntax

ONLY_GET = "A “Public web” connection only reads, by GET. For anything else, add an “HTTP API” connection."
WHAT_IS_ASKED = ("path", "query", "headers", "paginate")  # The fields whose values a site gets to see.


def faults(step: Step) -> Found:
    body, method = step.body, step.body["method"]
    if body.get("read") is True and method in ("PUT", "PATCH", "DELETE"):
        yield ("read",), f"A {method} is always a write. Only a POST can say “read: true”."
    elif "paginate" in body and step.writes and method in ("POST", "PUT", "PATCH", "DELETE"):
        how = "Only a GET can paginate, or a POST that says “read: true”."
        yield ("paginate",), f"A {method} is a write, which is sent once. {how}"
    if body.get("read") is False and method in READ_METHODS:
        yield ("read",), f"A {method} is always a read. To have a person decide first, give the step “approval”."
    if "body" in body and method in READ_METHODS:
        yield ("body",), f"A {method} sends no body. Use “query”, or add “method: POST”."


def api_faults(step: Step, connection: Connection) -> Found:
    path = str(step.body.get("path", ""))
    if re.match(r"\s*(https?:)?//", path, re.IGNORECASE):
        yield ("path",), "The address comes from the connection. Give only what follows it, such as /tickets."
    elif step.body["method"] == "POST" and not step.writes:
        try:
            if not _may_be_a_read_path(path, connection):
                yield ("read",), read_paths.why_not(path)
        except OutboundError as error:
            yield ("path",), error.message


def web_faults(step: Step, connection: Connection) -> Found:
    if step.body["method"] != "GET":
        yield ("method",), ONLY_GET
    headers = step.body.get("headers")
    for name in headers if isinstance(headers, dict) else ():
        if str(name).lower() in web.SIGN_IN_HEADERS:
            yield ("headers", name), web.NO_SIGN_IN
    if fault := _address_fault(str(step.body.get("path", "")).strip(), connection):
        yield ("path",) if "path" in step.body else (), fault


def needs_allowed_hosts(connection: Connection) -> str:
    return (
        "A model may have had a say in this address, query or headers, and could send what it has read to any site. "
        f"An admin must first list the allowed hosts of the connection “{connection.key}”."
    )


def _may_be_a_read_path(path: str, connection: Connection) -> bool:
    if "{%" in path or "{#" in path:  # Only a run can tell what it becomes.
        return bool(connection.config.get("read_paths"))
    for tag in reversed(list(syntax.tags(path))):
        path = f"{path[: tag.start]}{read_paths.NOT_YET_KNOWN}{path[tag.end :]}"
    return read_paths.cover(connection.config, path, is_template=True)


def _address_fault(path: str, connection: Connection) -> str:
    if not path:
        return "Give the whole address as “path”, such as https://example.com/feed.xml."
    if syntax.is_one_expression(path) or path.startswith("{%"):
        return ""
    if path.startswith("{{"):
        return (
            "A value within an address is escaped, so it cannot start one. Write one expression: {{ site ~ '/feed' }}."
        )
    fixed, is_template, _ = path.partition("{")
    if is_template and re.fullmatch(r"https?://[^/?#]*", fixed, re.IGNORECASE):
        return ""  # Only a run can tell the host.
    try:
        web.check_host(connection.config, web.locate(fixed, {}))
    except OutboundError as error:
        return error.message
    return ""
