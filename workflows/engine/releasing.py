"""Every way in which a worker lets go of a run: it ends, waits, or goes back into the queue."""

import logging
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Min, QuerySet

from synapse import clock, ids
from synapse.database import prepared
from workflows.engine import checkpoints, completions, suspects
from workflows.engine.completions import WORKER, Completion
from workflows.engine.holding import NO_BITMAP_SCANS, Claim
from workflows.engine.interruptions import Suspend
from workflows.models import Checkpoint, Run
from workflows.outages import lines
from workflows.runs import hints, runs

logger = logging.getLogger(__name__)


def finish(
    held: Claim,
    outcome: Run.Outcome,
    *,
    output: Any = None,
    error: str = "",
    code: str = "",
    last_step: Checkpoint | None = None,
    evidence: dict[str, int] | None = None,  # For the audit event, if it completes.
) -> None:
    """End a run with this outcome or, if someone has asked it to stop, with the outcome that they asked for."""
    with held.fenced(lock_root=True):
        if held.stop_requested:
            if last_step:
                held.save(last_step)
            end_if_asked_to_stop(held.still_held(), held.stop_requested)
            return
        if runs.STATUS_OF[outcome] == Run.Status.COMPLETED:
            completions.record(
                [(held.run, held.worked_seconds, Completion(outcome, output, code, last_step, evidence))]
            )
            if held.run.parent_id:
                runs.make_way([held.run], now=clock.now(), by_their_worker=True)
        else:
            runs.end(held.still_held(), outcome, by=WORKER, now=clock.now(), error=error, code=code)
    logger.info("A run ended: %s.", code or outcome)


def finish_together(done: Mapping[Claim, Completion]) -> list[Claim]:
    """Complete many runs at once, waiting for no lock. Return the rest, for which the caller must call `finish`."""
    if roots := [held.run.root_id for held in done if held.run.parent_id]:
        with prepared.transaction(_LOCK_FREE_ROOTS, params={"roots": ids.array(roots)}) as [locked]:
            busy = set(roots).difference(row[0] for row in locked)
            free = [held for held in done if held.run.root_id not in busy]
            completed = completions.record((held.run, held.worked_seconds, done[held]) for held in free)
            ended = [held.run for held in free if held.run.pk in completed]
            runs.make_way(ended, now=clock.now(), by_their_worker=True)
    else:
        completed = completions.record((held.run, held.worked_seconds, each) for held, each in done.items())
    for held, completion in done.items():
        if held.run.pk in completed:
            about = {"run_id": str(held.run.pk), "schedule_id": held.run.schedule_id and str(held.run.schedule_id)}
            logger.info("A run ended: %s.", completion.code or completion.outcome, extra=about)
    return [held for held in done if held.run.pk not in completed]


_LOCK_FREE_ROOTS = f"""
SELECT id, {NO_BITMAP_SCANS} FROM workflows_run WHERE id = ANY (%(roots)s::uuid[]) FOR NO KEY UPDATE SKIP LOCKED
"""


def suspend(held: Claim, wait: Suspend) -> None:
    """Release a run to wait. If what it waits for has happened meanwhile, queue it again at once."""
    with held.fenced(lock_root=True):
        if end_if_asked_to_stop(held.still_held(), held.stop_requested):
            return
        if wait.still():
            why = {"waiting_for": wait.waiting_for, "waiting_detail": wait.detail, "gate_id": wait.gate_id}
            release(held.still_held(), Run.Status.WAITING, wait.until, **why)
            if wait.gate_id:
                lines.joined(wait.gate_id)
        else:
            release(held.still_held(), Run.Status.QUEUED, clock.now())
        if held.run.parent_id:
            runs.advance_children(held.run.parent_id, now=clock.now(), free_threads=1)


def take_turn(held: Claim) -> bool:
    """Whether a fan-out's child may work now, within its parent's limit. If not, it is put back in line.

    A first attempt already has a place. A child that a timer has woken may find them all taken.
    """
    assert held.run.parent_id
    return held.run.attempt == 1 or not held.write(_BACK_IN_LINE, {"parent": held.run.parent_id})


# A child that has been let in, and that no worker has claimed yet, holds its place already.
_BACK_IN_LINE = f"""
UPDATE workflows_run SET status = 'queued', runnable_at = NULL, lease_expires_at = NULL
WHERE {checkpoints.HELD} AND stop_requested = ''
    AND (SELECT count(*) FROM workflows_run WHERE parent_id = %(parent)s AND status = 'running') + (
        SELECT count(*) FROM workflows_run
        WHERE parent_id = %(parent)s AND status = 'queued' AND runnable_at IS NOT NULL AND attempt = 0
    ) > coalesce((SELECT max_children FROM workflows_run WHERE id = %(parent)s), 0)
RETURNING id
"""


def hand_back(held: Claim) -> None:
    """Queue the run for another worker, without counting a crash."""
    with held.fenced(lock_root=True):
        if not end_if_asked_to_stop(held.still_held(), held.stop_requested):
            release(held.still_held(), Run.Status.QUEUED, clock.now())
            hints.send_after_commit()


def give_way(held: Claim) -> None:
    """Queue a run that has given up its thread, ahead of its organization's runs that have not begun."""
    with held.fenced(lock_root=True):
        if end_if_asked_to_stop(held.still_held(), held.stop_requested):
            return
        now = clock.now()
        not_begun = Run.objects.filter(organization=held.run.organization_id, runnable_at__lte=now, attempt=0)
        # Only just ahead, because this time also says how long the queue has been kept waiting.
        first = not_begun.aggregate(first=Min("runnable_at"))["first"]
        release(held.still_held(), Run.Status.QUEUED, first - timedelta(microseconds=1) if first else now)


def clear(held: Claim) -> None:
    """Let a suspect share a worker again, if it has got past the place where its workers died."""
    if held.has_progressed and suspects.may_be_cleared(held.run):
        held.still_held().update(cleared=True)


def end_if_asked_to_stop(row: QuerySet[Run], stop_requested: str) -> bool:
    """End the run if someone has asked it to stop, and return whether they had."""
    if stop_requested:
        runs.end(row, Run.Outcome(stop_requested), by=WORKER, now=clock.now())
    return bool(stop_requested)


def release(row: QuerySet[Run], status: Run.Status, runnable_at: datetime | None, **more: object) -> None:
    row.update(status=status, runnable_at=runnable_at, lease_expires_at=None, **more)
