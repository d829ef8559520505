"""A version names what it uses by key, which no foreign key protects. Refuse to delete what one that may run needs."""

from typing import Any

from django.db.models import Model, Q, QuerySet
from django.dispatch import receiver
from django.urls import reverse

from synapse.accounts import dependents
from synapse.accounts.changes import deleting
from synapse.accounts.models import Keyed
from workflows.models import Connection, LanguageModel, Run, Tool, Version, Workflow
from workflows.scheduling import scheduler
from workflows.signals import asking_for_pins

_FIX = "Publish a version without it, move schedules to that version, and let active runs end."
_IN_FOOTPRINT: dict[type[Keyed], str] = {Connection: "connections", LanguageModel: "models", Tool: "tools"}


@receiver(deleting)
def refuse_if_needed(row: Model, **_: Any) -> None:
    """Refuse to delete a row that anything uses. A version is deleted only with its workflow, which answers for it."""
    if isinstance(row, Version):
        dependents.refuse_if_used(row.workflow, besides=[Version])
    else:
        dependents.refuse_if_used(row)


def versions_needing(row: Model) -> dependents.Group | None:
    """The versions that may yet run and that name this row."""
    if isinstance(row, Workflow):
        callers = [version.pk for version in callers_of(row)]
        return dependents.Group(live_versions(row.organization_id).filter(pk__in=callers), _FIX, page_of)
    if isinstance(row, Connection | LanguageModel | Tool):
        named = {_IN_FOOTPRINT[type(row)]: [row.key]}
        return dependents.Group(live_versions(row.organization_id).filter(footprint__contains=named), _FIX, page_of)
    return None


def page_of(version: Version) -> str:
    return reverse("admin:workflows_workflow_version", args=[version.workflow_id, version.number])


def live_versions(organization_id: int) -> QuerySet[Version]:
    """Each workflow's latest version, and those that a schedule pins or a run is still playing."""
    live = Q(pk__in=Workflow.objects.filter(organization=organization_id).values("latest_version"))
    live |= Q(pk__in=Run.objects.filter(organization=organization_id, status__in=Run.ACTIVE).values("version"))
    live |= Q(pk__in=scheduler().pinned_versions(organization_id))
    for _, pinned in asking_for_pins.send(Version, organization_id=organization_id):
        live |= Q(pk__in=pinned)
    versions = Version.objects.filter(live, organization=organization_id).select_related("workflow")
    return versions.defer("source", "definition", "workflow__draft").order_by("workflow__key", "number")


def callers_of(workflow: Workflow) -> list[Version]:
    """The versions of other workflows that may yet run, and use this one as a tool."""
    others = live_versions(workflow.organization_id).exclude(workflow=workflow)
    return [each for each in others if _calls(each, workflow)]


def _calls(version: Version, workflow: Workflow) -> bool:
    as_tools = (tool for tool in version.tools.values() if tool["kind"] == Tool.Kind.WORKFLOW)
    return any(tool["config"]["workflow"] == workflow.key for tool in as_tools)
