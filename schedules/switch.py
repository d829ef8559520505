"""What enabling and disabling do to the counts of a schedule or trigger, and to a schedule's due times and backfills.

Each function takes a row from `lock`, saves only its own fields and writes its own audit event.
"""

import logging
from datetime import datetime
from decimal import Decimal
from typing import Any
from uuid import UUID

from audit import trail
from schedules.models import Occurrence, Preflight, RequestedTime, Schedule, Starter, Trigger
from schedules.models.starters import S
from schedules.policy import days
from schedules.policy.decision import Decision
from schedules.policy.terms import Progress, Reason, Situation
from schedules.reporting import admissions, records, while_disabled
from schedules.triggers import ended_runs
from synapse import clock
from synapse.accounts.actors import Actor
from synapse.errors import Conflict
from workflows.models import Run

logger = logging.getLogger(__name__)


def lock(schedule_id: UUID) -> Schedule:
    """Wait for any tick or edit that holds the schedule, and return it as it is now."""
    return lock_row(Schedule, schedule_id)


def lock_row(model: type[S], pk: UUID) -> S:
    """As `lock`, for a schedule or a trigger."""
    starter = model.objects.select_for_update(no_key=True).filter(pk=pk).first()
    if starter is None:
        raise Conflict(f"This {model.noun} has been deleted.", code=f"{model.noun}_deleted")
    return starter


def turn_on(actor: Actor, schedule: Starter, *, since: datetime | None = None, **evidence: Any) -> None:
    """Start from now, or from `since`, with no failures and no pause. `evidence` goes into the audit event."""
    if schedule.enabled:
        return
    now, progress = since or clock.now(), _fresh_progress(schedule)
    own: dict[str, object] = {}
    if isinstance(schedule, Schedule):
        while_disabled.record(schedule, now)
        progress.next_run_at = schedule.timetable().after(now)
        progress.window_from = _unbroken_window_from(schedule, progress.next_run_at)
        _forgive_ended_runs(schedule)
        own = {"tzdata_version": records.TZDATA_VERSION}
    elif isinstance(schedule, Trigger):
        ended_runs.catch_up(schedule)
        ended_runs.listen(schedule)
        own = {"deferred_until": None}
    schedule.save_progress(
        progress,
        enabled=True,
        enabled_at=now,
        enabled_by=actor.label,
        disabled_by="",
        disabled_reason="",
        decided_revision=schedule.revision,
        stopped_by_change=False,
        failed_run_id=None,
        **own,
    )
    _wake_preflight(schedule)
    reserves = {"reserve_tokens": schedule.reserve_tokens, "reserve_usd": schedule.reserve_usd}  # For `admissions`.
    actor.record(f"{schedule.noun}.enabled", schedule.pk, **{"revision": schedule.revision, **reserves, **evidence})


def turn_off(actor: Actor, schedule: Starter, reason: str, **evidence: Any) -> None:
    """Record a schedule's due times as skipped and drop any backfill. A trigger's accepted events go on waiting.

    An edit calls this before it changes the settings.
    """
    now = clock.now()
    if isinstance(schedule, Trigger):
        ended_runs.catch_up(schedule)
    if not schedule.enabled:
        if isinstance(schedule, Schedule):
            while_disabled.record(schedule, now)
        return
    progress = _fresh_progress(schedule)
    progress.consecutive_failures = schedule.consecutive_failures
    if isinstance(schedule, Schedule):
        progress.window_from = _skip_due_times(actor, schedule, now)
        evidence["backfill_dropped"], _ = RequestedTime.objects.filter(schedule_id=schedule.pk).delete()
    schedule.save_progress(
        progress,
        enabled=False,
        disabled_at=now,
        disabled_by=actor.label,
        disabled_reason=reason,
        decided_revision=schedule.revision,
        set_aside_at=None,
        set_aside_error="",
    )
    actor.record(f"{schedule.noun}.disabled", schedule.pk, reason=reason, **evidence)


def trip(starter: Starter) -> None:
    """Disable a schedule or trigger whose runs have failed too often in a row."""
    failures = starter.consecutive_failures
    reason = "Its last run failed." if failures == 1 else f"Its last {failures} runs failed."
    turn_off(Actor.system(starter.organization, "breaker"), starter, reason)


def keep_off(actor: Actor, schedule: Starter, reason: str) -> None:
    """Make a schedule that awaits review a disabled one: nobody is going to enable it for now."""
    if not schedule.awaits_review:
        return
    schedule.decided_revision, schedule.stopped_by_change = schedule.revision, False
    schedule.disabled_by, schedule.disabled_reason = actor.label, reason
    schedule.save(update_fields=["decided_revision", "stopped_by_change", "disabled_by", "disabled_reason"])
    actor.record(
        f"{schedule.noun}.disabled", schedule.pk, reason=reason, backfill_dropped=0, revision=schedule.revision
    )


def raise_revision(schedule: Starter, *, stopped: bool) -> None:
    """Outdate the reviews of a schedule that is off. One that someone has disabled stays so, unless just `stopped`."""
    if not (stopped or schedule.awaits_review):
        schedule.decided_revision += 1
    schedule.revision += 1
    schedule.stopped_by_change |= stopped
    schedule.save(update_fields=["revision", "decided_revision", "stopped_by_change"])


def replan(schedule: Schedule) -> None:
    """Move a future cursor after the schedule's calendar has changed."""
    now = clock.now()
    if schedule.enabled and (schedule.next_run_at is None or schedule.next_run_at > now):
        schedule.next_run_at = schedule.timetable().after(now)
        schedule.save(update_fields=["next_run_at"])
    _wake_preflight(schedule)


def recount_quota(schedule: Schedule) -> None:
    """After the schedule's zone has changed, count the runs that were admitted on the new zone's today."""
    today, key = days.local_day(schedule.timetable(), clock.now()), str(schedule.pk)
    admitted = admissions.by_schedule(schedule.organization, today, today, key, timezone=schedule.timezone)
    schedule.quota_day = today
    schedule.quota_runs, schedule.quota_tokens, schedule.quota_usd = admitted.get(key, (0, 0, Decimal(0)))
    schedule.save(update_fields=["quota_day", "quota_runs", "quota_tokens", "quota_usd"])


def _wake_preflight(schedule: Starter) -> None:
    if isinstance(schedule, Schedule) and schedule.enabled and "preflight" in schedule.alerts:
        Preflight.wake(schedule)


def _fresh_progress(schedule: Starter) -> Progress:
    """Progress with only the day's quota kept: switching off and on again must not renew it."""
    return Progress(
        quota_day=schedule.quota_day,
        quota_runs=schedule.quota_runs,
        quota_tokens=schedule.quota_tokens,
        quota_usd=schedule.quota_usd,
    )


def _unbroken_window_from(schedule: Schedule, cursor: datetime | None) -> datetime | None:
    """Windows meet across an edit, unless a planned time went by while the schedule was disabled."""
    if not (cursor and schedule.window_from and schedule.disabled_at) or schedule.window_from >= cursor:
        return None
    latest = schedule.timetable().previous_working(cursor)
    return latest if latest and latest > schedule.disabled_at else schedule.window_from


def _forgive_ended_runs(schedule: Schedule) -> None:
    unreviewed = Occurrence.objects.filter(schedule_id=schedule.pk, reviewed=False)
    ended = Run.objects.filter(pk__in=unreviewed.values("run_id")).exclude(status__in=Run.ACTIVE)
    unreviewed.filter(run_id__in=ended.values("pk")).update(reviewed=True)


def _skip_due_times(actor: Actor, schedule: Schedule, now: datetime) -> datetime | None:
    """Record every due time as skipped, and return where the next window starts."""
    try:
        decision = Decision(schedule.rules(), schedule.timetable(), schedule.progress(), Situation(), now)
        decision.skip(now, Reason.DISABLED)
        entries = records.entries(decision)
    except Exception:
        # Disabling is the first step in repairing a schedule whose cron or zone can no longer be read.
        logger.exception("Schedule %s is disabled without a record of its due times.", schedule.pk)
        return None
    trail.record_many(records.event(entry, schedule.organization_id, schedule.pk, {}, actor.label) for entry in entries)
    return decision.progress.window_from
