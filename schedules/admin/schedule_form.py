"""The form that creates or edits a schedule. It reads what was typed; `lifecycle` judges and stores it."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple

from django import forms
from django.core.exceptions import ValidationError
from django.db.models import Q
from django.http import QueryDict
from django.utils.html import escape
from unfold import widgets

from schedules.admin import alert_fields, fields, wording
from schedules.lifecycle import limits
from schedules.models import Schedule
from schedules.timetables import reading
from synapse.accounts.actors import Actor
from synapse.accounts.models import EndUser, Tenant
from synapse.alerts import preferences
from synapse.errors import Conflict
from synapse.formats import durations, zones
from synapse.web.admin import stale_forms
from synapse.web.admin.forms import DurationField, KeyBox, Paragraph, ZoneInput, show_refusal, text_box
from workflows.admin.inputs_form import InputsForm
from workflows.definition import Definition
from workflows.models import Version, Workflow

FOLLOW = "latest"
DATES = ("starts_at", "ends_at")
DURATIONS = ("jitter", "grace", "stale_after", "max_window")
VERSIONS_OFFERED = 50


class Section(NamedTuple):
    title: str
    about: str
    names: tuple[str, ...]


FOLDED_SECTIONS = (
    Section("Dates and days off", "", (*DATES, "calendar", "on_day_off", "jitter")),
    Section(
        "When runs are late, slow or failing",
        "",
        (
            *("catch_up", "overlap", "grace", "stale_after"),
            *("max_window", "max_backfill", "max_concurrent_runs", "max_failures"),
        ),
    ),
    Section(
        "Daily limits",
        "Each run counts a fixed amount, whatever it really spends, and a run that does not fit waits for the next "
        "day. To limit real spending, set a budget.",
        ("reserve_usd", "daily_usd", "reserve_tokens", "daily_tokens", "max_daily_runs"),
    ),
    Section("Alerts", "Changing these does not disable the schedule.", preferences.SETTINGS),
    Section("Description and key", "", ("description", "key")),
)


def _choice(choices: Any = ()) -> forms.ChoiceField:
    return forms.ChoiceField(choices=choices, widget=widgets.UnfoldAdminSelectWidget)


def _count(*, required: bool = True) -> forms.IntegerField:
    return forms.IntegerField(min_value=0, required=required, widget=text_box("number"))


def _dollars(*, required: bool = True) -> forms.DecimalField:
    return forms.DecimalField(min_value=0, required=required, widget=text_box("number", step="any"))


class ScheduleForm(forms.Form):
    name = forms.CharField(widget=text_box(placeholder="Morning brief"))
    description = Paragraph(required=False)
    key = forms.CharField(required=False, widget=text_box())
    task = Paragraph(required=False)

    cron = forms.CharField(widget=text_box(autocomplete="off", spellcheck="false"))
    timezone = forms.CharField(widget=ZoneInput)
    starts_at = fields.WallTime(required=False)
    ends_at = fields.WallTime(required=False)
    on_day_off = _choice(Schedule.OnDayOff.choices)
    jitter = DurationField()

    catch_up = _choice(Schedule.CatchUp.choices)
    overlap = _choice(Schedule.Overlap.choices)
    grace = DurationField()
    stale_after = DurationField(required=False)
    max_window = DurationField()
    max_backfill = _count()
    max_concurrent_runs = _count()
    max_failures = _count()

    max_daily_runs = _count(required=False)
    reserve_tokens = _count()
    daily_tokens = _count(required=False)
    reserve_usd = _dollars()
    daily_usd = _dollars(required=False)

    revision = forms.IntegerField(widget=forms.HiddenInput, required=False)
    request_id = forms.UUIDField(widget=forms.HiddenInput, required=False)

    def __init__(
        self, actor: Actor, schedule: Schedule | None, data: Any = None, choice: Mapping[str, Any] | None = None
    ) -> None:
        """`choice` names a workflow and version to show in a form that has not been submitted."""
        super().__init__(data, initial=_initial(actor, schedule))
        self.actor, self.schedule, mine = actor, schedule, {"organization": actor.organization}
        workflows = Workflow.objects.filter(**mine, latest_version__isnull=False).order_by("key")
        workflows = workflows.filter(Q(archived=False) | Q(pk=schedule.workflow_id if schedule else None))
        self.fields |= {
            "workflow": _row_list(workflows, "Choose a published workflow"),
            "calendar": fields.CalendarChoice(actor.organization),
            "tenant": KeyBox(Tenant.objects.filter(**mine), "tenant"),
            "acts_as": KeyBox(EndUser.objects.filter(**mine, erased_at=None), "acts_as"),
            **alert_fields.of(actor.organization, is_new=schedule is None),
        }
        chosen = data or choice or self.initial
        self.chosen_version = self._offer_versions(workflows.filter(key=chosen.get("workflow", "")).first(), chosen)
        self.definition = Definition.from_json(self.chosen_version.definition) if self.chosen_version else None
        keeps_inputs = schedule and self.chosen_version and self.chosen_version.workflow_id == schedule.workflow_id
        self.inputs = InputsForm(
            self.definition.inputs_schema if self.definition else {},
            schedule.inputs if schedule and keeps_inputs else {},
            data,
        )
        self.fields["key"].disabled = bool(schedule and schedule.key)  # Configuration files may name it.
        for name in self.fields.keys() & wording.LABELS.keys():
            self.fields[name].label, self.fields[name].help_text = wording.LABELS[name], wording.HELP.get(name, "")
        self.fields["cron"].help_text = escape(f"{wording.HELP['cron']} {reading.other_kinds()}".rstrip())

    def clean_timezone(self) -> str:
        return zones.canonical(self.cleaned_data["timezone"])

    def is_valid(self) -> bool:
        return super().is_valid() & self.inputs.is_valid()

    def has_mistakes(self) -> bool:
        """A form that is only held back for its side effects has none."""
        return any(self.errors.values()) or bool(self.inputs.errors)

    def values(self) -> dict[str, Any]:
        """For `lifecycle`. An edit holds only what changed, so that nothing is altered by its trip through a page."""
        values = {name: value for name, value in self.cleaned_data.items() if name in wording.LABELS}
        values |= {name: values[name] and fields.in_zone(values[name], values["timezone"]) for name in DATES}
        values["version"] = None if values["version"] == FOLLOW else int(values["version"])
        if self.schedule:
            changed = {*self.changed_data, "version", *(DATES if "timezone" in self.changed_data else ())}
            values = {name: value for name, value in values.items() if name in changed}
        alerts = {name: self.cleaned_data[name] for name in preferences.SETTINGS}
        return values | {"inputs": self.inputs.cleaned_data, "alerts": alerts}

    def show(self, refusal: ValidationError | Conflict) -> None:
        if isinstance(refusal, ValidationError) and hasattr(refusal, "error_dict"):
            by_field = refusal.message_dict
            self.inputs.show(by_field.pop("inputs", []))
            refusal = ValidationError(by_field)
        show_refusal(self, refusal)

    def snapshots(self) -> dict[str, str]:
        """The hidden fields by which a later save can tell what someone else has changed."""
        if self.schedule is None:
            return {}
        inputs = stale_forms.snapshot(self._stored_inputs)
        return {stale_forms.FIELD: stale_forms.snapshot(self), f"{stale_forms.FIELD}_inputs": inputs}

    def refused_if_stale(self) -> "ScheduleForm":
        """This form or, if someone else has changed the schedule, a refused one with both people's changes.

        It is a new form because their change may be to the workflow or the version, which decide what fields it has.
        """
        stale_forms.refuse_if_stale(self, self._stored_inputs)
        if not (changes := stale_forms.shown(self)):
            return self
        both = QueryDict(mutable=True)
        both.update(self.data)
        for each in (*self, *self._stored_inputs):
            is_new_input = each.form is not self and each.html_name not in self.data
            value = each.initial if is_new_input else each.value()
            both.setlist(each.html_name, value if isinstance(value, list) else ["" if value is None else str(value)])
        merged = ScheduleForm(self.actor, self.schedule, both)
        stale_forms.refuse(merged, changes)
        return merged

    @cached_property
    def _stored_inputs(self) -> InputsForm:
        """The inputs of the version that is saved, whichever one is chosen in the form."""
        assert self.schedule
        version = self.schedule.version_to_run()
        schema = Definition.from_json(version.definition).inputs_schema if version else {}
        return InputsForm(schema, self.schedule.inputs, self.data)

    def folded_sections(self) -> Iterator[tuple[Section, list[forms.BoundField], bool]]:
        """Each with its fields, and whether it holds an error and must start open."""
        for section in FOLDED_SECTIONS:
            yield section, [self[name] for name in section.names], any(name in self.errors for name in section.names)

    def _offer_versions(self, workflow: Workflow | None, chosen: Mapping[str, Any]) -> Version | None:
        self.fields["version"] = _choice()
        if workflow is None or workflow.latest_version is None:
            self.fields["version"].required = False
            return None
        latest, asked = workflow.latest_version, str(chosen.get("version", ""))
        pinned = workflow.versions.filter(number=asked).first() if asked.isdecimal() and len(asked) < 9 else None
        numbers = set(workflow.versions.order_by("-number").values_list("number", flat=True)[:VERSIONS_OFFERED])
        offered = sorted(numbers | {(pinned or latest).number}, reverse=True)
        choices = [(str(n), f"Version {n}" + " (the latest)" * (n == latest.number)) for n in offered]
        self.fields["version"] = _choice([*choices, (FOLLOW, "Always the latest, as each is published")])
        if not self.is_bound:
            self.initial.update(workflow=workflow.key, version=FOLLOW if asked == FOLLOW else (pinned or latest).number)
        return pinned or latest


def _row_list(rows: Any, nothing: str) -> forms.ModelChoiceField:
    return forms.ModelChoiceField(
        rows, to_field_name="key", empty_label=nothing, widget=widgets.UnfoldAdminSelectWidget
    )


def _initial(actor: Actor, schedule: Schedule | None) -> dict[str, Any]:
    if schedule is None:
        unset = dict.fromkeys(limits.DAILY)
        schedule = Schedule(cron="0 9 * * MON-FRI", timezone=actor.organization.timezone)
        vars(schedule).update(limits.DEFAULT_RESERVATION | unset)
    shown: dict[str, Any] = {
        name: getattr(schedule, name, None) for name in ScheduleForm.base_fields if name != "request_id"
    }
    for name in ("workflow", "calendar", "tenant", "acts_as"):
        shown[name] = getattr(schedule, name).key if schedule.serializable_value(name) else ""
    shown |= {name: shown[name] and fields.on_the_wall(shown[name], wording.zone_of(schedule)) for name in DATES}
    shown |= {name: durations.spell(shown[name]) for name in DURATIONS if shown[name] is not None}
    shown |= {name: f"{shown[name].normalize():f}" for name in ("reserve_usd", "daily_usd") if shown[name] is not None}
    return shown | schedule.alerts | {"version": schedule.version.number if schedule.version else FOLLOW}
