"""Registering tools. Published versions hold copies of them, which `agents` calls."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction

from synapse.accounts import changes
from synapse.accounts.actors import Actor
from synapse.database import calling_out
from synapse.errors import Conflict
from synapse.outbound import Endpoint, OutboundError
from synapse.process import request_slots
from workflows.connections import connections
from workflows.connections.mcp import client as mcp
from workflows.definition.wording import suggestion
from workflows.models import Tool, Version, Workflow
from workflows.tools import tool_checks

LISTING_SECONDS = 10


@dataclass(frozen=True)
class Offer:
    """An MCP tool as its server describes it now."""

    description: str
    input_schema: dict[str, Any]
    fingerprint: str
    changed: bool  # Since an admin last reviewed it.


def fingerprint(input_schema: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(input_schema, sort_keys=True).encode()).hexdigest()[:32]


def save(actor: Actor, tool: Tool, *, owner: str = "") -> Tool:
    """Fill in what was left out, check and store. `owner` is whose credential asks a scoped MCP server.

    That is a network call, so a transaction around this must be `calling_out.restartable`.
    """
    stored = None if tool._state.adding else Tool.objects.filter(pk=tool.pk).first()
    if stored and stored.kind != tool.kind:
        raise ValidationError({"kind": "A tool's kind cannot change. Add a new tool instead."})
    repin = tool.config.get("version", 0) is None
    tool.config = {name: value for name, value in tool.config.items() if value is not None}
    tool_checks.check_settings(tool)
    match tool.kind:
        case Tool.Kind.HTTP:
            tool.config["method"] = tool.config.get("method", "GET").upper()
        case Tool.Kind.SQL:
            tool.read_only = True
        case Tool.Kind.MCP:
            _fill_from_server(tool, stored, owner)
        case Tool.Kind.WORKFLOW:
            _pin(actor, tool, stored, repin=repin)
    tool_checks.check_arguments(tool)
    return changes.save(actor, tool)


def offer(tool: Tool, *, owner: str = "") -> Offer:
    connection, name = tool.connection, tool.config.get("name", "")
    if tool.kind != Tool.Kind.MCP or connection is None:
        raise Conflict("Only an MCP tool has a server that can change it.", code="not_mcp")
    whose: dict[str, Any] = {}
    if not connection.is_shared:
        if not owner:
            noun = connection.scope.replace("_", " ")
            raise ValidationError({"owner": f"Give the key of one {noun} whose credential can list the tools."})
        whose[connection.scope] = connections.owner(connection, owner)
    try:
        listed = _listed_by(connections.endpoint(connection, **whose))
    except OutboundError as error:
        raise ValidationError({"connection": f"The server's tools could not be listed. {error.message}"}) from None
    by_name = {each["name"]: each for each in listed}
    if name not in by_name:
        raise ValidationError({"config": f"The server has no tool “{name}”. {suggestion(name, by_name)}".rstrip()})
    schema = by_name[name]["input_schema"]
    now = fingerprint(schema)
    return Offer(by_name[name]["description"] or "", schema, now, changed=now != tool.config.get("fingerprint"))


def accept(actor: Actor, tool: Tool, *, fingerprint: str, read_only: bool, owner: str = "") -> Tool:
    """Take on the schema that an admin has looked at and classified anew. Workflows get it when next published."""
    offered = offer(tool, owner=owner)
    with transaction.atomic():
        current = Tool.objects.select_for_update(no_key=True).filter(pk=tool.pk).first()
        if current is None or current.snapshot() != tool.snapshot() or offered.fingerprint != fingerprint:
            raise Conflict("The tool has changed since you looked. Review it again.", code="tool_changed")
        current.config = {**current.config, "fingerprint": fingerprint}
        current.input_schema, current.read_only = offered.input_schema, read_only
        actor.record("tool.reviewed", tool.pk, fingerprint=fingerprint, read_only=read_only)
        return save(actor, current)


def _listed_by(server: Endpoint) -> list[dict[str, Any]]:
    """The server's tools, asked for outside the caller's transaction. Raises OutboundError."""

    def ask() -> list[dict[str, Any]] | OutboundError:
        try:
            with request_slots.aside():
                return mcp.list_tools(server, timeout_seconds=LISTING_SECONDS)
        except OutboundError as error:
            return error  # To be raised in the next attempt, which knows the form or entry that it belongs to.

    key = ("MCP tools", json.dumps(server.config, sort_keys=True), server.secret, server.grant)
    answer = calling_out.between_attempts(key, ask)
    if isinstance(answer, OutboundError):
        raise answer
    return answer


def _fill_from_server(tool: Tool, stored: Tool | None, owner: str) -> None:
    if stored and (stored.connection_id, stored.config["name"]) == (tool.connection_id, tool.config["name"]):
        # Not asked again: saving another setting must not pass for a review of what the server has changed.
        known = Offer(stored.description, stored.input_schema, stored.config["fingerprint"], changed=False)
    else:
        if stored:
            _drop_unedited(tool, stored)
        if "fingerprint" in tool.config and tool.input_schema:
            return
        known = offer(tool, owner=owner)
    tool.config.setdefault("fingerprint", known.fingerprint)
    tool.input_schema = tool.input_schema or known.input_schema
    tool.description = tool.description or known.description


def _drop_unedited(tool: Tool, stored: Tool) -> None:
    """The tool now stands for something else, which what it was given before does not describe."""
    if tool.config.get("fingerprint") == stored.config.get("fingerprint"):
        tool.config.pop("fingerprint", None)
    if tool.input_schema == stored.input_schema:
        tool.input_schema = {}


def _pin(actor: Actor, tool: Tool, stored: Tool | None, *, repin: bool) -> None:
    """Pin a workflow tool to a version. Given none, it keeps its pin, unless it is new or given `version: null`."""
    key, number = tool.config["workflow"], tool.config.get("version")
    if number is None and stored and stored.config["workflow"] == key and not repin:
        number = stored.config["version"]
    version = _version(actor, key, number)
    if version.fans_out:
        raise ValidationError({"config": f"“{key}” runs once for each tenant (fan_out), so it cannot be a tool."})
    if any(inner["kind"] == Tool.Kind.WORKFLOW for inner in version.tools.values()):
        raise ValidationError({"config": f"“{key}” uses a workflow as a tool itself. They go one level deep."})
    if tool.read_only and (writes := version.footprint.get("writes")):
        raise ValidationError({"read_only": f"“{key}” changes things, so it is not read-only: {'; '.join(writes)}."})
    tool.config = {"workflow": key, "version": version.number}
    if stored and stored.config != tool.config:
        earlier = Version.objects.filter(organization=actor.organization, **stored.pinned()).first()
        if earlier and tool.input_schema == earlier.definition.get("inputs", {}):
            tool.input_schema = {}
    tool.input_schema = tool.input_schema or version.definition.get("inputs", {})
    tool.description = tool.description or version.definition.get("description", "")


def _version(actor: Actor, key: str, number: int | None) -> Version:
    published = Workflow.objects.filter(organization=actor.organization).exclude(latest_version=None)
    workflow = published.filter(key=key).first()
    if workflow is None or workflow.latest_version is None:
        fix = suggestion(key, published.values_list("key", flat=True), otherwise="Publish it first.")
        raise ValidationError({"config": f"There is no published workflow “{key}”. {fix}"})
    latest = workflow.latest_version
    if (number or 0) > latest.number:
        raise ValidationError({"config": f"“{key}” has no version {number}. Its latest is {latest.number}."})
    return workflow.versions.get(number=number) if number else latest
