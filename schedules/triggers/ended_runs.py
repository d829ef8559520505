"""What a trigger makes of runs that have ended: its own count for its breaker, and those it follows become events.

The caller holds the trigger's lock.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from uuid import UUID

from django.db.models import Q

from ledger.models import Refusal, Scope
from schedules.models import Trigger, TriggerEvent
from schedules.policy import breaker
from schedules.triggers import repeats, settling
from synapse import clock
from workflows.models import EndNotice, Run
from workflows.runs import end_notices
from workflows.runs.queue import DEFAULT_WINDOW

BATCH = 1000

_caught_up: ContextVar[set[UUID] | None] = ContextVar("caught_up", default=None)


def listen(trigger: Trigger) -> None:
    followed = [trigger.after_workflow_id] if trigger.after_workflow_id else []
    end_notices.listen(trigger.pk, trigger.organization_id, followed)


def collect(trigger: Trigger) -> bool:
    """Act on a batch of notices, and return whether the trigger must now disable itself."""
    notices = end_notices.take(trigger.pk, BATCH)
    _follow(trigger, notices)
    return _count([notice for notice in notices if notice.is_own], trigger)


def catch_up(trigger: Trigger) -> None:
    """Before a trigger is switched or edited, turn the ends so far into events. Failures among them are forgiven."""
    if (caught_up := _caught_up.get()) is not None:
        if trigger.pk in caught_up:
            return
        caught_up.add(trigger.pk)
    while notices := end_notices.take(trigger.pk, BATCH):
        _follow(trigger, notices)


@contextmanager
def one_change() -> Iterator[None]:
    """Around a transaction that may switch a trigger off and on again, so that nobody else ever sees it off.

    Each trigger catches up only once. Runs that end meanwhile are left to a worker, which sees how the change ended.
    """
    outer = _caught_up.get()
    token = _caught_up.set(set() if outer is None else outer)
    try:
        yield
    finally:
        _caught_up.reset(token)


def _count(own: list[EndNotice], trigger: Trigger) -> bool:
    if not (own and trigger.enabled):
        return False
    own, progress = _without_erased(own), trigger.progress()
    endings = [breaker.Ending(each.at, each.status, each.outcome, error_code=each.error_code) for each in own]
    if any(each.outcome == Run.Outcome.BUDGET_DENIED for each in own) and not _would_deny_the_next(trigger):
        endings = [each for each in endings if each.outcome != Run.Outcome.BUDGET_DENIED]
    trips = breaker.review(progress, endings, max_failures=trigger.max_failures, pauses=False)
    failed_run_id = trigger.failed_run_id
    for each in own:  # The breaker does not count these two, but they show the trigger as failing.
        if each.outcome in (Run.Outcome.PARTIAL, Run.Outcome.BUDGET_DENIED):
            failed_run_id = each.run_id
        elif each.status == Run.Status.COMPLETED:
            failed_run_id = None
    trigger.save_progress(progress, failed_run_id=failed_run_id)
    return trips


def _without_erased(own: list[EndNotice]) -> list[EndNotice]:
    """Erasing an end user cancels all their runs at once. That must not stop a trigger that serves others too."""
    cancelled = Run.objects.filter(pk__in=[each.run_id for each in own if each.outcome == Run.Outcome.CANCELLED])
    erased = set(cancelled.filter(acts_as__erased_at__isnull=False).values_list("pk", flat=True))
    return [each for each in own if each.run_id not in erased]


def _would_deny_the_next(trigger: Trigger) -> bool:
    """Whether a budget's denial bears on other events. One end user's or tenant's budget must not hold up the rest."""
    if not (trigger.lets_events_choose_identity or trigger.after_workflow_id):
        return True
    shared = Q(budget__scope=Scope.ORGANIZATION) | Q(budget__scope=Scope.WORKFLOW, subject_id=str(trigger.workflow_id))
    lately = Refusal.objects.filter(budget__organization=trigger.organization_id, at__gt=clock.now() - breaker.PAUSE)
    return lately.filter(shared).exists()


def _follow(trigger: Trigger, notices: list[EndNotice]) -> None:
    wanted = [each for each in notices if not each.is_own and each.outcome in trigger.after_outcomes]
    if not wanted or not trigger.after_workflow_id:
        return
    runs = Run.objects.filter(workflow=trigger.after_workflow_id).in_bulk([each.run_id for each in wanted])
    events = [_event(trigger, each, runs[each.run_id]) for each in wanted if each.run_id in runs]
    TriggerEvent.objects.bulk_create(events)
    if not trigger.enabled:
        missed = TriggerEvent.objects.filter(pk__in=[event.pk for event in events])
        settling.skip(trigger, missed, TriggerEvent.Reason.DISABLED)


def _event(trigger: Trigger, notice: EndNotice, run: Run) -> TriggerEvent:
    window_end = run.window_end or run.created_at
    return TriggerEvent(
        organization_id=trigger.organization_id,
        trigger=trigger,
        received_at=notice.at,
        window_start=run.window_start or window_end - DEFAULT_WINDOW,
        window_end=window_end,
        after_run_id=run.pk,
        payload={"status": notice.status, "outcome": notice.outcome, "error_code": notice.error_code},
        delivery_key=repeats.key_of_run(trigger, run.pk),
        tenant_id=run.tenant_id,
        acts_as_id=run.acts_as_id,
    )
