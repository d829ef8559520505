"""What a version's runs need, with the workflows that it uses as tools."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from synapse.alerts import wording
from workflows.definition import Definition, FanOut
from workflows.llm.messages import DEFAULT_MAX_TOKENS
from workflows.models import LanguageModel, Tool, Version


@dataclass
class Needs:
    fan_out: FanOut | None
    # The keys of the workflows that use each connection.
    connections: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    models: dict[str, LanguageModel | None] = field(default_factory=dict)  # None if it no longer exists.
    requests: list[tuple[LanguageModel, int]] = field(default_factory=list)  # Each step's model and `max_tokens`.
    tools: list[tuple[str, dict[str, Any]]] = field(default_factory=list)  # Keys and snapshots.
    obstacles: dict[str, str] = field(default_factory=dict)  # Why a workflow cannot run at all, by its key.
    workflows: set[str] = field(default_factory=set)


def of(version: Version) -> Needs:
    """The footprint will not do: a model may have moved to another connection since the version was published."""
    needs = Needs(Definition.from_json(version.definition).fan_out)
    _add(needs, version)
    for tool in version.tools.values():
        if tool["kind"] == Tool.Kind.WORKFLOW:
            key, number = tool["config"]["workflow"], tool["config"]["version"]
            pinned = Version.objects.filter(organization=version.organization_id, workflow__key=key, number=number)
            if inner := pinned.select_related("workflow").first():
                _add(needs, inner)
            else:
                needs.obstacles[key] = (
                    f"Version {number} of the workflow {wording.name(key)}, which is used as a tool, no longer exists. "
                    "Point the tool at another version, then publish again."
                )
    return needs


def _add(needs: Needs, version: Version) -> None:
    definition, workflow = Definition.from_json(version.definition), version.workflow.key
    needs.workflows.add(workflow)
    if reason := definition.why_it_cannot_run():
        needs.obstacles[workflow] = f"The workflow {wording.name(workflow)} cannot run. {reason}"
        return
    keys = {key for step in definition.walk() for key in step.models}
    rows = LanguageModel.objects.filter(organization=version.organization_id, key__in=keys)
    models = {model.key: model for model in rows.select_related("connection")}
    needs.models |= {key: models.get(key) for key in sorted(keys)}
    for step in definition.walk():
        if step.connection:
            needs.connections[step.connection].add(workflow)
        if step.models and (model := models.get(step.models[0])):
            is_known = step.kind in ("model", "agent")  # A plug-in's step may ask for any length.
            needs.requests.append((model, step.body.get("max_tokens", DEFAULT_MAX_TOKENS) if is_known else 1))
    for model in models.values():
        needs.connections[model.connection.key].add(workflow)
    for key, tool in version.tools.items():
        if tool["connection"]:
            needs.connections[tool["connection"]].add(workflow)
            needs.tools.append((key, tool))
