"""What became of a trigger's events, in words, and the decisions about them that the audit trail keeps."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet

from audit.models import Event
from schedules.models import Trigger, TriggerEvent
from workflows import standing as run_standing
from workflows.models import Run

DECISIONS = ("enqueued", "deferred", "skipped", "event_failed", "replayed")
CAME_AGAIN = " The same event came another time, and went ahead then."

Status = TriggerEvent.Status


class Fate(NamedTuple):
    label: str
    tone: str
    sentence: str  # Every role may read it.


class Decision(NamedTuple):
    outcome: str
    reason: str | None
    count: int  # type: ignore[assignment]
    event: str | None
    run: str | None
    recorded_at: datetime


def listed(trigger: Trigger) -> QuerySet[TriggerEvent]:
    """Its events, newest first. Their content, which may be large, stays in the database until it is read."""
    replays = TriggerEvent.objects.filter(replay_of=OuterRef("pk"))
    events = trigger.events.defer("payload", "prepared").order_by("-position")
    return events.annotate(
        has_content=Q(payload__isnull=False),
        was_replayed=Exists(replays),
        has_twin=_has_twin(),
        # `history_retention` may have removed what an event names.
        is_run_kept=Exists(Run.objects.filter(pk=OuterRef("run_id"))),
        is_followed_kept=Exists(Run.objects.filter(pk=OuterRef("after_run_id"))),
        is_repeated_kept=Exists(TriggerEvent.objects.filter(pk=OuterRef("repeat_of_id"))),
        is_replayed_kept=Exists(TriggerEvent.objects.filter(pk=OuterRef("replay_of_id"))),
    )


def _has_twin() -> Q:
    """Whether the same event came another time, and then got a run or is waiting for one."""
    others = TriggerEvent.objects.filter(status__in=TriggerEvent.RUNNING_OR_DUE_TO).exclude(pk=OuterRef("pk"))
    by_value = others.filter(once_key=OuterRef("once_key")).exclude(once_key="")
    return Q(Exists(others.filter(delivery_key=OuterRef("delivery_key")))) | Q(Exists(by_value))


def with_fates(trigger: Trigger, events: Sequence[TriggerEvent]) -> Sequence[TriggerEvent]:
    """The events, each given its `fate`. One that started a run stands as that run does."""
    runs = Run.objects.in_bulk({event.run_id for event in events if event.run_id})
    standings = run_standing.of_runs(runs.values())
    for event in events:
        stands = standings.get(event.run_id) if event.run_id else None
        vars(event)["fate"] = _of_run(stands) if stands else _without_a_run(trigger, event)
    return events


def history(trigger: Trigger, *outcomes: str) -> QuerySet[Event]:
    """The audit events to page, and then to pass to `decision`."""
    actions = [f"trigger.{outcome}" for outcome in outcomes or DECISIONS]
    return Event.objects.filter(subject_id=str(trigger.pk), action__in=actions)


def decision(recorded: Event) -> Decision:
    data, outcome = recorded.data, recorded.action.removeprefix("trigger.")
    return Decision(outcome, data.get("reason"), data.get("count", 1), data.get("event"), data.get("run"), recorded.at)


def _of_run(stands: run_standing.RecordStanding) -> Fate:
    more = "" if stands.label in ("Completed", "Failed") else stands.sentence
    return Fate(stands.label, stands.tone, f"It started a run. {more}".strip())


def _without_a_run(trigger: Trigger, event: TriggerEvent) -> Fate:
    label = event.get_status_display()
    match event.status:
        case Status.RECEIVED | Status.WAITING if not trigger.enabled:
            return Fate("Waiting", "warn", "It waits until the trigger is enabled.")
        case Status.RECEIVED:
            return Fate("Waiting", "info", "No worker has read it yet.")
        case Status.WAITING:
            return Fate("Waiting", "info", "It is waiting for its turn.")
        case Status.FILTERED:
            return Fate("Ignored", "plain", "It did not meet the condition.")
        case Status.REPEAT:
            removed = "" if vars(event).get("is_repeated_kept", True) else " That event's record has been removed."
            return Fate(label, "plain", f"It repeats an earlier event, so it started nothing.{removed}")
        case Status.FAILED | Status.SKIPPED:
            came_again = vars(event).get("has_twin") and not vars(event).get("was_replayed")
            sentence = f"{event.get_reason_display()}.{CAME_AGAIN if came_again else ''}"
            return Fate(label, "bad" if event.status == Status.FAILED else "warn", sentence)
    return Fate(label, "plain", "Its run's record has been removed." if event.run_id else "")
