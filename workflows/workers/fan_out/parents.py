"""A parent's work: make the children, wait for them, and sum them up."""

from collections import Counter
from functools import cache, partial
from typing import Any
from zoneinfo import ZoneInfoNotFoundError

from django.db.models import Count

from synapse import clock, ids
from synapse.accounts.models import Tenant
from synapse.database import locks
from synapse.formats import zones
from workflows.definition import FanOut
from workflows.engine import claims
from workflows.engine.execution import Execution
from workflows.engine.interruptions import StepFailed, Suspend
from workflows.models import Checkpoint, Run, RunPayload
from workflows.models.runs import STEPS_FAILED
from workflows.runs import queue, runs
from workflows.workers.fan_out import children, selection
from workflows.workers.fan_out.selection import Serving

MAX_CHILDREN = 200_000
REHEARSED_CHILDREN = 3

_INHERITED = (
    "organization_id",
    "workflow_id",
    "version_id",
    "triggered_by",
    "started_by_id",
    "root_id",
    "schedule_id",
    "intended_at",
    "acts_as_id",
    "rehearsal",
)


def play(execution: Execution) -> None:
    made = execution.checkpoint("(tenants)", "fan_out", partial(_make_children, execution))
    family = Run.objects.filter(parent=execution.run.pk)
    active = family.filter(status__in=Run.ACTIVE)
    if made["children"] and active.exists():
        raise Suspend(Run.Wait.CHILDREN, still=active.exists)
    with execution.claim.fenced():
        # Counted under the lock, since a person may have just retried a child.
        counts = Counter(dict(family.values_list("status").annotate(Count("pk"))))
        if any(counts[status] for status in Run.ACTIVE):
            raise Suspend(Run.Wait.CHILDREN, still=active.exists)
        summary = {"children": counts.total(), **{name: counts[name] for name in ("completed", "failed", "cancelled")}}
        code = STEPS_FAILED if not counts["failed"] and family.filter(outcome=Run.Outcome.PARTIAL).exists() else ""
        outcome = Run.Outcome.PARTIAL if counts["failed"] or code else Run.Outcome.OK
        claims.finish(execution.claim, outcome, output=summary, code=code, evidence=summary)


def _make_children(execution: Execution, checkpoint: Checkpoint) -> dict[str, Any]:
    parent, fan_out = execution.run, execution.definition.fan_out
    assert fan_out
    checkpoint.input = {"where": fan_out.where, "local_hour": fan_out.local_hour}
    wanted, lost_zones = _select(execution, fan_out)
    if not wanted and parent.attempt == 1:  # As for most quarter hours of a `local_hour` schedule.
        return {"selected": 0, "children": 0}
    payload = RunPayload.objects.filter(run=parent.pk).first() or RunPayload()
    family = Run.objects.filter(parent=parent.pk)
    with execution.claim.fenced():
        execution.claim.stop_if_asked()
        if not family.exists():  # A worker may have died between making them and saying so.
            new = wanted[:REHEARSED_CHILDREN] if parent.rehearsal else _not_yet_served(parent, wanted)
            now = clock.now()
            queue.enqueue_many([_child(parent, payload, tenant_id, serving) for tenant_id, serving in new])
            execution.claim.still_held().update(max_children=fan_out.max_concurrent)
            if lost_zones:
                lost, error = family.filter(tenant__in=lost_zones), "The tenant's time zone is unknown. Correct it."
                runs.end(lost, Run.Outcome.ERROR, by=claims.WORKER, now=now, error=error)
            children.skip_stale(family, payload.fan_out or {}, as_of=parent.created_at)
            runs.advance_children(parent.pk, now=now)
        return {"selected": len(wanted), "children": family.count()}


def _select(execution: Execution, fan_out: FanOut) -> tuple[list[tuple[int, Serving]], set[int]]:
    parent = execution.run
    start, end = parent.window_start or parent.created_at, parent.window_end or parent.created_at
    tenants = Tenant.objects.filter(organization=parent.organization_id, attributes__contains=fan_out.where)
    if execution.tenant:
        tenants = tenants.filter(pk=execution.tenant.pk)
    servings_in = cache(lambda zone: selection.servings(fan_out, zones.load(zone), start, end))
    chosen, lost_zones, count = [], set(), 0
    for tenant_id, zone in tenants.order_by("pk").values_list("pk", "timezone"):
        try:
            servings = servings_in(zone)
        except (ZoneInfoNotFoundError, ValueError):
            servings = servings_in("UTC")  # So that it fails once a day, where people will see it.
            lost_zones.add(tenant_id)
        if servings:
            chosen.append((tenant_id, servings))
        if (count := count + len(servings)) > MAX_CHILDREN:
            raise StepFailed(f"A run can have at most {MAX_CHILDREN:,} children.", code="too_many_children")
    turn = Run.objects.filter(tenant=chosen[0][0], workflow=parent.workflow_id).count() if chosen else 0
    return [
        (tenant_id, each) for tenant_id, servings in selection.rotated(chosen, turn) for each in servings
    ], lost_zones


def _not_yet_served(parent: Run, wanted: list[tuple[int, Serving]]) -> list[tuple[int, Serving]]:
    """The windows of run now and of the next planned time overlap, but a tenant's day is served once."""
    dates = {serving.local_date for _, serving in wanted} - {None}
    if not (dates and parent.schedule_id):
        return wanted
    locks.hold(f"fan out {parent.schedule_id}")
    earlier = Run.objects.filter(schedule_id=parent.schedule_id, local_date__in=dates, rehearsal=False)
    served = set(earlier.values_list("tenant", "local_date"))
    return [(tenant_id, serving) for tenant_id, serving in wanted if (tenant_id, serving.local_date) not in served]


def _child(parent: Run, payload: RunPayload, tenant_id: int, serving: Serving) -> queue.NewRun:
    return queue.NewRun(
        id=ids.new(),
        parent_id=parent.pk,
        tenant_id=tenant_id,
        created_at=clock.now(),
        runnable_at=None,
        inputs=payload.inputs,
        task=payload.task,
        **serving._asdict(),
        **{name: getattr(parent, name) for name in _INHERITED},
    )
