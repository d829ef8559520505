"""What schedules and triggers have of old runs: which they still need, and the rows that go with the others."""

from collections.abc import Collection
from datetime import datetime
from uuid import UUID

from django.db import connection

from schedules.models import Occurrence, Schedule, Trigger, TriggerEvent
from schedules.models.triggers import REMOVABLE_EVENT
from synapse import ids
from synapse.accounts.models import Organization
from workflows.models import Run

BATCH = 2000

_REMOVE_OCCURRENCES = """
    DELETE FROM schedules_occurrence WHERE (schedule_id, intended_at, run_id) IN (
        SELECT schedule_id, intended_at, id FROM workflows_run WHERE id = ANY (%(runs)s::uuid[])
    )
"""


def needed(roots: Collection[Run]) -> set[UUID | None]:
    """The ids among these whose end is yet to be counted or followed, or which are why something shows as failing."""
    schedules, triggers = {run.schedule_id for run in roots} - {None}, {run.trigger_id for run in roots} - {None}
    following = TriggerEvent.objects.filter(after_run_id__isnull=False, status__in=TriggerEvent.OPEN)
    followed = Run.objects.filter(root_id__in=[run.pk for run in roots], pk__in=following.values("after_run_id"))
    return {
        *Occurrence.objects.filter(schedule_id__in=schedules, reviewed=False).values_list("run_id", flat=True),
        *Schedule.objects.filter(pk__in=schedules, deleted_at=None).values_list("failed_run_id", flat=True),
        *Trigger.objects.filter(pk__in=triggers, deleted_at=None).values_list("failed_run_id", flat=True),
        *followed.values_list("root_id", flat=True),
    }


def of_the_deleted(roots: Collection[Run]) -> set[UUID]:
    """The ids among these whose schedule or trigger has been deleted."""
    starters = {run.pk: run.schedule_id or run.trigger_id for run in roots if run.schedule_id or run.trigger_id}
    alive = {
        pk
        for model in (Schedule, Trigger)
        for pk in model.objects.filter(pk__in=set(starters.values()), deleted_at=None).values_list("pk", flat=True)
    }
    return {pk for pk, starter in starters.items() if starter not in alive}


def remove_occurrences(runs: Collection[Run]) -> None:
    """Their planned times lie before the horizon, where no backfill reaches, so none can run a second time."""
    with connection.cursor() as cursor:
        cursor.execute(_REMOVE_OCCURRENCES, {"runs": ids.array(run.pk for run in runs if not run.parent_id)})


def remove_events(organization: Organization, *, before: datetime) -> bool:
    """Remove a batch of triggers' settled events, and return whether more may be left."""
    old = TriggerEvent.objects.filter(REMOVABLE_EVENT, organization_id=organization.pk, settled_at__lt=before)
    return TriggerEvent.objects.filter(pk__in=old.values("pk")[:BATCH]).delete()[0] == BATCH
