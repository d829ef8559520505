"""Creating, editing and deleting a schedule or a trigger.

`values` holds settings by their field names, with two exceptions. `version` is a number, or None to follow the latest.
`enabled` is the caller's own review, or its wish to disable. `trigger_edits` lists what else a trigger takes.
"""

import copy
from collections.abc import Mapping
from typing import Any
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction

from schedules import switch
from schedules.lifecycle import checks, configuration, limits, review, trigger_edits
from schedules.models import Preflight, Schedule, Starter, Trigger
from schedules.models.starters import S
from schedules.triggers import ended_runs
from synapse import clock
from synapse.accounts.actors import Actor
from synapse.accounts.roles import Right
from synapse.alerts import preferences
from synapse.database import locks
from synapse.errors import Conflict, under_field
from workflows.models import Version, Workflow

EDITED = "Edited, so it needs a new review."


def create(actor: Actor, values: Mapping[str, Any], *, request_id: UUID | None = None) -> Schedule:
    """Make a disabled schedule. A `request_id` that has made one already gets that one back."""
    return _create(Schedule, actor, values, request_id)


def create_trigger(actor: Actor, values: Mapping[str, Any], *, request_id: UUID | None = None) -> Trigger:
    """As `create`, for a trigger."""
    return _create(Trigger, actor, values, request_id)


@transaction.atomic
def _create(model: type[S], actor: Actor, values: Mapping[str, Any], request_id: UUID | None) -> S:
    actor.require(Right.OPERATE)
    if request_id and (earlier := _made_by_request(model, actor, request_id)):
        return earlier
    now = clock.now()
    schedule = model(
        organization=actor.organization, request_id=request_id, created_at=now, edited_at=now, edited_by=actor.user
    )
    if "version" in values:  # Without one it pins, so an app's many new schedules need not take turns.
        _hold_workflow(values, values["workflow"].pk)
    _apply(schedule, {**limits.DEFAULT_RESERVATION, **dict.fromkeys(limits.DAILY), **values})
    checks.sound(schedule)
    _store(schedule, force_insert=True)
    evidence = configuration.for_the_trail(configuration.of(schedule))
    actor.record(f"{model.noun}.created", schedule.pk, configuration=evidence)
    # From before its start was set, which may have passed since.
    return review.enable(actor, schedule, revision=schedule.revision, since=now) if values.get("enabled") else schedule


@transaction.atomic
@ended_runs.one_change()
def edit(actor: Actor, schedule: S, values: Mapping[str, Any], *, revision: int | None = None) -> S:
    """Change some settings. With a `revision`, only if nobody else has changed them since."""
    actor.require(Right.OPERATE)
    _hold_workflow(values, values["workflow"].pk if "workflow" in values else schedule.workflow_id)
    schedule = switch.lock_row(type(schedule), schedule.pk)
    if revision is not None:
        review.require_revision(schedule, revision)
    began, edited = clock.now(), copy.copy(schedule)
    _apply(edited, values)
    revised = configuration.differences(configuration.of(schedule), configuration.of(edited))
    changed = revised + [
        name for name in configuration.cosmetic(schedule) if getattr(edited, name) != getattr(schedule, name)
    ]
    if isinstance(schedule, Trigger) and isinstance(edited, Trigger) and trigger_edits.has_new_secret(schedule, edited):
        changed.append("encrypted_secret")
        if not review.may_enable(actor, edited):  # They could now send events that only an admin may allow.
            revised.append("encrypted_secret")
    if revised:
        if isinstance(edited, Trigger):
            trigger_edits.require_reach(actor, edited)
        checks.sound(edited)
        # On the old row: the times that are due belong to the old timetable.
        switch.turn_off(actor, schedule, EDITED)
        edited.revision, edited.edited_at, edited.edited_by = schedule.revision + 1, clock.now(), actor.user
    if changed:
        _store(edited, update_fields=[*changed, "version", "revision", "edited_at", "edited_by"])
        evidence = configuration.for_the_trail(configuration.of(edited))
        about = {"revision": edited.revision, "fields": [name.removeprefix("encrypted_") for name in changed]}
        actor.record(f"{schedule.noun}.edited", schedule.pk, **about, configuration=evidence)
    if isinstance(schedule, Schedule) and isinstance(edited, Schedule):
        if "alerts" in changed and "preflight" in {*schedule.alerts, *edited.alerts}:
            Preflight.wake(edited)
        if "timezone" in changed:
            switch.recount_quota(edited)
    elif isinstance(edited, Trigger) and revised:
        trigger_edits.after_revision(actor, edited, revised)
    match values.get("enabled"):
        case True:
            start = edited.starts_at if isinstance(edited, Schedule) and "starts_at" in revised else None
            since = began if start and began < start <= clock.now() else None  # Its start has passed meanwhile.
            return review.enable(actor, schedule, revision=edited.revision, since=since)
        case False if edited.enabled:  # It was on before this edit.
            return review.disable(actor, schedule)
    return switch.lock_row(type(schedule), schedule.pk)


@transaction.atomic
def delete(actor: Actor, schedule: Starter) -> None:
    """Its history and runs stay. It lets go of its key and content, and of rows that could not be deleted otherwise."""
    actor.require(Right.OPERATE)
    schedule = switch.lock_row(type(schedule), schedule.pk)
    switch.turn_off(actor, schedule, "Deleted.")
    own = trigger_edits.let_go(actor, schedule) if isinstance(schedule, Trigger) else {"calendar": None}
    type(schedule).objects.filter(pk=schedule.pk).update(
        deleted_at=clock.now(),
        request_id=None,
        task="",
        inputs={},
        enabled_configuration=None,
        acts_as=None,
        tenant=None,
        **own,
    )
    actor.record(f"{schedule.noun}.deleted", schedule.pk)


def lock(schedule: S, workflow_key: str) -> S:
    """Take the locks of an edit that names this workflow, in their order, and return the schedule as it is now."""
    workflow = Workflow.objects.filter(organization_id=schedule.organization_id, key=workflow_key)
    list(workflow.select_for_update(no_key=True).values("pk"))
    return switch.lock_row(type(schedule), schedule.pk)


def _version_of(workflow: Workflow, number: int | None) -> Version | None:
    """The version with this number or, without one, the latest."""
    latest = workflow.latest_version
    if number is None or latest is None:
        return latest
    if version := workflow.versions.filter(number=number).first():
        return version
    raise ValidationError({"version": f"“{workflow}” has no version {number}. Its latest is {latest.number}."})


def _apply(schedule: Starter, values: Mapping[str, Any]) -> None:
    if isinstance(schedule, Trigger):
        values = trigger_edits.as_columns(schedule, values)
    follows = values["version"] is None if "version" in values else not (schedule._state.adding or schedule.version_id)
    workflow_before, counted_from = schedule.workflow_id, checks.counted_from(schedule)
    settings = {*configuration.cosmetic(schedule), *configuration.reviewed(schedule)}
    for name in settings.intersection(values) - {"version"}:
        setattr(schedule, name, values[name])
    schedule.workflow = Workflow.objects.get(pk=schedule.workflow_id)  # The caller's copy may predate a version.
    if follows:
        schedule.version = None
    elif "version" in values or schedule.workflow_id != workflow_before:
        schedule.version = _version_of(schedule.workflow, values.get("version"))
    # An end user brings their tenant along, unless the caller names one.
    if (user := values.get("acts_as")) and user.tenant_id and not values.get("tenant"):
        schedule.tenant = user.tenant
    if isinstance(schedule, Trigger):
        trigger_edits.complete(schedule, values)
    elif isinstance(schedule, Schedule) and "alerts" in values:
        with under_field("alerts"):
            schedule.alerts = preferences.clean(schedule.organization_id, values["alerts"])
    checks.tidy(schedule, counted_from=counted_from)


def _hold_workflow(values: Mapping[str, Any], workflow_id: int) -> None:
    """A version published while a schedule begins to follow would miss it. Publishing too locks the workflow first."""
    if values.get("version") is None and {"version", "workflow"} & values.keys():
        Workflow.objects.select_for_update(no_key=True).get(pk=workflow_id)


def _made_by_request(model: type[S], actor: Actor, request_id: UUID) -> S | None:
    # A repeat that arrives while the first is at work waits here, and then finds its schedule.
    locks.hold(f"new {model.noun} {request_id}")
    return model.objects.filter(organization=actor.organization, request_id=request_id).first()


def _store(schedule: Starter, **how: Any) -> None:
    try:
        schedule.save(**how)
    except IntegrityError as error:
        raise Conflict(f"Someone has just saved another {schedule.noun} with this key.", code="key_taken") from error
