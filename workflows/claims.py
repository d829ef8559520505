"""A worker's hold on a run: claiming it, renewing the lease, and every way of letting go."""

import logging
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import connection, transaction
from django.db.models import QuerySet
from django.db.models.functions import Now

from synapse import clock
from workflows import hints, runs
from workflows.interruptions import HandBack, LeaseLost, Suspend
from workflows.models import Run, RunPayload

logger = logging.getLogger(__name__)

MAX_CRASHES = 3
WORKER = "system:worker"

# Organizations take turns, starting after the one served last, so a backlog in one starves no other.
_CLAIM = """
WITH RECURSIVE with_runs (id) AS (
    SELECT min(organization_id) FROM workflows_run WHERE runnable_at IS NOT NULL
    UNION ALL
    SELECT (SELECT min(organization_id) FROM workflows_run WHERE runnable_at IS NOT NULL AND organization_id > w.id)
    FROM with_runs w WHERE w.id IS NOT NULL
), served AS MATERIALIZED (
    SELECT o.id, o.frozen FROM with_runs JOIN accounts_organization o USING (id), LATERAL (
        SELECT FROM workflows_run
        WHERE organization_id = o.id AND runnable_at <= %(now)s AND NOT (o.frozen AND waiting_for = 'freeze')
        ORDER BY runnable_at LIMIT 1
    ) any_due
    ORDER BY o.id <= %(after)s, o.id LIMIT %(limit)s
)
UPDATE workflows_run SET
    status = 'running', waiting_for = '', runnable_at = NULL, attempt = attempt + 1,
    lease_expires_at = clock_timestamp() + %(lease)s, started_at = coalesce(started_at, %(now)s)
WHERE id = ANY (ARRAY(
    SELECT due.id FROM served o, LATERAL (
        SELECT id FROM workflows_run
        WHERE organization_id = o.id AND runnable_at <= %(now)s AND NOT (o.frozen AND waiting_for = 'freeze')
        ORDER BY runnable_at LIMIT %(limit)s / greatest((SELECT count(*) FROM served), 1)
        FOR NO KEY UPDATE SKIP LOCKED
    ) due
))
RETURNING *
"""

# A locked row is skipped, since waiting for it would let every other lease of this worker lapse.
_RENEW = """
UPDATE workflows_run SET lease_expires_at = clock_timestamp() + %s::interval
WHERE id = ANY (ARRAY(
    SELECT run.id FROM workflows_run run JOIN unnest(%s::uuid[], %s::int[]) AS held (id, attempt) USING (id, attempt)
    WHERE status = 'running' FOR NO KEY UPDATE OF run SKIP LOCKED
))
"""

# Matching the attempt is the fence. The timeout frees the locks if this worker freezes inside the transaction.
_FENCE = """
UPDATE workflows_run SET worked_seconds = %s WHERE id = %s AND attempt = %s AND status = 'running'
RETURNING stop_requested, set_config('idle_in_transaction_session_timeout', %s, true)
"""


@dataclass(eq=False)
class Claim:
    run: Run  # As it was when claimed.
    leaving: bool = False  # Set by a worker that is shutting down.
    stop_requested: str = ""  # As of the latest fenced write.
    _began: float = field(default_factory=time.monotonic)

    @property
    def worked_seconds(self) -> float:
        return self.run.worked_seconds + time.monotonic() - self._began

    def still_held(self) -> QuerySet[Run]:
        return Run.objects.filter(pk=self.run.pk, attempt=self.run.attempt, status=Run.Status.RUNNING)

    def stop_if_asked(self) -> None:
        if self.leaving or self.stop_requested:
            raise HandBack

    @contextmanager
    def fenced(self, *, lock_root: bool = False) -> Iterator[None]:
        """A transaction that goes ahead only while this worker still holds the run. A decision locks the root."""
        with transaction.atomic(), connection.cursor() as cursor:
            if lock_root and self.run.root_id != self.run.pk:
                Run.objects.filter(pk=self.run.root_id).select_for_update(no_key=True).exists()
            timeout = f"{max(settings.SYNAPSE_LEASE_SECONDS, 10)}s"
            cursor.execute(_FENCE, [self.worked_seconds, self.run.pk, self.run.attempt, timeout])
            row = cursor.fetchone()
            if row is None:
                raise LeaseLost(self.run.pk)
            self.stop_requested = row[0]
            yield


def lease() -> timedelta:
    return timedelta(seconds=settings.SYNAPSE_LEASE_SECONDS)


def claim(limit: int, *, after_organization: int = 0) -> list[Claim]:
    """Take up to `limit` runs, in the order in which their organizations were served."""
    params = {"limit": limit, "after": after_organization, "now": clock.now(), "lease": lease()}
    taken = Run.objects.raw(_CLAIM, params)
    return [
        Claim(run) for run in sorted(taken, key=lambda r: (r.organization_id <= after_organization, r.organization_id))
    ]


def renew(held: Collection[Claim]) -> None:
    with connection.cursor() as cursor:
        cursor.execute(
            _RENEW,
            [f"{settings.SYNAPSE_LEASE_SECONDS}s", [each.run.pk for each in held], [each.run.attempt for each in held]],
        )


def finish(held: Claim, outcome: Run.Outcome, *, output: Any = None, error: str = "", code: str = "") -> None:
    with held.fenced(lock_root=True):
        if _stopped(held.still_held(), held.stop_requested):
            return
        if output is not None:
            payload = RunPayload(run_id=held.run.pk, output=output)
            RunPayload.objects.bulk_create(
                [payload], update_conflicts=True, unique_fields=["run"], update_fields=["output"]
            )
        runs.end(held.still_held(), outcome, by=WORKER, now=clock.now(), error=error, code=code)
    logger.info("A run ended: %s.", code or outcome)


def suspend(held: Claim, wait: Suspend) -> None:
    with held.fenced(lock_root=True):
        if _stopped(held.still_held(), held.stop_requested):
            return
        if wait.still():
            _let_go(held.still_held(), Run.Status.WAITING, wait.until, waiting_for=wait.waiting_for)
        else:
            _let_go(held.still_held(), Run.Status.QUEUED, clock.now())
        if held.run.parent_id:
            runs.advance_children(held.run.parent_id, now=clock.now())


def take_turn(held: Claim) -> bool:
    """A child that an approval or a timer has woken may find every place taken. It then goes back in line."""
    assert held.run.parent_id
    with held.fenced(lock_root=True):
        held.stop_if_asked()
        places = Run.objects.values_list("max_children", flat=True).get(pk=held.run.parent_id) or 0
        if Run.objects.filter(parent=held.run.parent_id, status=Run.Status.RUNNING).count() <= places:
            return True
        _let_go(held.still_held(), Run.Status.QUEUED, None)
        return False


def hand_back(held: Claim) -> None:
    """Queue the run for another worker, without counting a crash."""
    with held.fenced(lock_root=True):
        if not _stopped(held.still_held(), held.stop_requested):
            _let_go(held.still_held(), Run.Status.QUEUED, clock.now())
            hints.send_after_commit()


def reclaim_expired() -> None:
    """Take runs away from workers that have died or stalled."""
    expired = Run.objects.filter(status=Run.Status.RUNNING, lease_expires_at__lt=Now())
    for run_id, root_id in expired.values_list("pk", "root_id"):
        with transaction.atomic():
            root = Run.objects.filter(pk=root_id).select_for_update(no_key=True, skip_locked=True).first()
            run = root and expired.filter(pk=run_id).select_for_update(no_key=True, skip_locked=True).first()
            if run:
                _take_back(run)


def _take_back(run: Run) -> None:
    row = Run.objects.filter(pk=run.pk)
    if _stopped(row, run.stop_requested):
        return
    if run.crashes + 1 < MAX_CRASHES:
        _let_go(row, Run.Status.QUEUED, run.created_at, crashes=run.crashes + 1)
        return
    error = f"A worker died or stalled {MAX_CRASHES} times while it held this run."
    runs.end(row, Run.Outcome.ERROR, by=WORKER, now=clock.now(), error=error, code="worker_lost")


def _stopped(row: QuerySet[Run], stop_requested: str) -> bool:
    """End the run if someone has asked it to stop."""
    if stop_requested:
        runs.end(row, Run.Outcome(stop_requested), by=WORKER, now=clock.now())
    return bool(stop_requested)


def _let_go(row: QuerySet[Run], status: Run.Status, runnable_at: datetime | None, **more: object) -> None:
    row.update(status=status, runnable_at=runnable_at, lease_expires_at=None, calling=None, **more)
