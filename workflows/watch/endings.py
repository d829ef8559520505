"""Alerts about runs that failed, went on after failures, were skipped or were empty.

There is one alert for each series: the runs of one schedule, or one workflow, for one tenant. Each ended run is read
once, from an index of those not yet seen, so the size of history does not matter.
"""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta
from itertools import product
from typing import Any
from uuid import UUID

from django.db.models import Exists, F, OuterRef, Q, QuerySet

from synapse.alerts import preferences
from synapse.alerts.findings import Ending, Finding, Survey, check
from synapse.alerts.models import Alert, How, Kind
from synapse.alerts.preferences import Preferences
from workflows.models import Run
from workflows.models.runs import IS_PARENT, STEPS_FAILED, UNWATCHED
from workflows.runs import handled
from workflows.watch import subjects

BATCH = 5000
GATHER = timedelta(minutes=10)
# An alert lapses when its series has gone quiet for this long: it may never run again.
SCHEDULED_LAPSE = timedelta(days=35)
UNSCHEDULED_LAPSE = timedelta(days=1)

_SUSPICIOUS = Q(outcome=Run.Outcome.EMPTY, error_code="empty_despite_activity")
_EMPTY = Q(outcome=Run.Outcome.EMPTY)

_WHOLE = ~Q(outcome=Run.Outcome.PARTIAL) | handled.only_rejections()

_RECOVERY = {
    Kind.STEPS_FAILED: "A later run completed with no step failing. What failed in the earlier one stays failed.",
    Kind.RUN_FAILED: "A later run completed. The one that failed stays failed.",
    Kind.TENANT_MISSED: "A later run for this tenant completed. The skipped one was not made up for.",
    Kind.EMPTY_DESPITE_ACTIVITY: "A later run had something to send, or saw no activity.",
    Kind.EMPTY_IN_A_ROW: "A later run had something to send.",
}

Describe = Callable[[Run, Preferences], str | None]


@check(Kind.RUN_FAILED)
def run_failed(now: datetime) -> Survey:
    def describe(run: Run, prefs: Preferences) -> str:
        return (
            f"A run of the {subjects.title(run, prefs)} failed ({(run.error_code or run.outcome).replace('_', ' ')})."
        )

    return _survey(Kind.RUN_FAILED, _new_findings(Q(status=Run.Status.FAILED), describe, now), Q(), now)


@check(Kind.STEPS_FAILED)
def steps_failed(now: datetime) -> Survey:
    """Find runs that went on after a failure. A parent is left to its children, and a rejection is no failure."""
    newest = _newest_unseen(Q(error_code=STEPS_FAILED), now, only=~IS_PARENT & ~handled.only_rejections())
    failures = handled.by_run([run.pk for run in newest.values()])

    def describe(run: Run, prefs: Preferences) -> str:
        where = handled.in_words([each for each in failures.get(run.pk, ()) if not each.rejected])
        return f"A run of the {subjects.title(run, prefs)} went on after a failure in {where or 'a step'}."

    return _survey(Kind.STEPS_FAILED, _findings(newest, describe), _WHOLE, now)


@check(Kind.TENANT_MISSED)
def tenant_missed(now: datetime) -> Survey:
    """Find tenants' runs that were skipped as too late. Their parent ran, so the check for missing runs cannot."""

    def describe(run: Run, prefs: Preferences) -> str | None:
        summary = f"A run of the {subjects.title(run, prefs)} was skipped, because it was too late."
        return summary if run.error_code == "stale" else None

    return _survey(Kind.TENANT_MISSED, _new_findings(Q(outcome=Run.Outcome.SKIPPED), describe, now), Q(), now)


@check(Kind.EMPTY_DESPITE_ACTIVITY)
def empty_despite_activity(now: datetime) -> Survey:
    def describe(run: Run, prefs: Preferences) -> str:
        return f"A run of the {subjects.title(run, prefs)} had nothing to send, although it saw activity."

    return _survey(Kind.EMPTY_DESPITE_ACTIVITY, _new_findings(_SUSPICIOUS, describe, now), ~_SUSPICIOUS, now)


@check(Kind.EMPTY_IN_A_ROW)
def empty_in_a_row(now: datetime) -> Survey:
    def describe(run: Run, prefs: Preferences) -> str | None:
        if not prefs.empty_in_a_row or (run.version.fans_out and not run.parent_id):
            return None
        series = _completed().filter(schedule_id=run.schedule_id, tenant=run.tenant_id).order_by("-pk")
        latest = list(series.values_list("outcome", flat=True)[: prefs.empty_in_a_row])
        if latest.count(Run.Outcome.EMPTY) < prefs.empty_in_a_row:
            return None
        return f"The {subjects.title(run, prefs)} has had nothing to send {prefs.empty_in_a_row} times in a row."

    return _survey(Kind.EMPTY_IN_A_ROW, _new_findings(_EMPTY & ~_SUSPICIOUS, describe, now), ~_EMPTY, now)


def _new_findings(ending: Q, describe: Describe, now: datetime) -> list[Finding]:
    return _findings(_newest_unseen(ending, now), describe)


def _newest_unseen(ending: Q, now: datetime, *, only: Q | None = None) -> dict[str, Run]:
    """By series, the newest unseen run that ended in this way, among those that match `only`.

    It marks the runs as seen, in the transaction that raises their alerts.
    """
    unseen = Run.objects.filter(UNWATCHED, ending)
    ready = unseen.exclude(subjects.gathering("parent", "finished_at", longest=GATHER, now=now)).order_by("finished_at")
    seen = list(ready.select_for_update(no_key=True, skip_locked=True).values_list("pk", flat=True)[:BATCH])
    Run.objects.filter(pk__in=seen).update(watched_attempt=F("attempt"))
    runs = (
        Run.objects.filter(only or Q(), pk__in=seen, rehearsal=False)
        .prefetch_related("workflow", "version", "tenant")
        .order_by("pk")
    )
    return {f"{run.schedule_id or run.workflow_id}/{run.tenant_id or ''}": run for run in runs}


def _findings(newest: dict[str, Run], describe: Describe) -> list[Finding]:
    prefs_by_schedule = preferences.of({run.schedule_id for run in newest.values()})
    return [
        subjects.finding(run, cause, summary, f"/admin/workflows/run/{run.pk}/change/")
        for cause, run in newest.items()
        if (run.schedule_id is None or run.schedule_id in prefs_by_schedule)
        and (summary := describe(run, prefs_by_schedule.get(run.schedule_id, preferences.DEFAULTS)))
    ]


def _survey(kind: Kind, findings: list[Finding], healthy: Q, now: datetime) -> Survey:
    """These findings, and the open alerts that are over. `healthy` matches a run that shows recovery."""
    over = _endings_by_run(kind, healthy, now)

    def ended(alerts: Sequence[Alert], now: datetime) -> list[Ending]:
        return [over[alert.run_id] for alert in alerts]

    return Survey(findings, Q(run_id__in=list(over)), ended)


def _endings_by_run(kind: Kind, healthy: Q, now: datetime) -> dict[UUID | None, Ending]:
    """How each open alert that is over has ended, by the id of its run. If several ways apply, the last listed wins."""
    blamed = dict(Alert.objects.filter(kind=kind, status=Alert.Status.OPEN).values_list("run_id", "schedule_id"))
    if not blamed:
        return {}
    runs = Run.objects.filter(pk__in=list(blamed))
    lapsed = runs.filter(
        Q(finished_at__lt=now - SCHEDULED_LAPSE) | Q(schedule_id=None, finished_at__lt=now - UNSCHEDULED_LAPSE)
    )
    existing = {None, *preferences.of(set(blamed.values()))}
    deleted = [run_id for run_id, schedule_id in blamed.items() if schedule_id not in existing]
    recovered = runs.filter(pk__in=list(_recovered(runs, healthy)))
    whole = healthy & _WHOLE
    retried = recovered.filter(whole, status=Run.Status.COMPLETED)
    ways = [
        (
            lapsed.values_list("pk", flat=True),
            Ending(How.LAPSED, "No run has gone well since, and it is too old to keep open."),
        ),
        (deleted, Ending(How.UNWATCHED, "The schedule was deleted.")),
        (
            recovered.values_list("pk", flat=True),
            Ending(How.SUPERSEDED, "A run has ended since, but with tenants or steps that failed."),
        ),
        (_recovered(recovered, whole), Ending(How.FIXED, _RECOVERY[kind])),
        (retried.values_list("pk", flat=True), Ending(How.FIXED, "The run was retried, and completed.")),
    ]
    return {run_id: ending for run_ids, ending in ways for run_id in run_ids}


def _recovered(runs: QuerySet[Run], healthy: Q) -> Iterator[UUID]:
    """The ids of those runs whose series has since had a healthy completed run, or that are now one themselves."""
    # A query for each shape of series, because "equal or both null" can use no index.
    for scheduled, for_tenant in product((True, False), repeat=2):
        same: dict[str, Any] = {
            "schedule_id": OuterRef("schedule_id") if scheduled else None,
            "tenant": OuterRef("tenant") if for_tenant else None,
            **({} if scheduled else {"workflow": OuterRef("workflow")}),
        }
        later = _completed().filter(healthy, pk__gte=OuterRef("pk"), **same).values("pk")
        shaped = runs.filter(schedule_id__isnull=not scheduled, tenant__isnull=not for_tenant)
        # Not as a filter: that is planned as a join, which may read every run.
        answers = shaped.annotate(recovered=Exists(later)).values_list("pk", "recovered")
        yield from (run_id for run_id, recovered in answers if recovered)


def _completed() -> QuerySet[Run]:
    # A parent may name a tenant too, but only its child says how that tenant fared.
    return Run.objects.filter(status=Run.Status.COMPLETED, rehearsal=False).exclude(IS_PARENT, tenant__isnull=False)
