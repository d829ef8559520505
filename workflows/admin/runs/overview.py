"""What a run's page shows."""

from collections import Counter
from typing import Any
from zoneinfo import ZoneInfo

from django.core.paginator import Paginator
from django.db.models import Count
from django.utils import timezone

from ledger import pricing, reports
from synapse import clock
from synapse.accounts import actors
from synapse.accounts.actors import Actor
from synapse.accounts.roles import Right
from synapse.formats import exact, zones
from workflows import standing
from workflows.admin import previews, records
from workflows.admin.runs import stored_data, timeline
from workflows.content import files
from workflows.definition.kinds import step_kind_named
from workflows.models import Approval, Checkpoint, Connection, Run, RunPayload
from workflows.models.packed import Reader
from workflows.steps.previews import File, Preview, as_text
from workflows.workers import retries

ROWS_A_PAGE = 200
LISTED = 20  # Of children, approvals, deliveries and rehearsed writes.
# In the order in which children are listed: what needs a person comes first.
CHILD_TONES = {"failed": "bad", "waiting": "warn", "running": "info", "queued": "plain"}
CHILD_TONES |= {"cancelled": "plain", "completed": "good"}


def of(actor: Actor, run: Run, *, page: str | None) -> dict[str, Any]:
    schedule = records.schedules_of(run.organization_id).filter(pk=run.schedule_id).values("name", "timezone").first()
    about = {
        "standing": standing.of_run(run),
        "schedule": schedule,
        "zone": zone_or_ours(schedule["timezone"] if schedule else None),
        "starter": None if run.triggered_by == "schedule" else actors.names([run.triggered_by])[run.triggered_by],
        "not_before": run.runnable_at if _is_delayed(run) else None,
        "took": timeline.length(run.finished_at - run.started_at) if run.started_at and run.finished_at else "",
        "cost": pricing.spell(reports.cost_of_runs([run.pk])[run.pk]),
        "approvals": _approvals(run),
        "unknown": run.deliveries.filter(status="unknown").values_list("pk", flat=True).first()
        or standing.unknown_deliveries_awaited([run]).get(run.pk),
        "delivered": _delivered(run),
        "retry_sends": retries.asks_again_for(run) if retries.can_retry(run) else [],
        "withheld": run.withholdings.order_by("delivery").values_list("delivery", flat=True).first(),
        "children": _children(run) if run.version.fans_out and not run.parent_id else None,
    }
    if not actor.may(Right.READ_CONTENT):
        return about
    rows, payload = timeline.of(run), RunPayload.objects.filter(run=run).first() or RunPayload()
    rehearsed, more = _rehearsed(run, [row.entry for row in rows if row.entry]) if run.rehearsal else ([], 0)
    return about | {
        "steps": Paginator(rows, ROWS_A_PAGE).get_page(page),
        "data": data({"Task": payload.task, "Inputs": payload.inputs or None, "Result": payload.output}),
        "given_up": [pk for row in rows if row.entry for pk in row.entry.details.get("given_up", ())],
        "failed_calls": sum(bool(row.problem) and row.entry is not None and not row.entry.error for row in rows),
        "rehearsed": rehearsed,
        "file_count": files.labels(run).count(),
        "more_rehearsed": more,
    }


def zone_or_ours(name: str | None) -> ZoneInfo:
    return zones.load(name if name and name in zones.names() else timezone.get_current_timezone_name())


def data(parts: dict[str, Any]) -> list[File]:
    return [File(name, as_text(value)) for name, value in parts.items() if value not in (None, "")]


def step_data(entry: Checkpoint) -> list[File]:
    """What a model was told and what it said come first, as the prose they are."""
    given, got = (part if isinstance(part, dict) else {} for part in (entry.input, entry.output))
    prose = {"Instructions": given.get("instructions"), "Prompt": given.get("prompt"), "Answer": got.get("text")}
    prose |= {"Answer that did not fit": entry.details.get("refused_answer")}
    asked_a_model = bool(step_kind_named(entry.kind).model_fields)
    if exact.stored_in(entry.input):
        return [stored_data.shown("Input", entry.run.organization_id, entry.input), *data({"Output": entry.output})]
    printed = {"Printed": entry.details.get("printed")}
    return data((prose if asked_a_model else printed) | {"Input": entry.input, "Output": entry.output})


def _is_delayed(run: Run) -> bool:
    if run.status == Run.Status.WAITING and run.gate_id:
        return False  # It is called when its turn comes, which may be long before its own timer.
    by_the_clock = run.status == Run.Status.QUEUED or run.waiting_for == Run.Wait.RETRY
    return by_the_clock and run.runnable_at is not None and run.runnable_at > clock.now()


def _approvals(run: Run) -> list[tuple[Approval, standing.RecordStanding]]:
    latest = list(run.approvals.select_related("decided_by", "connection").defer("content").order_by("-pk")[:LISTED])
    standings = standing.of_approvals(latest)
    return [(approval, standings[approval.pk]) for approval in latest]


def _delivered(run: Run) -> list[tuple[str, int]]:
    states = standing.deliveries.filters()
    counts = run.deliveries.aggregate(
        **{name: Count("pk", filter=condition) for name, (_, condition) in states.items()}
    )
    return [(label.lower(), counts[name]) for name, (label, _) in states.items() if counts[name]]


def _children(run: Run) -> dict[str, Any]:
    counts = Counter(dict(run.children.values_list("status").annotate(Count("pk"))))
    listed: list[Run] = []
    for status in CHILD_TONES:
        if counts[status] and len(listed) < LISTED:
            listed += run.children.filter(status=status).select_related("tenant").order_by("pk")[: LISTED - len(listed)]
    standings = standing.of_runs(listed)
    return {
        "total": counts.total(),
        "ended": counts.total() - sum(counts[status] for status in Run.ACTIVE),
        "shares": [(status, tone, counts[status]) for status, tone in reversed(CHILD_TONES.items()) if counts[status]],
        "listed": [(child, standings[child.pk]) for child in listed],
    }


def _rehearsed(run: Run, entries: list[Checkpoint]) -> tuple[list[Preview], int]:
    """The first messages that a rehearsal would have sent, and how many more there are."""
    kind_of = dict(Connection.objects.filter(organization=run.organization_id).values_list("key", "kind"))
    shown: list[Preview] = []
    reader, more = Reader(run.organization_id), 0
    for entry in entries:
        if writes := entry.details.get("rehearsed"):
            # Where the connection was not noted, any message but an email is addressed to it.
            connection = entry.details.get("connection", writes[0]["to"])
            messages, room = previews.messages(writes), LISTED - len(shown)
            shown += previews.of_messages(messages[:room], reader, kind_of.get(connection, ""), entry.kind)
            more += len(messages[room:])
    return shown, more
