"""A trigger's own page, its review, and the page of one of its events."""

import json
from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from unfold.widgets import UnfoldAdminSelectWidget

from schedules.admin import signing_examples, starter_pages, trigger_wording
from schedules.lifecycle import limits, trigger_reach
from schedules.models import Trigger, TriggerEvent
from schedules.on_request import events
from schedules.reporting import trigger_events
from schedules.webhooks import addresses
from synapse.accounts.roles import Right
from synapse.web.admin import missing
from synapse.web.admin.membership import actor_of
from synapse.web.admin.scoped import ScopedAdmin
from workflows.authoring import missing_plugins

ROWS_A_PAGE = 20
MOST_SHOWN_CHARACTERS = 100_000
MOST_REPLAYS_SHOWN = 20
ASKS_ANYWAY = (
    "Although approval is waived, an email asks first if its recipient comes from the inputs, the task or a model, "
    "unless its connection lists that recipient as allowed."
)

Status = TriggerEvent.Status
SHOWN = {
    "started": ("Started a run", [Status.STARTED]),
    "waiting": ("Waiting", TriggerEvent.OPEN),
    "failed": ("Could not start", [Status.FAILED]),
    "skipped": ("Skipped", [Status.SKIPPED]),
    "ignored": ("Ignored, or a repeat", [Status.FILTERED, Status.REPEAT]),
}


class EventsForm(forms.Form):
    show = forms.ChoiceField(
        choices=[("", "All events"), *((name, label) for name, (label, _) in SHOWN.items())],
        required=False,
        widget=UnfoldAdminSelectWidget,
    )
    before = forms.IntegerField(required=False, min_value=1, max_value=2**63 - 1)  # A position in the line.


class EventForm(forms.Form):
    event = forms.UUIDField(widget=forms.HiddenInput)


def overview(admin: ScopedAdmin, request: HttpRequest, trigger: Trigger) -> HttpResponse:
    lookup = EventsForm(request.GET)
    lookup.is_valid()  # A field that is not valid is left out.
    asked, rows = lookup.cleaned_data, trigger_events.listed(trigger)
    rows = rows.filter(status__in=SHOWN[asked["show"]][1]) if asked.get("show") else rows
    rows = rows.filter(position__lt=asked["before"]) if asked.get("before") else rows
    found = list(rows[: ROWS_A_PAGE + 1])
    context = _about(admin, request, trigger, title=trigger.name) | {
        "lookup": lookup,
        "url": addresses.url_of(trigger),
        "example": signing_examples.of(trigger) if trigger.is_webhook else "",
        "events": [
            (event, trigger_wording.with_label(event.error), _is_owed_a_run(trigger, event))
            for event in trigger_events.with_fates(trigger, found[:ROWS_A_PAGE])
        ],
        "older": found[ROWS_A_PAGE - 1].position if len(found) > ROWS_A_PAGE else None,
    }
    return render(request, "admin/triggers/overview.html", context)


def review_page(admin: ScopedAdmin, request: HttpRequest, trigger: Trigger) -> HttpResponse:
    actor = actor_of(request)
    if enabled := starter_pages.enable_if_asked(admin, request, trigger):
        return enabled
    context = _about(admin, request, trigger, title=f"Review {trigger}") | starter_pages.review_of(actor, trigger)
    context |= {
        "set_off_by": trigger_reach.set_off_by(trigger),
        "exception_to_waivers": ASKS_ANYWAY if any(each.needs_approval is False for each in context["writes"]) else "",
        "runs_a_day": min(limits.runs_admitted(trigger).values()),
    }
    return render(request, "admin/triggers/review.html", context)


def event_page(admin: ScopedAdmin, request: HttpRequest, trigger: Trigger, event: UUID) -> HttpResponse:
    actor = actor_of(request)
    if not (found := list(trigger_events.listed(trigger).filter(pk=event))):
        return missing.record_page(request)
    [row] = trigger_events.with_fates(trigger, found)
    context = {
        "event": row,
        "error": trigger_wording.with_label(row.error),
        "replays": row.replays.only("received_at").order_by("-position")[:MOST_REPLAYS_SHOWN],
        "obstacle": events.obstacle_to_replaying(trigger, row),
        "may_operate": actor.may(Right.OPERATE),
        "may_read_content": actor.may(Right.READ_CONTENT),
    }
    if actor.may(Right.READ_CONTENT) and row.payload is not None:
        text = json.dumps(row.payload, indent=2, ensure_ascii=False, default=str).encode(errors="replace").decode()
        context |= {"content": text[:MOST_SHOWN_CHARACTERS], "is_cut": len(text) > MOST_SHOWN_CHARACTERS}
    return render(request, "admin/triggers/event.html", admin.page_context(request, trigger, title=row, **context))


def _about(admin: ScopedAdmin, request: HttpRequest, trigger: Trigger, *, title: str) -> dict[str, Any]:
    actor, version = actor_of(request), trigger.version_to_run()
    about = starter_pages.about(actor, trigger, trigger_wording.settings(actor, trigger)) | {
        "warnings": [*(missing_plugins.warnings(version) if version else ()), *trigger_reach.warnings(trigger)],
        "waiting": trigger.events.filter(status__in=TriggerEvent.OPEN).count(),
        "outcomes": trigger_reach.outcomes_in_words(trigger.after_outcomes),
        "while_off": trigger_wording.while_off(trigger),
    }
    return admin.page_context(request, trigger, title=title, **about)


def _is_owed_a_run(trigger: Trigger, event: Any) -> bool:
    """Whether the list offers Replay. Any other event has it on its own page, beside a warning."""
    missed = event.status in (Status.FAILED, Status.SKIPPED) and event.reason != TriggerEvent.Reason.SOURCE_CHANGED
    return trigger.enabled and missed and event.has_content and not (event.was_replayed or event.has_twin)
