"""Enabling a revision that someone has reviewed, and disabling."""

from datetime import datetime
from typing import Any

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction

from schedules import switch
from schedules.lifecycle import checks, configuration
from schedules.models import Schedule, Starter, Trigger
from schedules.models.starters import S
from synapse import clock
from synapse.accounts.actors import Actor
from synapse.accounts.models import Organization
from synapse.accounts.roles import Right
from synapse.errors import Conflict
from workflows.runs import archived_workflows

LONGEST_REASON = 500
ONLY_AN_ADMIN = "Its events choose whom its runs work for, so only an admin can enable this trigger."


@transaction.atomic
def enable(actor: Actor, schedule: S, *, revision: int, since: datetime | None = None) -> S:
    actor.require(Right.OPERATE)
    schedule = switch.lock_row(type(schedule), schedule.pk)
    require_revision(schedule, revision)
    if schedule.enabled:
        return schedule
    if not may_enable(actor, schedule):
        raise PermissionDenied(ONLY_AN_ADMIN)
    if obstacle := obstacle_to(actor, schedule):
        raise obstacle
    version, reviewed = schedule.version_to_run(), configuration.of(schedule)
    assert version is not None
    schedule.enabled_configuration = reviewed | {"version_reviewed": version.number}
    schedule.save(update_fields=["enabled_configuration"])
    evidence = configuration.for_the_trail(schedule.enabled_configuration)
    switch.turn_on(actor, schedule, since=since, configuration=evidence)
    return schedule


@transaction.atomic
def disable(actor: Actor, schedule: S, *, reason: str = "") -> S:
    actor.require(Right.OPERATE)
    if len(reason) > LONGEST_REASON:
        raise ValidationError({"reason": f"A reason can be at most {LONGEST_REASON} characters long."})
    schedule = switch.lock_row(type(schedule), schedule.pk)
    switch_off = switch.turn_off if schedule.enabled else switch.keep_off
    switch_off(actor, schedule, reason.strip() or "Disabled by hand.")
    return schedule


@transaction.atomic
def leave_off(actor: Actor, schedule: S, *, reason: str = "") -> S:
    """As `disable`, for someone who saw it awaiting review, and so does not mean to stop it."""
    if switch.lock_row(type(schedule), schedule.pk).enabled:
        raise Conflict(f"Someone has enabled this {schedule.noun} meanwhile. To stop it, disable it.", code="enabled")
    return disable(actor, schedule, reason=reason)


def reopen(actor: Actor, schedule: Starter, reason: str, **evidence: Any) -> None:
    """Something that a locked schedule uses has changed, and its review no longer covers it."""
    was_enabled = schedule.enabled
    switch.turn_off(actor, schedule, reason, **evidence)
    # Also when it was disabled: a review page opened before the change must not enable it.
    switch.raise_revision(schedule, stopped=was_enabled)
    actor.record(f"{schedule.noun}.needs_review", schedule.pk, revision=schedule.revision, **evidence)


def needs_second_reviewer(organization_id: int) -> bool:
    return Organization.objects.filter(pk=organization_id, require_second_reviewer=True).exists()


def may_enable(actor: Actor, starter: Starter) -> bool:
    """Whether the actor's role is enough. Whoever can send such a trigger an event can act as anyone that it names."""
    needs_admin = isinstance(starter, Trigger) and starter.lets_events_choose_identity
    return actor.may(Right.ADMINISTER if needs_admin else Right.OPERATE)


def obstacle_to(actor: Actor, schedule: Starter) -> Conflict | None:
    """Why this person could not enable the schedule now."""
    if isinstance(schedule, Trigger) and actor.may(Right.OPERATE) and not may_enable(actor, schedule):
        return Conflict(ONLY_AN_ADMIN, code="admin_required")
    needs_second = needs_second_reviewer(schedule.organization_id)
    if needs_second and (actor.user is None or actor.user.pk == schedule.edited_by_id):
        return Conflict(
            f"In this organization a {schedule.noun} is enabled by someone other than its last editor. "
            "Ask a colleague to review it.",
            code="second_reviewer_required",
        )
    try:
        # The workflow, the end user, the calendar or the zone rules may have changed since it was saved.
        checks.tidy(schedule)
        checks.sound(schedule)
        if version := schedule.version_to_run():
            archived_workflows.refuse_to_run(version)
    except Conflict as refusal:
        return refusal
    except ValidationError as error:
        return Conflict(
            f"Edit this {schedule.noun} before enabling it. {' '.join(error.messages)}", code="needs_editing"
        )
    if isinstance(schedule, Schedule) and schedule.timetable().next_working(clock.now()) is None:
        if schedule.timetable().has_run_out(clock.now()):
            return Conflict("Its time has passed. Edit it and choose a later one.", code="schedule_ended")
        return Conflict("No planned time lies ahead. Move or clear the end date.", code="schedule_ended")
    return None


def require_revision(schedule: Starter, revision: int) -> None:
    if revision != schedule.revision:
        raise Conflict(
            f"This {schedule.noun} is at revision {schedule.revision}, not {revision}: it has changed since you saw "
            "it. Look at it again.",
            code="stale_revision",
        )
