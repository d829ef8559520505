"""The connections, models and tools that a workflow may name, and whether a document names them rightly."""

from collections.abc import Iterator
from typing import Any

from synapse.accounts.models import Organization
from synapse.formats.documents import Document, Fault
from synapse.outbound import kinds
from workflows import templating
from workflows.definition import BUILT_IN_TOOLS, Definition, Step, origins, outline
from workflows.definition.document import SOURCE
from workflows.definition.kinds import Found
from workflows.definition.wording import suggestion
from workflows.models import Connection, LanguageModel, Scope, Tool, Version, Workflow


def workflow_keys(organization: Organization) -> list[str]:
    return list(Workflow.objects.filter(organization=organization).order_by("key").values_list("key", flat=True))


class Catalog:
    """An organization's connections, models and tools. They are read once, so what is checked is what is published."""

    def __init__(self, workflow: Workflow) -> None:
        own = {"organization_id": workflow.organization_id}
        self.workflow = workflow
        self.connections = {row.key: row for row in Connection.objects.filter(**own).order_by("key")}
        self.models = {
            r.key: r for r in LanguageModel.objects.filter(**own).select_related("connection").order_by("key")
        }
        self.tools = {row.key: row for row in Tool.objects.filter(**own).select_related("connection").order_by("key")}
        self.pinned = {
            key: Version.objects.filter(**own, **tool.pinned()).first()
            for key, tool in self.tools.items()
            if tool.kind == Tool.Kind.WORKFLOW
        }

    def faults(self, document: Document) -> Iterator[Fault]:
        if isinstance(document.value, dict):
            shaped = _shaped_by_a_model(document.value)
            for path, step in outline.steps(document.value):
                for within, message in self._step_faults(step, document.value, shaped.get(step.id, set())):
                    yield document.fault((*path, *within), message)

    def tools_of(self, definition: Definition) -> dict[str, dict[str, Any]]:
        used = {key for step in definition.walk() for key in step.tools if key not in BUILT_IN_TOOLS}
        return {key: self.tools[key].snapshot() for key in sorted(used)}

    def footprint(self, definition: Definition) -> dict[str, list[str]]:
        """What a version reaches. A write is worded for the person who reviews a schedule."""
        connections: set[str] = set()
        models: set[str] = set()
        writes: set[str] = set()
        tools = {key for step in definition.walk() for key in step.tools}
        for step in definition.walk():
            connections.update(filter(None, [step.connection]))
            models.update(step.models)
            connections.update(self.models[key].connection.key for key in step.models)
            if step.writes:
                writes.add(f"Step {step.id} {step.handler.write_in_footprint(step)} through {step.connection}")
            for tool in (self.tools[key] for key in step.tools if key not in BUILT_IN_TOOLS):
                if tool.connection:
                    connections.add(tool.connection.key)
                if not tool.read_only:
                    writes.add(f"Step {step.id} calls the tool {tool.key}")
                if inner := self.pinned.get(tool.key):
                    connections.update(inner.footprint["connections"])
                    models.update(inner.footprint["models"])
                    tools.update(inner.footprint["tools"])
                    writes.update(f"{write}, within the tool {tool.key}" for write in inner.footprint["writes"])
        found = {"connections": connections, "models": models, "tools": tools, "writes": writes}
        return {name: sorted(keys) for name, keys in found.items()}

    def _step_faults(self, step: Step, document: dict[str, Any], shaped: set[str]) -> Found:
        kind = step.handler
        if step.connection is not None:
            yield from self._connection_faults(step, step.connection, document, shaped)
        for path, key in step.keys_in(kind.model_fields):
            yield from ((path, message) for message in self._model_faults(key, document))
            is_batched = step.kind == "model" and "batch" in step.body and path == ("model",)
            if is_batched and key in self.models and (reason := self.models[key].why_no_batches()):
                yield ("batch",), f"{reason} Or remove “batch”."
        for path, key in step.keys_in(kind.tool_fields):
            yield from ((path, message) for message in self._tool_faults(key, document))
            if key in self.tools:
                yield from kind.tool_faults(step, self.tools[key])
            yield from ((path, message) for message in self._faults_of_repeating(step, key))

    def _faults_of_repeating(self, step: Step, key: str) -> Iterator[str]:
        """What is wrong with calling this tool under the step's `poll` or `as`."""
        tool = self.tools.get(key)
        if step.poll and (not tool.read_only if tool else key == "remember"):
            yield f"“poll” repeats a step, and the tool “{key}” writes. Poll with tools that only read."
        if tool and step.for_each is not None and step.item_name != "item":
            read = templating.references([tool.bound, tool.config])
            if any(name.partition(".")[0] == "item" for name in read):
                yield f"The tool “{key}” reads “item”, which this step calls “{step.item_name}”. Remove “as”."

    def _connection_faults(self, step: Step, key: str, document: dict[str, Any], shaped: set[str]) -> Found:
        needed = step.handler.connection_kind or ()
        fitting = [other.key for other in self.connections.values() if isinstance(kinds.of(other.kind), needed)]
        fix = suggestion(key, fitting, otherwise="An admin can add one under Connections.")
        connection = self.connections.get(key)
        if connection is None:
            yield ("connection",), f"There is no connection “{key[:100]}”. {fix}"
        elif reason := kinds.why_missing(connection.kind):
            yield ("connection",), reason
        elif key not in fitting:
            kind = connection.get_kind_display()
            yield ("connection",), f"“{step.kind}” cannot use “{key}”, whose kind is {kind}. {fix}"
        else:
            yield from ((("connection",), message) for message in self._access_faults(connection, document))
            if step.id == SOURCE and connection.scope == Scope.TENANT:
                yield ("connection",), f"“from” is read once for all tenants, and “{key}” has a credential for each."
            yield from step.handler.connection_faults(step, connection)
            yield from step.handler.model_say_faults(step, connection, shaped)

    def _model_faults(self, key: str, document: dict[str, Any]) -> Iterator[str]:
        model = self.models.get(key)
        if model is None:
            fix = suggestion(key, self.models, otherwise="An admin can add one under Models.")
            yield f"There is no model “{key[:100]}”. {fix}"
            return
        if model.input_usd_per_million is None or model.output_usd_per_million is None:
            yield f"The model “{key}” has no price, so it cannot be called. An admin can set one; zero is a price."
        yield from self._access_faults(model.connection, document)

    def _tool_faults(self, key: str, document: dict[str, Any]) -> Iterator[str]:
        if key in BUILT_IN_TOOLS:
            return
        if key not in self.tools:
            fix = suggestion(key, [*self.tools, *BUILT_IN_TOOLS], otherwise="An admin can add one under Tools.")
            yield f"There is no tool “{key[:100]}”. {fix}"
        elif connection := self.tools[key].connection:
            yield from self._access_faults(connection, document)
        elif key in self.pinned:
            if (inner := self.pinned[key]) is None:
                yield f"The workflow behind the tool “{key}” has been deleted. An admin can choose another."
            elif reason := Definition.from_json(inner.definition).why_it_cannot_run():
                yield f"The workflow behind the tool “{key}” cannot run. {reason}"
            elif inner.workflow.archived and not self.workflow.archived:
                yield f"The workflow behind the tool “{key}” is archived. Restore “{inner.workflow}” first."
            elif inner.scope == Scope.END_USER and "fan_out" in document:
                yield f"The tool “{key}” needs an end user, and fan_out runs for tenants. Use another one."
            elif inner.scope != Scope.INTERNAL and document.get("scope") == Scope.INTERNAL:
                yield f"The tool “{key}” works for {inner.get_scope_display().lower()}. Write “scope: {inner.scope}”."

    def _access_faults(self, connection: Connection, document: dict[str, Any]) -> Iterator[str]:
        if connection.allowed_workflows and self.workflow.key not in connection.allowed_workflows:
            yield f"The connection “{connection}” is kept for other workflows. An admin can allow “{self.workflow}”."
        if connection.scope == Scope.END_USER and "fan_out" in document:
            yield f"The connection “{connection}” needs an end user, and fan_out runs for tenants. Use another one."
        elif not connection.is_shared and document.get("scope") == Scope.INTERNAL:
            owner = connection.get_scope_display().lower()
            yield f"The connection “{connection}” has a credential for {owner}. Write “scope: {connection.scope}”."


def _shaped_by_a_model(document: dict[str, Any]) -> dict[str, set[str]]:
    """By each step's id, the fields of its body in which a model may have a say."""
    by_step = origins.of_fields(outline.tree(document))
    return {step_id: {name for name, each in fields.items() if each.model} for step_id, fields in by_step.items()}
