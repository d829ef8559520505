"""Schedules, triggers and calendars in configuration files."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from functools import cached_property
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet

from schedules.api.calendars import CalendarViewSet
from schedules.api.schedules import ScheduleViewSet
from schedules.api.triggers import TriggerViewSet
from schedules.calendars import calendars
from schedules.lifecycle import cautions, checks, edit_effects, editing, limits, trigger_reach
from schedules.models import Calendar, RequestedTime, Schedule, Starter, Trigger, TriggerEvent
from schedules.reporting import waiting_backfills
from schedules.triggers import ended_runs
from synapse.accounts.actors import Actor
from synapse.errors import Conflict
from synapse.formats import storable
from synapse.manifests.kinds import Kind, Values
from workflows.models import Workflow

LATEST = "latest"


class CalendarKind(Kind):
    """Changing days off may lose or repeat a run of the schedules that keep them."""

    def side_effects(self, before: Calendar, after: Calendar) -> list[str]:
        return calendars.runs_lost_or_repeated(before, after)


class StarterKind(Kind):
    """A schedule or a trigger. `version: latest` pins whatever is latest when the file is applied."""

    @cached_property
    def defaults(self) -> Values:
        reserved = {
            name: self.fields[name].to_representation(each) for name, each in limits.DEFAULT_RESERVATION.items()
        }
        return super().defaults | reserved | dict.fromkeys(limits.DAILY)

    def rows(self, actor: Actor) -> QuerySet:
        return super().rows(actor).filter(deleted_at=None)

    def find(self, actor: Actor, key: str) -> Starter | None:
        """It is not locked, since `lifecycle` locks the workflow first."""
        return self.rows(actor).filter(key=key).first()

    def key_of(self, row: Starter) -> str:
        return row.key or str(row.pk)

    def name_of(self, row: Starter) -> str:
        return row.key or f"“{row.name}”"

    def exported(self, actor: Actor, row: Starter) -> Values:
        """Its settings, with the latest version as “latest”: another organization numbers it differently."""
        at_latest = row.version_id == row.workflow.latest_version_id
        return self.state(actor, row) | ({"version": LATEST} if at_latest else {})

    def assume(self, values: Values) -> Iterator[str]:
        if (number := str(values.get("version"))).isdecimal() and int(number) > 1:
            values["version"] = LATEST
            yield f"Version {number} is not at hand, so it was checked against the workflow in these files."

    def save(self, actor: Actor, row: Starter | None, values: Values) -> Starter:
        if str(values.get("version")).lower() == LATEST:
            key = values.get("workflow") or (row.workflow.key if row else "")
            workflow = Workflow.objects.filter(organization=actor.organization, key=str(key))
            # Without a published workflow any number will do: saving names that fault.
            values = values | {"version": workflow.values_list("latest_version__number", flat=True).first() or 1}
        if row and self.has_already(actor, row, values):
            return row
        if row:
            # The diff starts from the row as `find` read it, so it would not show that a change since then is undone.
            locked = editing.lock(row, str(values.get("workflow") or row.workflow.key))
            if (locked.revision, locked.enabled) != (row.revision, row.enabled):
                raise Conflict(f"Someone changed this {self.name} at the same moment. Try again.")
        return super().save(actor, row, values)

    def notes(self, row: Starter, values: Values) -> Iterator[str]:
        latest = row.workflow.latest_version
        if "version" not in values and row.version and latest and row.version != latest:
            yield f"It stays on version {row.version.number}. Write “version: latest” to move to {latest.number}."

    def live(self, actor: Actor) -> set[Any]:
        return set(self.rows(actor).filter(enabled=True).values_list("pk", flat=True))

    def stopped(self, actor: Actor, live: set[Any]) -> Iterator[str]:
        every = self.view.queryset.model.with_deleted
        off = every.filter(organization=actor.organization, enabled=False, disabled_by=actor.label)
        for schedule in off.order_by("key", "pk"):
            if schedule.pk in live:
                yield f"{self.name} {self.name_of(schedule)}: {schedule.disabled_reason}"

    def field_schemas(self) -> dict[str, Any]:
        about = "A number pins that version, “latest” pins the latest when applied, and null follows the latest."
        return {"version": {"anyOf": [{"type": ["integer", "null"]}, {"const": LATEST}], "description": about}}


class ScheduleKind(StarterKind):
    """A schedule with no key goes by its id."""

    def find(self, actor: Actor, key: str) -> Starter | None:
        """The schedule with this key or id."""
        with suppress(ValueError, Schedule.DoesNotExist):
            return self.rows(actor).get(key="", pk=UUID(key))
        return super().find(actor, key)

    def set_by_the_clock(self, row: Schedule, values: Values) -> tuple[str, ...]:
        return ("starts_at",) if checks.counted_from(row) and not values.get("starts_at") else ()

    def side_effects(self, before: Schedule, after: Schedule) -> list[str]:
        return edit_effects.of(before, after) if after.revision != before.revision else []

    def watch(self, actor: Actor) -> Callable[[], Iterator[str]]:
        """A waiting backfill is dropped by an edit or a deletion, and by a workflow or calendar that needs a review."""
        backfilling = self.rows(actor).filter(pk__in=RequestedTime.objects.values("schedule_id")).order_by("name", "pk")
        warnings = {schedule: waiting_backfills.dropped_by_disabling(schedule) for schedule in backfilling}

        def dropped() -> Iterator[str]:
            still_on = Schedule.objects.filter(pk__in=[schedule.pk for schedule in warnings], enabled=True)
            revisions = dict(still_on.values_list("pk", "revision"))
            for schedule, sentences in warnings.items():
                if revisions.get(schedule.pk) != schedule.revision:
                    yield from sentences

        return dropped

    def notes(self, row: Any, values: Values) -> Iterator[str]:
        yield from super().notes(row, values)
        yield from cautions.of(row, quoting=True)


class TriggerKind(StarterKind):
    @cached_property
    def defaults(self) -> Values:
        return super().defaults | {"webhook": None, "after": None, "if": ""}

    def exported(self, actor: Actor, row: Starter) -> Values:
        return super().exported(actor, row) | ({"name": ""} if row.name == row.key else {})

    def applying(self) -> AbstractContextManager[None]:
        """A workflow's entry may stop a trigger that its own entry then enables."""
        return ended_runs.one_change()

    def lock(self, actor: Actor, given: list[Values]) -> None:
        """In everyone's order: workflows, triggers by their ids, and only then the lock of the check for circles."""
        triggers = Trigger.objects.filter(organization=actor.organization)
        named = Q(key__in=[storable.text(str(values.get("workflow"))) for values in given])
        used = Workflow.objects.filter(named | Q(pk__in=triggers.values("workflow")), organization=actor.organization)
        for rows in (used, triggers):
            list(rows.select_for_update(no_key=True).order_by("pk").values_list("pk"))

    def side_effects(self, before: Trigger, after: Trigger) -> list[str]:
        effects = list(edit_effects.limits_left_behind(before, after, {}))
        if before.after_workflow_id == after.after_workflow_id:
            return effects
        dropped = after.events.filter(reason=TriggerEvent.Reason.SOURCE_CHANGED, settled_at__gte=after.edited_at)
        return effects + trigger_reach.skipped_in_words(dropped.count())

    def notes(self, row: Any, values: Values) -> Iterator[str]:
        yield from super().notes(row, values)
        yield from trigger_reach.warnings(row)
        if values.get("secret") and not row.is_webhook:
            yield "Only a webhook has a secret, so this one is not stored."


KINDS = [
    CalendarKind("calendar", CalendarViewSet),
    ScheduleKind("schedule", ScheduleViewSet, kept=("version", "enabled")),
    TriggerKind("trigger", TriggerViewSet, kept=("version", "enabled")),
]
