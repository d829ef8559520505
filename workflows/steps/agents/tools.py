"""Calling a tool: its arguments are checked and bound, and a write goes the way of every write."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

from synapse.outbound import Endpoint, OutboundError
from workflows import templating
from workflows.content import packing
from workflows.definition import Step, inputs, schema_drafts, schemas
from workflows.definition.wording import dotted
from workflows.engine.execution import Context, Execution
from workflows.engine.interruptions import StepFailed
from workflows.llm.messages import ToolDefinition
from workflows.models import Checkpoint, Connection, Tool
from workflows.models.packed import Reader
from workflows.steps.agents import documents, memory
from workflows.writes import approvals, calls, keys, provenance, writes

BUILT_IN: dict[str, tuple[ToolDefinition, Callable[..., Any]]] = {
    "remember": (memory.REMEMBER, memory.remember),
    "recall": (memory.RECALL, memory.recall),
    "search_documents": (documents.SEARCH, documents.search),
}
# What an agent is told of a write that was sent so long ago that retention has removed its reply.
REPLY_REMOVED = {"status": "done", "reply_removed": True}


class BadArguments(StepFailed):
    def __init__(self, message: str) -> None:
        super().__init__(message, code="invalid_arguments")


def offered(execution: Execution, key: str) -> ToolDefinition:
    """The tool as a model sees it."""
    if key in BUILT_IN:
        return BUILT_IN[key][0]
    tool = execution.version.tools[key]
    return ToolDefinition(key, tool["description"], schema_drafts.for_a_model(_arguments_schema(execution, key)))


def _arguments_schema(execution: Execution, key: str) -> dict[str, Any]:
    """What a caller may give a tool: its arguments, without the bound ones."""
    if key in BUILT_IN:
        return BUILT_IN[key][0].input_schema
    tool = execution.version.tools[key]
    declared = tool["input_schema"]
    if tool["kind"] == Tool.Kind.WORKFLOW and not inputs.is_closed(declared):
        # A workflow that does not list its inputs takes any, as it does when it is started by itself.
        named = {} if declared else _kind(tool).inputs_read(execution, tool)
        declared = {"additionalProperties": True, "properties": named, **declared}
    schema = {"type": "object", "additionalProperties": False, **declared}
    schema["properties"] = {
        name: part for name, part in schema.get("properties", {}).items() if name not in tool["bound"]
    }
    schema["required"] = [name for name in schema.get("required", []) if name not in tool["bound"]]
    return schema


def _kind(tool: dict[str, Any]) -> Any:
    return import_module(f"workflows.steps.agents.kinds.{tool['kind']}")


def call(
    execution: Execution, step: Step, checkpoint: Checkpoint, key: str, given: dict[str, Any], context: Context
) -> Any:
    is_waiting = checkpoint.status == Checkpoint.Status.WAITING
    resumed = Reader(execution.run.organization_id).whole(checkpoint.input) if is_waiting else None
    checkpoint.input = resumed or {"tool": key, "arguments": given}
    note_call(execution, checkpoint, key)
    if not resumed:
        _check(execution, key, given)
    if key in BUILT_IN:
        return execution.stand_ins.call(execution, step, checkpoint, partial(BUILT_IN[key][1], execution, **given))
    tool = execution.version.tools[key]
    kind = _kind(tool)
    if not resumed:  # A resumed call is the very one that was shown for approval.
        arguments = {**given, **templating.render(tool["bound"], context)}
        checkpoint.input = {"tool": key, "arguments": arguments, **kind.prepare(tool, arguments, context)}
    read_only, waived = _standing(execution, key, tool)
    if tool["kind"] == Tool.Kind.WORKFLOW:
        needed = not (read_only or execution.run.rehearsal) and (step.approval or not waived)
        prepared = checkpoint.input
        if needed or approvals.is_awaited(execution, checkpoint):
            checkpoint.input = packing.pack(execution.run, prepared)
            approvals.require(
                execution, checkpoint, [{"to": key, "content": checkpoint.input}], terms=step.approval, connection=None
            )
        checkpoint.input = prepared
        return kind.run(execution, checkpoint, tool, context)
    connection = calls.connection_for(execution, tool["connection"])
    refusals: list[str] = []

    def send(endpoint: Endpoint, prepared: Any, seconds: float, delivery_key: str | None) -> Any:
        try:
            return kind.call(endpoint, prepared, seconds, delivery_key)
        except OutboundError as error:
            if error.code == "invalid_arguments":
                refusals.append(error.message)
            raise

    def read() -> Any:
        with calls.through(execution, connection) as endpoint:
            return send(endpoint, checkpoint.input, calls.read_timeout(execution), None)

    try:
        if read_only:
            return execution.stand_ins.call(execution, step, checkpoint, read)
        waived = waived and not _model_names_a_stranger(execution, step, connection, tool, checkpoint.input)
        checkpoint.input = packing.pack(execution.run, checkpoint.input)
        delivery_key = keys.key_for(execution, step, checkpoint, connection.key, context)
        [made] = writes.make(
            execution,
            step,
            checkpoint,
            connection,
            [writes.Write(delivery_key, connection.key, checkpoint.input)],
            waived=waived,
            send=lambda endpoint, write, seconds: send(endpoint, write.content, seconds, write.key),
        )
    except (OutboundError, StepFailed):
        if refusals and step.handler.model_takes_turns:  # The tool did not run, so a model may correct even a write.
            raise BadArguments(refusals[0]) from None
        raise
    if made.is_removed:
        return REPLY_REMOVED
    return {"status": "done"} if made.result is None else made.result


def note_call(execution: Execution, checkpoint: Checkpoint, key: str) -> None:
    """Name the tool and its connection in the trace's details, which a page reads without the input."""
    checkpoint.details["tool"] = key
    if connection := execution.version.tools.get(key, {}).get("connection"):
        checkpoint.details["connection"] = connection


def _check(execution: Execution, key: str, given: Any) -> None:
    if not isinstance(given, dict):
        raise BadArguments(f"The arguments of {key} must be a mapping of names to values.")
    bound = set(execution.version.tools.get(key, {}).get("bound", ())) & set(given)
    faults = [f"{name} is not yours to give" for name in sorted(bound)] or [
        f"{dotted(path)}: {message}" if path else message
        for path, message in schemas.errors(_arguments_schema(execution, key), given)
    ]
    if faults:
        raise BadArguments(f"The arguments of {key} are wrong: {'; '.join(faults)}.")


def _standing(execution: Execution, key: str, tool: dict[str, Any]) -> tuple[bool, bool]:
    """Whether it is read-only, and whether it is waived. An admin who takes either back is obeyed at once."""
    now = Tool.objects.filter(organization=execution.run.organization_id, key=key).first()
    read_only = tool["read_only"] and (now is None or now.read_only)
    return read_only, not (tool["writes_need_approval"] or now is None or now.writes_need_approval)


def _model_names_a_stranger(
    execution: Execution, step: Step, connection: Connection, tool: dict[str, Any], call: dict[str, Any]
) -> bool:
    """Whether a model had a say in an argument that holds an address which the connection does not allow."""
    shapes_given = step.handler.model_takes_turns or provenance.model_shapes_fields(execution, step, step.body)

    def is_shaped(name: str) -> bool:
        return provenance.model_shapes(execution, step, tool["bound"][name]) if name in tool["bound"] else shapes_given

    addresses = provenance.addresses_in({name: value for name, value in call["arguments"].items() if is_shaped(name)})
    return not all(provenance.is_allowed(connection, address) for address in addresses)
