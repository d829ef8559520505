"""What has become of the runs that a batch of locked schedules started before."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from schedules.policy.breaker import Ending
from schedules.policy.terms import ActiveRun
from schedules.tick import sql
from synapse import ids
from workflows.models import Run
from workflows.runs import runs


class EarlierRuns(NamedTuple):
    """The runs that schedules started before, by schedule."""

    active: dict[UUID, tuple[ActiveRun, ...]]
    active_ids: dict[UUID, list[UUID]]  # In the same order.
    ended: dict[UUID, dict[datetime, Ending]]  # Not yet reviewed, by intended time.


# OFFSET 0 keeps each subquery an index probe.
_UNREVIEWED = """
    SELECT * FROM unnest(%(ids)s::uuid[]) schedule, LATERAL (
        SELECT intended_at, run_id, backfills, replaces FROM schedules_occurrence
        WHERE schedule_id = schedule AND NOT reviewed OFFSET 0
    ) occurrence, LATERAL (
        SELECT finished_at, status, outcome, window_start, error_code FROM workflows_run WHERE id = run_id OFFSET 0
    ) run
    WHERE backfills OR replaces OR status <> ALL(%(active)s)
"""


def read(schedule_ids: Sequence[UUID], *, replacing: Sequence[UUID]) -> EarlierRuns:
    """Read the schedules' active and newly ended runs, and lock the active runs of those that are `replacing`."""
    found = runs.active_by_schedule(schedule_ids)
    replaceable: set[UUID] = set()
    if in_the_way := [run.id for schedule_id in replacing for run in found.pop(schedule_id, ())]:
        replaceable = runs.lock_for_replace(in_the_way)
        found |= runs.active_by_schedule(replacing)  # Again, since one may have started or ended before it was locked.

    # Ended runs are read after active ones. The other way round, a run that failed in between would escape its pause.
    earlier, gone, backfilling = EarlierRuns({}, {}, defaultdict(dict)), set(), set()
    unreviewed = sql.rows(_UNREVIEWED, ids=ids.array(schedule_ids), active=list(Run.ACTIVE))
    for schedule_id, intended_at, run_id, backfills, replaces, *columns in unreviewed:
        ending = Ending(*columns)
        if ending.status not in Run.ACTIVE:
            earlier.ended[schedule_id][intended_at] = ending
            gone.add(run_id)
        if backfills:
            backfilling.add(run_id)
        if replaces:
            replaceable.discard(run_id)

    for schedule_id, listed in found.items():
        active = [run for run in listed if run.id not in gone]
        earlier.active_ids[schedule_id] = [run.id for run in active]
        earlier.active[schedule_id] = tuple(
            ActiveRun(
                place,
                run.window_start,
                backfills=run.id in backfilling,
                replaceable=run.id in replaceable and not run.stop_requested,
                stops_at_once=run.status != "running",
                stopping=run.stop_requested == "replaced",
            )
            for place, run in enumerate(active)
        )
    return earlier
