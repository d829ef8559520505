"""Note a failure that the breaker does not count: a run that was only partly done, or that a budget denied."""

from collections.abc import Mapping
from datetime import datetime
from uuid import UUID

from schedules.policy.breaker import Ending
from schedules.tick import sql
from synapse import ids

_SUSPECT = ("partial", "budget_denied")

# Of the runs that have just ended, the last that either failed so or did its work decides. A fan-out that had no
# tenant to serve, as at most quarter hours under `local_hour`, did neither.
_NOTE = """
    UPDATE schedules_schedule SET failed_run_id = CASE WHEN NOT latest.worked THEN latest.run_id END
    FROM (
        SELECT DISTINCT ON (ended.schedule_id) ended.schedule_id, run.id AS run_id, worked
        FROM unnest(%(ids)s::uuid[], %(times)s::timestamptz[]) AS ended (schedule_id, intended_at)
        JOIN schedules_occurrence USING (schedule_id, intended_at)
        JOIN workflows_run run ON run.id = run_id
        JOIN workflows_version version ON version.id = run.version_id
        CROSS JOIN LATERAL (
            SELECT run.status = 'completed' AND run.outcome <> 'partial' AND (
                NOT version.fans_out
                OR EXISTS (SELECT FROM workflows_run WHERE parent_id = run.id AND status = 'completed')
            ) AS worked
        ) verdict
        WHERE worked OR run.outcome = ANY(%(suspect)s)
        ORDER BY ended.schedule_id, run.finished_at DESC, run.id DESC
    ) latest
    WHERE id = latest.schedule_id
"""
_NOTED = "SELECT id FROM schedules_schedule WHERE id = ANY(%(ids)s::uuid[]) AND failed_run_id IS NOT NULL"


def note(ended: Mapping[UUID, Mapping[datetime, Ending]]) -> None:
    """Set or clear `failed_run_id` of locked schedules, given their runs that have ended, by planned time."""
    noted = {schedule_id for (schedule_id,) in sql.rows(_NOTED, ids=ids.array(ended))}
    keys = [
        (schedule_id, planned)
        for schedule_id, endings in ended.items()
        if schedule_id in noted or any(ending.outcome in _SUSPECT for ending in endings.values())
        for planned in endings
    ]
    if keys:
        schedule_ids, times = zip(*keys, strict=True)
        sql.execute(_NOTE, ids=ids.array(schedule_ids), times=list(times), suspect=list(_SUSPECT))
