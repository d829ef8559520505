"""The schedule form's fields for a schedule's own alert settings."""

from typing import Any

from django import forms
from unfold.widgets import UnfoldAdminCheckboxSelectMultipleWidget

from schedules.timetables.timetable import Timetable
from synapse.accounts.models import Organization
from synapse.alerts import preferences
from synapse.alerts.models import AlertChannel
from synapse.formats import durations
from synapse.web.admin.forms import text_box

USUAL_PREFLIGHT = "12h"
THRESHOLDS = {
    "expected_over": "Look for missing runs over the last",
    "missing_allowed": "Missing runs to put up with",
    "deferred_after": "Alert when a run has been held back for",
    "approval_after": "Alert when an approval has waited for",
    "empty_in_a_row": "Alert after this many empty runs in a row",
}


def of(organization: Organization, *, is_new: bool = False) -> dict[str, forms.Field]:
    channels = AlertChannel.objects.filter(organization=organization).order_by("key").values_list("key", "key")
    hint = "With none ticked, they go where all other alerts go." if channels else "There is no alert channel yet."
    return {
        "channels": _ticks("Send its alerts to", channels, hint),
        "mute": _ticks("Do not alert about", [(kind.value, kind.label) for kind in preferences.MUTABLE], ""),
        **{name: _threshold(name, label) for name, label in THRESHOLDS.items()},
        "preflight": forms.CharField(
            label="Preflight, this long before each run",
            required=False,
            widget=text_box(placeholder=f"Default: {USUAL_PREFLIGHT} if daily or less often" if is_new else "Off"),
            help_text="Tries its connections, credentials, tools, models and budgets, without writing or "
            "spending, and alerts about a fault. Give a length of time such as 12h, or the word “off”.",
        ),
    }


def with_usual_preflight(alerts: dict[str, Any], timetable: Timetable) -> dict[str, Any]:
    """A new schedule's settings. One that runs more often than daily soon shows a fault by failing."""
    if alerts["preflight"] or timetable.most_in_a_day() > 1:
        return alerts
    return alerts | {"preflight": USUAL_PREFLIGHT}


def _ticks(label: str, choices: Any, hint: str) -> forms.Field:
    widget = UnfoldAdminCheckboxSelectMultipleWidget
    return forms.MultipleChoiceField(label=label, choices=choices, required=False, widget=widget, help_text=hint)


def _threshold(name: str, label: str) -> forms.Field:
    default = getattr(preferences.DEFAULTS, name)
    shown = durations.spell(default) if name in preferences.DURATIONS else "never" if default is None else default
    return forms.CharField(label=label, required=False, widget=text_box(placeholder=f"Default: {shown}"))
