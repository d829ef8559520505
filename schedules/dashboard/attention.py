"""What waits for a person, the most pressing first."""

from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import OuterRef, QuerySet, Subquery
from django.http import HttpRequest
from django.utils.text import Truncator
from django.utils.timesince import timesince, timeuntil

from schedules import standing
from schedules.models import Schedule
from schedules.models.schedules import NEEDS_ATTENTION
from synapse import clock
from synapse.accounts.actors import Actor
from synapse.accounts.models import Organization
from synapse.accounts.roles import Right
from synapse.alerts.models import Alert, Kind
from synapse.web.admin import links
from synapse.web.admin.membership import actor_of
from workflows.models import Approval, Delivery, Run

MOST_SHOWN = 3
MOST_COUNTED = 99
FAILURES_OF = timedelta(hours=24)
# Alerts about these would repeat a concern or a banner, which come from the rows themselves and so are fresher.
_SAID_ALREADY = {
    *(Kind.APPROVAL_REQUESTED, Kind.APPROVAL_WAITING, Kind.DELIVERY_UNKNOWN, Kind.CLOCK_SILENT),
    *(Kind.SCHEDULE_DISABLED, Kind.SCHEDULE_SET_ASIDE, Kind.DEFERRED_TOO_LONG),
}


class Item(NamedTuple):
    name: str
    detail: str
    url: str


class Concern(NamedTuple):
    title: str
    tone: str
    how_many: str
    items: list[Item]
    all_url: str  # Empty when all are shown.


def approvals_badge(request: HttpRequest) -> str:
    return _count(_pending(actor_of(request).organization, clock.now()))


def concerns(actor: Actor, now: datetime) -> list[Concern]:
    organization = actor.organization

    def approval(row: Any) -> Item:
        detail = f"Asked {_ago(row.created_at, now)}. Expires in {timeuntil(row.expires_at, now, depth=1)}."
        return Item(_name(row, row.run), detail, links.to_row(row))

    def delivery(row: Any) -> Item:
        return Item(_name(row, row.run), "Ask the recipient, then say whether it arrived.", links.to_row(row))

    def failure(row: Any) -> Item:
        why = Truncator(row.error).chars(140) if row.error and actor.may(Right.READ_CONTENT) else ""
        return Item(
            _name(row, row), f"{_ago(row.finished_at, now)}: {why or row.get_outcome_display()}", links.to_row(row)
        )

    def schedules(state: str, title: str, tone: str, listed: str = "attention") -> Concern | None:
        rows = Schedule.objects.filter(NEEDS_ATTENTION[state], organization=organization).order_by("-pk")
        return _concern(title, tone, rows, _schedule, f"?state={listed}")

    pending = _with_run(_pending(organization, now).defer("content").order_by("pk"), "run__")
    unknown = Delivery.objects.filter(organization=organization, status=Delivery.Status.UNKNOWN)
    failed = Run.objects.filter(organization=organization, status=Run.Status.FAILED, finished_at__gt=now - FAILURES_OF)
    failed = _with_run(failed.filter(rehearsal=False).order_by("-finished_at"), "")
    alerts = Alert.objects.filter(organization=organization, status=Alert.Status.OPEN)
    alerts = alerts.filter(kind__in=sorted(set(Kind) - _SAID_ALREADY))
    # A failure of the last day has its own line. An older one's alert stays open until the schedule recovers.
    alerts = alerts.exclude(kind=Kind.RUN_FAILED, raised_at__gt=now - FAILURES_OF).order_by("kind", "cause")
    found = [
        _concern("Waiting for approval", "info", pending, approval, ""),
        _concern(
            "Deliveries that may not have arrived",
            "bad",
            _with_run(unknown.defer("content", "result"), "run__"),
            delivery,
            "?status__exact=unknown",
        ),
        schedules("self_disabled", "Schedules that disabled themselves", "bad"),
        schedules("set_aside", "Schedules set aside", "bad"),
        _concern("Failed in the last 24 hours", "bad", failed, failure, "?status__exact=failed"),
        _concern("Open alerts", "warn", alerts, _alert, "?status__exact=open"),
        schedules("deferred", "Schedules held back", "warn"),
        schedules("unreviewed", "Schedules awaiting review", "plain", "disabled"),
    ]
    return [concern for concern in found if concern]


def _concern(title: str, tone: str, rows: QuerySet, describe: Callable[[Any], Item], query: str) -> Concern | None:
    if not (count := _count(rows)):
        return None
    items = [describe(row) for row in rows[:MOST_SHOWN]]
    everything = links.to_model(rows.model) + query
    return Concern(title, tone, count, items, "" if count == str(len(items)) else everything)


def _count(rows: QuerySet) -> str:
    """Stops at a hundred: counting a backlog would cost as much as the backlog is long."""
    count = len(rows.values_list("pk")[: MOST_COUNTED + 1])
    return f"{MOST_COUNTED}+" if count > MOST_COUNTED else str(count or "")


def _pending(organization: Organization, now: datetime) -> QuerySet:
    return Approval.objects.filter(organization=organization, status=Approval.Status.PENDING, expires_at__gt=now)


def _with_run(rows: QuerySet, to_run: str) -> QuerySet:
    name = Schedule.with_deleted.filter(pk=OuterRef(f"{to_run}schedule_id")).values("name")
    related = rows.select_related(f"{to_run}workflow", f"{to_run}tenant").defer(f"{to_run}workflow__draft")
    return related.annotate(schedule_name=Subquery(name))


def _name(row: Any, run: Run) -> str:
    what = row.schedule_name or run.workflow.key
    return f"{what}, for {run.tenant}" if run.tenant else what


def _schedule(schedule: Schedule) -> Item:
    return Item(schedule.name, standing.of(schedule).sentence, links.to_row(schedule))


def _alert(alert: Alert) -> Item:
    return Item(alert.get_kind_display(), alert.summary, alert.path)


def _ago(instant: datetime, now: datetime) -> str:
    return "just now" if now - instant < timedelta(minutes=1) else f"{timesince(instant, now, depth=1)} ago"
