"""Which run a later one sees as `previous`."""

from django.db.models import QuerySet

from workflows import templating
from workflows.models import Run, Version
from workflows.models.runs import IS_PARENT

_IDENTITY = ("organization_id", "workflow_id", "schedule_id", "trigger_id", "tenant_id", "acts_as_id")


def candidates() -> QuerySet[Run]:
    return Run.objects.filter(status=Run.Status.COMPLETED, rehearsal=False).exclude(IS_PARENT)


def of_the_same_job(run: Run) -> QuerySet[Run]:
    """The real runs that do the same job for the same people, whatever has become of them."""
    return Run.objects.filter(rehearsal=False, **_identity(run))


def like(run: Run) -> QuerySet[Run]:
    """The candidates that did the same job for the same people. The newest is `previous`."""
    return candidates().filter(**_identity(run))


def is_read_by(version: Version) -> bool:
    return _reads(version, "previous")


def is_output_read_by(version: Version) -> bool:
    return _reads(version, "previous.output")


def _reads(version: Version, name: str) -> bool:
    return name in version.source or any(each.startswith(name) for each in templating.references(version.tools))


def _identity(run: Run) -> dict[str, object]:
    return {name: getattr(run, name) for name in _IDENTITY}
