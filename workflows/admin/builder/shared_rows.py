"""Warns of a workflow that runs for each customer, and would give every one of them the rows of all."""

import re

from synapse.formats.documents import Fault
from workflows.definition import outline
from workflows.forms import Draft

_THE_TENANT = re.compile(r"\btenant(\.|\[)")
_WARNING = (
    "Every customer gets the same rows, which may be other customers'. "
    "To give each only their own, add a filter and insert the tenant's key as its value."
)


def warnings(draft: Draft) -> list[Fault]:
    """None if any step reads by the tenant, since a second query may well be for something that all share."""
    if "fan_out" not in (draft.value or {}):
        return []
    steps = outline.steps(draft.value)
    reads = [(path, step) for path, step in steps if step.kind in ("sql", "http") and path[0] != "fan_out"]
    connections = [draft.catalog.connections.get(str(step.body.get("connection"))) for _, step in reads]
    if any(each and not each.is_shared for each in connections):
        return []
    if any(_THE_TENANT.search(str(step.body)) for _, step in reads):
        return []
    queries = [path for path, step in reads if step.kind == "sql" and step.body.get("query")]
    return [draft.document.fault((*path, "query"), _WARNING) for path in queries]
