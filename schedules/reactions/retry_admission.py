"""Runs that a person retries obey their schedules' overlap rules, and their new ends count for the breaker."""

from collections.abc import Collection
from uuid import UUID

from django.db import connection

from schedules.models import Schedule
from synapse import ids
from workflows import scheduling
from workflows.runs import runs

# For one tenant's run, it is the parent's end that counts. A run started by hand has no planned time.
_REVIEW_AGAIN = """
UPDATE schedules_occurrence occurrence SET reviewed = false FROM workflows_run root
WHERE root.id = ANY (%s::uuid[])
    AND occurrence.schedule_id = root.schedule_id AND occurrence.intended_at = root.intended_at
"""


class RetryAdmission(scheduling.RetryAdmission):
    def free_places(self, schedule_ids: Collection[UUID]) -> dict[UUID, int]:
        rules = Schedule.objects.filter(pk__in=schedule_ids).values_list("pk", "overlap", "max_concurrent_runs")
        active = runs.active_by_schedule(schedule_ids)
        return {pk: (most if overlap == "allow" else 1) - len(active[pk]) for pk, overlap, most in rules}

    def review_again(self, root_ids: Collection[UUID]) -> None:
        with connection.cursor() as cursor:
            cursor.execute(_REVIEW_AGAIN, [ids.array(root_ids)])
