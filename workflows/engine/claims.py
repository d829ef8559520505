"""Leases on runs: giving them to a worker, renewing them, and taking back those that have lapsed."""

import json
from collections.abc import Collection
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, connection, transaction
from django.db.models import QuerySet
from django.db.models.functions import Now

from synapse import clock
from synapse.accounts.models import Tenant
from synapse.database import prepared
from synapse.formats import exact
from workflows.engine import releasing, suspects
from workflows.engine.completions import WORKER
from workflows.engine.holding import Claim
from workflows.models import Run
from workflows.models.runs import CRASHES_TO_SUSPECT
from workflows.runs import runs

MAX_CRASHES = CRASHES_TO_SUSPECT + 1  # A released name.
NOTICED_AFTER = timedelta(seconds=1)  # By then, any worker that has room has looked at the queue.


def lease() -> timedelta:
    return timedelta(seconds=settings.SYNAPSE_LEASE_SECONDS)


def claim(
    limit: int,
    *,
    after_organization: int = 0,
    organization: int | None = None,
    worked_at_most: float | None = None,
    suspects: bool | None = None,
) -> list[Claim]:
    """Lease up to `limit` due runs to this worker, in one statement.

    Organizations take turns, starting after `after_organization`, so a backlog in one starves no other. The claims come
    back in that order: pass the last one's organization to the next call. The other arguments narrow the choice. A
    caller that holds several runs at once passes `suspects=False`.
    """
    params = {"limit": limit, "after": after_organization, "now": clock.now(), "lease": lease()}
    params |= {"organization": organization, "worked": worked_at_most, "suspects": suspects}
    [rows] = prepared.run(_CLAIM, params=params)
    taken = [_claim_of(*row) for row in rows]
    return sorted(taken, key=lambda held: (held.run.organization_id <= after_organization, held.run.organization_id))


def _claim_of(inputs: str | None, task: str | None, scopes: Any, tenant: str | None, *columns: Any) -> Claim:
    run = Run.from_db(DEFAULT_DB_ALIAS, _COLUMNS, columns)
    if tenant:
        row, fields = json.loads(tenant), Tenant._meta.concrete_fields
        run.tenant = Tenant.from_db(DEFAULT_DB_ALIAS, list(row), [each.to_python(row[each.column]) for each in fields])
    return Claim(run, exact.loads(inputs or "{}"), task or "", scopes=dict(scopes))


_COLUMNS = [field.attname for field in Run._meta.concrete_fields]
# Lists the organizations that have runs in the queue, with one index probe for each. `runnable_at` in the ORDER BY
# keeps the planner on the index of the queue.
_WITH_RUNS = """
WITH RECURSIVE with_runs (id) AS (
    (SELECT organization_id FROM workflows_run WHERE runnable_at IS NOT NULL
        ORDER BY organization_id, runnable_at LIMIT 1)
    UNION ALL
    SELECT (
        SELECT organization_id FROM workflows_run WHERE runnable_at IS NOT NULL AND organization_id > w.id
        ORDER BY organization_id, runnable_at LIMIT 1
    )
    FROM with_runs w WHERE w.id IS NOT NULL
)"""
# Whether a run may be claimed for the organization `o`.
_IS_DUE = f"""
organization_id = o.id AND runnable_at <= %(now)s AND NOT (o.frozen AND waiting_for = 'freeze')
AND (%(worked)s::float8 IS NULL OR worked_seconds <= %(worked)s)
AND (%(suspects)s::bool IS NULL OR (crashes >= {CRASHES_TO_SUSPECT} AND NOT cleared) = %(suspects)s)
"""
_CLAIM = f"""
-- 1. List the organizations that have runs in the queue.
{_WITH_RUNS},
-- 2. Keep those with a run that is due, starting after the organization that was served last.
served AS MATERIALIZED (
    SELECT o.id, o.frozen FROM with_runs JOIN accounts_organization o USING (id), LATERAL (
        SELECT FROM workflows_run
        WHERE {_IS_DUE}
        ORDER BY runnable_at LIMIT 1
    ) any_due
    WHERE %(organization)s::bigint IS NULL OR o.id = %(organization)s
    ORDER BY o.id <= %(after)s, o.id LIMIT %(limit)s::bigint
)
-- 3. Lease an equal share of the oldest due runs of each, skipping rows that someone else has locked.
UPDATE workflows_run SET
    status = 'running', runnable_at = NULL, attempt = attempt + 1,
    waiting_for = '', waiting_detail = '', gate_id = NULL,
    lease_expires_at = clock_timestamp() + %(lease)s::interval, started_at = coalesce(started_at, %(now)s)
WHERE id = ANY (ARRAY(
    SELECT due.id FROM served o, LATERAL (
        SELECT id FROM workflows_run
        WHERE {_IS_DUE}
        ORDER BY runnable_at LIMIT %(limit)s / greatest((SELECT count(*) FROM served), 1)
        FOR NO KEY UPDATE SKIP LOCKED
    ) due
))
-- 4. Return each run with its inputs, its task, the scopes of the connections that it uses, and its tenant.
RETURNING
    (SELECT inputs FROM workflows_runpayload WHERE run_id = id) AS given_inputs,
    (SELECT task FROM workflows_runpayload WHERE run_id = id) AS given_task,
    ARRAY(
        SELECT ARRAY[c.scope, c.key]::text[]
        FROM workflows_version v, jsonb_array_elements_text(v.footprint::jsonb -> 'connections') used (key), LATERAL (
            SELECT scope, key FROM workflows_connection
            WHERE organization_id = v.organization_id AND key = used.key LIMIT 1
        ) c
        WHERE v.id = version_id
    ) AS scopes,
    (SELECT to_json(tenant)::text FROM accounts_tenant tenant WHERE tenant.id = workflows_run.tenant_id) AS tenant,
    {", ".join(_COLUMNS)}
"""


def waiting() -> dict[int, list[float]]:
    """The head of each organization's queue, as how long each run has worked, least first. It leaves out suspects."""
    with connection.cursor() as cursor:
        cursor.execute(_WAITING, {"now": clock.now() - NOTICED_AFTER, "worked": None, "suspects": False})
        return dict(cursor.fetchall())


_WAITING = f"""
{_WITH_RUNS}
SELECT o.id, head.worked FROM with_runs JOIN accounts_organization o USING (id), LATERAL (
    SELECT array_agg(worked_seconds ORDER BY worked_seconds) AS worked FROM (
        SELECT worked_seconds FROM workflows_run WHERE {_IS_DUE} ORDER BY runnable_at LIMIT 200
    ) due
) head
WHERE head.worked IS NOT NULL LIMIT 200
"""


def renew(held: Collection[Claim]) -> None:
    """Extend the leases of the runs that this worker still holds."""
    with connection.cursor() as cursor:
        cursor.execute(
            _RENEW,
            [f"{settings.SYNAPSE_LEASE_SECONDS}s", [each.run.pk for each in held], [each.run.attempt for each in held]],
        )


# A locked row is skipped, since waiting for it would let every other lease of this worker lapse. If the run's own
# thread holds the lock, its write has extended the lease.
_RENEW = """
UPDATE workflows_run SET lease_expires_at = clock_timestamp() + %s::interval
WHERE id = ANY (ARRAY(
    SELECT run.id FROM workflows_run run JOIN unnest(%s::uuid[], %s::int[]) AS held (id, attempt) USING (id, attempt)
    WHERE status = 'running' FOR NO KEY UPDATE OF run SKIP LOCKED
))
"""


def lapsed() -> QuerySet[Run]:
    """Running runs whose lease has expired."""
    return Run.objects.filter(status=Run.Status.RUNNING, lease_expires_at__lt=Now())


def reclaim_expired(among: Collection[UUID] | None = None) -> None:
    """Take runs away from workers that have died or stalled."""
    expired = lapsed() if among is None else lapsed().filter(pk__in=among)
    for run_id, root_id in expired.values_list("pk", "root_id"):
        with transaction.atomic():
            root = Run.objects.filter(pk=root_id).select_for_update(no_key=True, skip_locked=True).first()
            run = root and expired.filter(pk=run_id).select_for_update(no_key=True, skip_locked=True).first()
            if run:
                _reclaim(run)


def _reclaim(run: Run) -> None:
    """Queue a lapsed run again and count a crash, or fail it if it was a suspect, and so alone in its worker."""
    row = Run.objects.filter(pk=run.pk)
    if releasing.end_if_asked_to_stop(row, run.stop_requested):
        return
    if not suspects.is_suspect(run):
        releasing.release(row, Run.Status.QUEUED, run.created_at, crashes=run.crashes + 1, cleared=False)
        return
    error = f"A worker died or stalled {run.crashes + 1} times while it held this run, the last time with no other."
    runs.end(row, Run.Outcome.ERROR, by=WORKER, now=clock.now(), error=error, code="worker_lost")
