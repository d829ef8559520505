"""An HTTP request as a tool."""

from typing import Any

from synapse.outbound import Endpoint, OutboundError
from workflows.connections.http import client as http
from workflows.definition.document import READ_METHODS
from workflows.engine.execution import Context
from workflows.steps.http import request_from
from workflows.templating import escapes
from workflows.tools.tool_checks import arguments_in


def prepare(tool: dict[str, Any], arguments: dict[str, Any], context: Context) -> dict[str, Any]:
    """With neither a query nor a body of its own, the tool sends as one the arguments that it has not placed."""
    config = tool["config"]
    _check_path(config.get("path", ""), arguments)
    left_out = dict.fromkeys(tool["input_schema"].get("properties", ()))
    request = request_from(config, context | {"arguments": left_out | arguments})
    if "query" not in config and "body" not in config:
        placed = arguments_in(config)
        rest = {name: value for name, value in arguments.items() if name not in placed}
        request["query" if config["method"] in (*READ_METHODS, "DELETE") else "body"] = rest
    return {"request": request}


def call(endpoint: Endpoint, prepared: dict[str, Any], timeout_seconds: float, key: str | None) -> Any:
    reply = http.call(endpoint, **prepared["request"], timeout_seconds=timeout_seconds, idempotency_key=key)
    if "not_text" in reply:
        return {"not_text": reply["not_text"]}
    return reply["json"] if reply["json"] is not None else reply["text"]


def _check_path(path: str, arguments: dict[str, Any]) -> None:
    """Rendering would refuse these too, but as a fault of the template, which a model is not asked to put right."""
    for name in sorted(arguments_in(path.partition("?")[0]) & set(arguments)):
        try:
            if isinstance(arguments[name], str):
                escapes.path_whole(escapes.path_value(arguments[name]))
        except ValueError as error:
            raise OutboundError(f"The argument {name} is wrong: {error}.", code="invalid_path") from None
