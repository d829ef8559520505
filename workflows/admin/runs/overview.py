"""What a run's page shows."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from django.core.paginator import Paginator
from django.db.models import Count, QuerySet
from django.utils import timezone

from ledger import pricing, reports
from synapse import clock
from synapse.accounts import actors
from synapse.accounts.actors import Actor
from synapse.accounts.roles import Right
from synapse.formats import exact, zones
from workflows import standing
from workflows.admin import previews, records
from workflows.admin.runs import parts, stored_data, timeline, tool_calls
from workflows.content import files
from workflows.definition.kinds import step_kind_named
from workflows.models import Approval, Checkpoint, Connection, Delivery, Run, RunPayload
from workflows.models.packed import Reader
from workflows.models.writes import HAS_A_RUN
from workflows.runs import marks, planned_waits
from workflows.steps.previews import File, Preview, as_text, without_bytes
from workflows.testing import recording
from workflows.workers import retries

ROWS_A_PAGE = 200
PARTS_A_PAGE = 100
LISTED = 20  # Of children, approvals, deliveries and rehearsed writes.
REHEARSED_STEPS_COUNTED = 100
# In the order in which children are listed: what needs a person comes first.
CHILD_TONES = {"failed": "bad", "waiting": "warn", "running": "info", "queued": "plain"}
CHILD_TONES |= {"cancelled": "plain", "completed": "good"}


def of(actor: Actor, run: Run, *, page: str | None, under: str = "") -> dict[str, Any]:
    schedule = records.schedules_of(run.organization_id).filter(pk=run.schedule_id).values("name", "timezone").first()
    zone = zone_or_ours(schedule["timezone"] if schedule else None)
    with timezone.override(zone):  # Sentences spell their times in it too.
        return {"schedule": schedule, "trigger": _trigger(run), "zone": zone} | _about(actor, run, page, under)


def _trigger(run: Run) -> dict[str, Any] | None:
    """The trigger that started it and the event that it was for. Of a deleted trigger, only the key is left."""
    if run.trigger_id is None:
        return None
    trigger = records.triggers_of(run.organization_id).filter(pk=run.trigger_id).only("name").first()
    if trigger is None:
        return {"key": run.triggered_by.removeprefix("trigger:")}
    event = trigger.events.filter(run_id=run.parent_id or run.pk).values("pk", "after_run_id").first()
    followed = event and event["after_run_id"]
    return {
        "name": trigger.name,
        "event": event,
        "is_followed_kept": followed and Run.objects.filter(pk=followed).exists(),
    }


def _about(actor: Actor, run: Run, page: str | None, under: str) -> dict[str, Any]:
    about = {
        "standing": standing.of_run(run),
        "starter": None if run.triggered_by == "schedule" else actors.names([run.triggered_by])[run.triggered_by],
        "not_before": run.runnable_at if _is_delayed(run) else None,
        "took": timeline.length(run.finished_at - run.started_at) if run.started_at and run.finished_at else "",
        "cost": pricing.spell(reports.cost_of_runs([run.pk])[run.pk]),
        "approvals": _approvals(run),
        "unknown": run.deliveries.filter(status="unknown").values_list("pk", flat=True).first()
        or standing.unknown_deliveries_awaited([run]).get(run.pk),
        "delivered": _delivered(run),
        "retry_sends": retries.asks_again_for(run) if retries.can_retry(run) else [],
        "items_taken": retries.has_lost_its_items(run),
        "withheld": Delivery.objects.filter(HAS_A_RUN, withholdings__run=run).values_list("pk", flat=True).first(),
        "their_zone": _their_zone(run) if run.local_date else "",
        "children": _children(run, actor) if run.version.fans_out and not run.parent_id else None,
    }
    if not actor.may(Right.READ_CONTENT):
        return about
    payload = RunPayload.objects.filter(run=run).first() or RunPayload()
    given = {"Task": payload.task, "Inputs": payload.inputs or None, "Their row in the list": payload.tenant_row}
    draft = run.version.source if run.version.is_draft and not run.purged else None
    gave_up = run.checkpoints.filter(marks.holding('"given_up":["')).order_by("pk").values_list("details", flat=True)
    about |= _steps(run, under, page) | (rehearsed(run, run.checkpoints.all()) if run.rehearsal else {})
    given_up = [pk for details in gave_up for pk in details.get("given_up", ())]
    return about | {
        "data": data({**given, "Result": payload.output, "The draft that it played": draft}),
        "given_up": given_up,
        "first_given_up": next((pk for pk in _if_kept(given_up[:LISTED]) if pk), None),
        "failed_calls": tool_calls.count_told_to_the_model(run),
        "can_be_a_test": recording.can_be_written(run),
        "file_count": files.labels(run).count(),
    }


def of_step(run: Run, name: str) -> dict[str, Any] | None:
    """What opening a row shows. An item at work has steps within it, but no checkpoint of its own yet."""
    entry = run.checkpoints.filter(name=name).first()
    with timezone.override(zone := _zone_of(run)):
        rows, own_parts = timeline.tree(run, name) if parts.is_part(name) else timeline.Tree([], 0)
    if entry is None and not any(row.entry for row in rows):
        return None
    has_more = len(rows) > ROWS_A_PAGE or own_parts > parts.FIRST_SHOWN
    deliveries = _if_kept(entry.details.get("deliveries", [])[:LISTED]) if entry else []
    about = {"entry": entry, "data": step_data(entry) if entry else [], "deliveries": deliveries, "zone": zone}
    return about | {"rows": rows[:ROWS_A_PAGE], "more_under": name if has_more else ""}


def _if_kept(delivery_ids: list[str]) -> list[str | None]:
    """These ids, with None for each whose record has been removed."""
    kept = {str(pk) for pk in records.deliveries_kept(delivery_ids)}
    return [pk if pk in kept else None for pk in delivery_ids]


def _zone_of(run: Run) -> ZoneInfo:
    schedule = records.schedules_of(run.organization_id).filter(pk=run.schedule_id)
    return zone_or_ours(schedule.values_list("timezone", flat=True).first())


def _steps(run: Run, under: str, page: str | None) -> dict[str, Any]:
    """A page of the tree or, if `under` is a loop, of its items."""
    number = max(int(page), 1) if page and page.isdecimal() and len(page) < 6 else 1
    rows, own_parts = timeline.tree(run, under, offset=(number - 1) * PARTS_A_PAGE, most=PARTS_A_PAGE)
    if not own_parts:
        steps = Paginator(rows, ROWS_A_PAGE).get_page(number)
        return {"steps": steps, "rows": steps.object_list, "under": under}
    places = Paginator(range(own_parts), PARTS_A_PAGE).get_page(number)
    if places.number != number:  # Past the end.
        return _steps(run, under, str(places.number))
    return {"steps": places, "rows": rows, "under": under}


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
    return data((prose if asked_a_model else printed) | {"Input": without_bytes(entry.input), "Output": entry.output})


def _is_delayed(run: Run) -> bool:
    if run.status == Run.Status.WAITING and run.gate_id:
        return False  # It is called when its turn comes, which may be long before its own timer.
    if planned_waits.is_planned(run):
        return False  # Its standing says until when.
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


def _their_zone(run: Run) -> str:
    """The zone that a child went by. Empty if the tenant has moved since, or its row said and has been removed."""
    row = RunPayload.objects.filter(run=run).values_list("tenant_row", flat=True).first() or {}
    zone = row.get("timezone") or (run.tenant.timezone if run.tenant else "")
    with suppress(ZoneInfoNotFoundError, ValueError):
        end = (run.window_end or run.created_at).astimezone(zones.load(zone))
        hour = run.version.definition.get("fan_out", {}).get("local_hour")  # An expired draft no longer says.
        if (end.date(), end.hour, end.minute) == (run.local_date, hour, 0):
            return zone
    return ""


def _children(run: Run, actor: Actor) -> dict[str, Any]:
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
        "listed": [(child, child.tenant or _new_tenant(child, actor), standings[child.pk]) for child in listed],
    }


def _new_tenant(child: Run, actor: Actor) -> str:
    """What to call a listed tenant that a rehearsal did not create. Only its row names it, and that is content."""
    row = RunPayload.objects.filter(run=child).values_list("tenant_row", flat=True).first()
    return f"{row.get('name', row['key'])} (new)" if row and actor.may(Right.READ_CONTENT) else "A new tenant"


def rehearsed(run: Run, steps: QuerySet[Checkpoint], *, most: int = LISTED) -> dict[str, Any]:
    """The first messages that these steps of a rehearsal would have sent, and how many more there are."""
    writing = steps.filter(marks.holding('"rehearsed":'), ~marks.holding('"rehearsed":[]'))
    entries = list(writing.defer("input", "output").order_by("pk")[:REHEARSED_STEPS_COUNTED])
    kind_of = dict(Connection.objects.filter(organization=run.organization_id).values_list("key", "kind"))
    shown: list[Preview] = []
    reader, more = Reader(run.organization_id), 0
    for entry in entries:
        if writes := entry.details.get("rehearsed"):
            connection = rehearsed_connection(entry)
            messages, room = previews.messages(writes), most - len(shown)
            of_step = previews.of_messages(messages[:room], reader, kind_of.get(connection, ""), entry.kind)
            shown += [replace(preview, step=entry.name) for preview in of_step]
            more += len(messages[room:])
    previews.fit_on_a_page(shown)
    return {"rehearsed": shown, "more_rehearsed": more, "counted_all": len(entries) < REHEARSED_STEPS_COUNTED}


def rehearsed_connection(entry: Checkpoint) -> str:
    """The key of the connection. Where that was not noted, any message but an email is addressed to it."""
    return entry.details.get("connection", entry.details["rehearsed"][0]["to"])
