"""What people and schedules do to runs. What a worker does to the run it holds is in `engine`.

A run's root is its parent, or itself if it has none. Whoever decides something about a run locks the root first.
"""

from collections import Counter, defaultdict
from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from django.db import connection, transaction
from django.db.models import Q, QuerySet

from audit import trail
from synapse import clock, ids
from synapse.accounts.actors import Actor
from synapse.errors import Conflict
from workflows.models import Delivery, Run
from workflows.runs import end_notices, hints, run_spans
from workflows.transitions import approvals, deliveries

STATUS_OF = {
    Run.Outcome.OK: Run.Status.COMPLETED,
    Run.Outcome.EMPTY: Run.Status.COMPLETED,
    Run.Outcome.PARTIAL: Run.Status.COMPLETED,
    Run.Outcome.ERROR: Run.Status.FAILED,
    Run.Outcome.BUDGET_DENIED: Run.Status.FAILED,
    Run.Outcome.APPROVAL_EXPIRED: Run.Status.FAILED,
    Run.Outcome.REJECTED: Run.Status.CANCELLED,
    Run.Outcome.REPLACED: Run.Status.CANCELLED,
    Run.Outcome.SKIPPED: Run.Status.CANCELLED,
    Run.Outcome.CANCELLED: Run.Status.CANCELLED,
}


class ActiveRun(NamedTuple):
    id: UUID
    status: str
    intended_at: datetime | None
    window_start: datetime | None
    stop_requested: str


def active_by_schedule(schedule_ids: Collection[UUID]) -> dict[UUID, list[ActiveRun]]:
    """Each schedule's queued, running and waiting runs, oldest first, in one query."""
    active = Run.objects.filter(status__in=Run.ACTIVE, parent=None, rehearsal=False)
    rows = active.extra(where=["schedule_id = ANY(%s::uuid[])"], params=[ids.array(schedule_ids)]).order_by("id")
    found = defaultdict(list)
    for schedule_id, *run in rows.values_list("schedule_id", *ActiveRun._fields):
        found[schedule_id].append(ActiveRun(*run))
    return found


def lock(run: Run) -> Run:
    """Lock the root and then the run, as every decision about a run does, and return the run as it is now."""
    locking = Run.objects.select_for_update(no_key=True)
    root = locking.get(pk=run.root_id)
    return root if run.pk == root.pk else locking.get(pk=run.pk)


def lock_by_id(run_id: UUID) -> None:
    """As `lock`, for a caller that does not read the run."""
    with connection.cursor() as cursor:
        cursor.execute(LOCK, {"id": run_id})


LOCK = """
SELECT FROM workflows_run WHERE id IN (%(id)s, (SELECT root_id FROM workflows_run WHERE id = %(id)s))
ORDER BY id <> root_id FOR NO KEY UPDATE
"""


def lock_for_replace(run_ids: Collection[UUID]) -> set[UUID]:
    """Lock these root runs, and return those that may be replaced: the ones that have begun no write.

    A run that someone else has locked is skipped, and is not returned.
    """
    locked = set(
        Run.objects.filter(pk__in=run_ids).select_for_update(no_key=True, skip_locked=True).values_list("pk", flat=True)
    )
    # A later statement than the lock, so it sees a write that began just before.
    begun = Delivery.objects.filter(Q(run__in=locked) | Q(run__parent__in=locked), sends__gt=0)
    return locked - set(begun.values_list("run__root_id", flat=True))


def replace(run_ids: Collection[UUID], *, now: datetime) -> set[UUID]:
    """Stop runs that `lock_for_replace` returned, and return those that have stopped. A running one stops soon."""
    for run in Run.objects.filter(pk__in=run_ids):
        stop(run, Run.Outcome.REPLACED, by="system:clock", now=now)
    return set(Run.objects.filter(pk__in=run_ids).exclude(status__in=Run.ACTIVE).values_list("pk", flat=True))


@transaction.atomic
def cancel(actor: Actor, run: Run) -> None:
    """Cancel a run and its children. One that a worker holds stops when its current call ends."""
    run = lock(run)
    if not run.is_active:
        raise Conflict(f"This run has already ended: it is {run.status}.", code="run_ended")
    actor.record("run.cancel_requested", run.pk)
    stop(run, Run.Outcome.CANCELLED, by=actor.label, now=clock.now())


def stop(run: Run, outcome: Run.Outcome, *, by: str, now: datetime, error: str = "") -> None:
    """End a run and its children, or ask the workers that hold them to. The caller holds the root's lock."""
    stop_all([run.pk], outcome, by=by, now=now, error=error)


def stop_all(run_ids: Collection[UUID], outcome: Run.Outcome, *, by: str, now: datetime, error: str = "") -> None:
    """As `stop`, for many runs at once."""
    family = Run.objects.filter(Q(pk__in=run_ids) | Q(parent__in=run_ids), status__in=Run.ACTIVE)
    # Locked first, so that no worker claims one between the two updates.
    list(family.select_for_update(no_key=True).order_by("pk").values_list("pk"))
    family.filter(status=Run.Status.RUNNING, stop_requested="").update(stop_requested=outcome)
    end(family.exclude(status=Run.Status.RUNNING), outcome, by=by, now=now, error=error)


def end(runs: QuerySet[Run], outcome: Run.Outcome, *, by: str, now: datetime, error: str = "", code: str = "") -> None:
    """Give runs their final state, and close what they leave open. The caller holds the root's lock."""
    ending = list(runs.only("organization_id", "parent_id", "schedule_id", "tenant_id"))
    run_ids = [run.pk for run in ending]
    if not run_ids:
        return
    status = STATUS_OF[outcome]
    Run.objects.filter(pk__in=run_ids).update(
        status=status,
        outcome=outcome,
        error=error,
        error_code=code or (outcome if error else ""),
        waiting_for="",
        stop_requested="",
        runnable_at=None,
        lease_expires_at=None,
        finished_at=now,
    )
    if status != Run.Status.COMPLETED:
        approvals.cancel_for_ended_runs(run_ids, by=by, now=now)
        deliveries.close_for_ended_runs(run_ids, by=by, now=now)
    data = {"outcome": outcome, "code": code}
    trail.record_many(
        trail.NewEvent(run.organization_id, now, f"run.{status}", by, "run", run.pk, None, data) for run in ending
    )
    end_notices.write(run_ids)
    run_spans.send_after_commit(run_ids)
    make_way(ending, now=now)


def make_way(ended: Collection[Run], *, now: datetime, by_their_worker: bool = False) -> None:
    """Wake what waited for these children to end: held-back siblings, their parent, and the same tenant's next run.

    The caller holds the root's lock.
    """
    if scheduled := [run for run in ended if run.parent_id and run.schedule_id]:
        schedule_ids, tenant_ids = {run.schedule_id for run in scheduled}, {run.tenant_id for run in scheduled}
        with connection.cursor() as cursor:
            cursor.execute(_WAKE_SUCCESSORS, [now, list(schedule_ids), list(tenant_ids)])
    for parent_id, count in Counter(run.parent_id for run in ended if run.parent_id).items():
        advance_children(parent_id, now=now, free_threads=count if by_their_worker else 0)


# Wakes the runs that wait for the same tenant's earlier run. They have other roots, so a locked one is skipped: it
# looks again by itself within a minute.
_WAKE_SUCCESSORS = """
UPDATE workflows_run SET runnable_at = %s WHERE id = ANY (ARRAY(
    SELECT id FROM workflows_run
    WHERE schedule_id = ANY (%s::uuid[]) AND tenant_id = ANY (%s::bigint[]) AND parent_id IS NOT NULL
        AND status = 'waiting' AND waiting_for = 'earlier_run'
    FOR NO KEY UPDATE SKIP LOCKED
))
"""


def advance_children(parent_id: UUID, *, now: datetime, free_threads: int = 0) -> None:
    """Release held-back children into the free places, or wake the parent once all have ended.

    The caller holds the root's lock. A worker passes the `free_threads` for which it is about to claim runs itself.
    """
    with connection.cursor() as cursor:
        cursor.execute(_ADVANCE, {"parent": parent_id, "now": now})
        released, all_ended = cursor.fetchone()
    if released > free_threads:
        hints.send_after_commit(released)
    elif released:
        hints.offer_after_commit()
    elif all_ended:
        wake(parent_id, Run.Wait.CHILDREN, now=now)


# Returns how many children it released, and whether all have ended. BETWEEN, in place of =, keeps the parent in the
# ORDER BY, so that the planner must take the index of held-back children.
_ADVANCE = """
WITH free (places) AS MATERIALIZED (
    SELECT coalesce(max_children, 0)
        - (SELECT count(*) FROM workflows_run WHERE parent_id = %(parent)s AND status = 'running')
        - (SELECT count(*) FROM workflows_run
           WHERE parent_id = %(parent)s AND status = 'queued' AND runnable_at IS NOT NULL)
    FROM workflows_run WHERE id = %(parent)s
), released AS (
    UPDATE workflows_run SET runnable_at = %(now)s WHERE id = ANY (ARRAY(
        SELECT id FROM workflows_run
        WHERE parent_id BETWEEN %(parent)s AND %(parent)s AND status = 'queued' AND runnable_at IS NULL
        ORDER BY parent_id, id LIMIT (SELECT greatest(places, 0) FROM free)
    ))
    RETURNING id
)
SELECT count(*), count(*) = 0 AND (SELECT places > 0 FROM free) AND NOT EXISTS (
    SELECT FROM workflows_run WHERE parent_id = %(parent)s AND status IN ('queued', 'running', 'waiting')
) FROM released
"""


def wake(run_id: UUID, waiting_for: Run.Wait, *, now: datetime) -> None:
    """Queue a waiting run again, if this is what it waits for. The caller holds the root's lock."""
    wake_all([run_id], waiting_for, now=now)


def wake_all(run_ids: Collection[UUID], waiting_for: Run.Wait, *, now: datetime) -> None:
    """As `wake`, for many runs at once."""
    # A parallel loop that waits for both a delivery and an approval shows the delivery.
    also = [Run.Wait.DELIVERY] if waiting_for == Run.Wait.APPROVAL else []
    with connection.cursor() as cursor:
        cursor.execute(_WAKE, [now, ids.array(run_ids), [waiting_for, *also]])
        by_parent = Counter(parent_id for (parent_id,) in cursor.fetchall())
    if without_a_parent := by_parent.pop(None, 0):
        hints.send_after_commit(without_a_parent)
    for parent_id in by_parent:
        advance_children(parent_id, now=now)


# A child goes back in line. Otherwise workers would claim all those of one decision, only to put most of them back.
_WAKE = """
UPDATE workflows_run SET status = 'queued', waiting_for = '', runnable_at = CASE WHEN parent_id IS NULL THEN %s END
WHERE id = ANY (%s::uuid[]) AND status = 'waiting' AND waiting_for = ANY (%s::text[])
RETURNING parent_id
"""
