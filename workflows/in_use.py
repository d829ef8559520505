"""A version names what it uses by key, which no foreign key protects. Refuse to delete what one that may run needs."""

from collections.abc import Iterable
from typing import Any

from django.db.models import Q, QuerySet
from django.dispatch import receiver

from synapse.accounts.changes import deleting
from synapse.accounts.models import Keyed
from synapse.errors import Conflict
from workflows.models import Connection, LanguageModel, Run, Tool, Version, Workflow
from workflows.signals import asking_for_pins

NAMED = 5

_IN_FOOTPRINT: dict[type[Keyed], str] = {Connection: "connections", LanguageModel: "models", Tool: "tools"}


@receiver(deleting)
def refuse_if_needed(row: object, **_: Any) -> None:
    if isinstance(row, Workflow):
        callers = _live(row.organization_id).exclude(workflow=row)
        _refuse(row, (version for version in callers if _calls(version, row)))
    elif isinstance(row, Connection | LanguageModel | Tool):
        _refuse(row, _live(row.organization_id).filter(footprint__contains={_IN_FOOTPRINT[type(row)]: [row.key]}))


def _live(organization_id: int) -> QuerySet[Version]:
    """Each workflow's latest version, and those that a schedule pins or a run is still playing."""
    live = Q(pk__in=Workflow.objects.filter(organization=organization_id).values("latest_version"))
    live |= Q(pk__in=Run.objects.filter(organization=organization_id, status__in=Run.ACTIVE).values("version"))
    for _, pinned in asking_for_pins.send(Version, organization_id=organization_id):
        live |= Q(pk__in=pinned)
    versions = Version.objects.filter(live, organization=organization_id).select_related("workflow")
    return versions.defer("source", "definition", "workflow__draft").order_by("workflow__key", "number")


def _calls(version: Version, workflow: Workflow) -> bool:
    as_tools = (tool for tool in version.tools.values() if tool["kind"] == Tool.Kind.WORKFLOW)
    return any(tool["config"]["workflow"] == workflow.key for tool in as_tools)


def _refuse(row: Keyed, versions: Iterable[Version]) -> None:
    if names := [str(version) for version in versions]:
        more = f" and {len(names) - NAMED:,} more" if len(names) > NAMED else ""
        raise Conflict(
            f"This {row._meta.verbose_name} is still used by {', '.join(names[:NAMED])}{more}. "
            "Publish a version without it, move schedules to that version, and let active runs end.",
            code="in_use",
        )
