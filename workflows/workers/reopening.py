"""Put failed runs back in the queue, with a fresh start on attempts and outages. `retries` decides which."""

from collections.abc import Callable, Collection
from datetime import datetime
from uuid import UUID

from django.db import connection
from django.db.models import Q, QuerySet, TextField
from django.db.models.functions import Cast

from synapse.formats import exact
from workflows.engine.attempts import OUTAGE_DETAILS, THROTTLED_FOR_GOOD
from workflows.engine.replay import FAILED_AS
from workflows.models import Checkpoint, Delivery, Run
from workflows.runs import handled, hints, runs

_REOPENED = {"outcome": "", "error": "", "error_code": "", "finished_at": None, "crashes": 0, "worked_seconds": 0}
_FORGOTTEN = (*OUTAGE_DETAILS, THROTTLED_FOR_GOOD, FAILED_AS)

_SET_DETAILS = """
UPDATE workflows_checkpoint checkpoint SET details = fresh.details
FROM unnest(%s::bigint[], %s::text[]) fresh (id, details) WHERE checkpoint.id = fresh.id
"""


def reopen(*, alone: Collection[UUID], children: Collection[UUID], parents: Collection[UUID], now: datetime) -> None:
    """Queue these root runs, and these children of these parents. The caller holds the roots' locks."""
    run_ids = [*alone, *children]
    final = handled.Final(run_ids)
    _reset_checkpoints(run_ids, final)
    _reset_deliveries(run_ids, final)
    if alone:
        Run.objects.filter(pk__in=alone).update(status=Run.Status.QUEUED, runnable_at=now, **_REOPENED)
        hints.send_after_commit(len(alone))
    Run.objects.filter(pk__in=children).update(status=Run.Status.QUEUED, **_REOPENED)
    ended_parents = Run.objects.filter(pk__in=parents).exclude(status__in=Run.ACTIVE)
    ended_parents.update(status=Run.Status.WAITING, waiting_for=Run.Wait.CHILDREN, **_REOPENED)
    for parent_id in parents:
        runs.advance_children(parent_id, now=now)


def _reset_checkpoints(run_ids: list[UUID], final: handled.Final) -> None:
    unfinished = Checkpoint.objects.filter(run__in=run_ids, status__in=["failed", "waiting"])
    checkpoints = _without(final.covers, unfinished, "name") if final else unfinished
    # Without its input, a write is rendered again, and is approved again if the bytes differ.
    checkpoints.filter(status=Checkpoint.Status.FAILED).update(input=None, failures=0)
    checkpoints.filter(status=Checkpoint.Status.WAITING, failures__gt=0).update(failures=0)
    # The details are rewritten here, because Postgres's JSON functions would drop the marks of exact numbers.
    names_an_outage = Q(*(Q(text__contains=name) for name in _FORGOTTEN), _connector=Q.OR)
    found = checkpoints.alias(text=Cast("details", TextField())).filter(names_an_outage)
    fresh = {
        pk: exact.dumps({name: value for name, value in details.items() if name not in _FORGOTTEN})
        for pk, details in found.values_list("pk", "details")
    }
    if fresh:
        with connection.cursor() as cursor:
            cursor.execute(_SET_DETAILS, [list(fresh), list(fresh.values())])


def _reset_deliveries(run_ids: list[UUID], final: handled.Final) -> None:
    of_these_runs = Delivery.objects.filter(run__in=run_ids)
    # They stay failed until their step asks for them again, which may be after a new approval, or never.
    failed = of_these_runs.filter(status=Delivery.Status.FAILED)
    (_without(final.covers_write, failed, "step") if final else failed).update(failures=0)
    of_these_runs.filter(not_before__isnull=False).update(not_before=None)


def _without(is_final: Callable[[UUID, str], bool], rows: QuerySet, step_field: str) -> QuerySet:
    """The rows that belong to no handled failure. The others keep the record of what was tried."""
    return rows.filter(pk__in=[pk for pk, *work in rows.values_list("pk", "run", step_field) if not is_final(*work)])
