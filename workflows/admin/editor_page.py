"""A workflow's editor: the page around the builder, and saving or publishing what was typed in it."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from unfold.widgets import UnfoldAdminTextInputWidget

from synapse.accounts import actors
from synapse.accounts.roles import Right
from synapse.errors import Conflict
from synapse.formats.documents import DocumentError
from synapse.web.admin import side_effects
from synapse.web.admin.forms import Paragraph, show_refusal
from synapse.web.admin.membership import actor_of
from synapse.web.admin.scoped import ScopedAdmin
from workflows.admin import records
from workflows.admin.builder import page as builder
from workflows.authoring import in_use, publishing, starters
from workflows.models import Workflow

VERSIONS_LISTED = 10  # The older ones are folded away below them.
MOST_TRIGGERS_SHOWN = 20


class EditorForm(forms.Form):
    key = forms.CharField(
        label="Name",
        widget=UnfoldAdminTextInputWidget,
        help_text="Such as “Weekly orders”, which lists and the API then call weekly-orders. It cannot change later.",
    )
    draft = Paragraph(required=False)
    based_on = forms.CharField(required=False)
    opened_draft = Paragraph(required=False)  # The text behind `based_on`, to show what someone else has changed in it.

    def clean_key(self) -> str:
        return builder.key_for(self.cleaned_data["key"])


def view(admin: ScopedAdmin, request: HttpRequest, object_id: str | None) -> HttpResponse:
    actor = actor_of(request)
    if object_id is None or request.method == "POST":
        actor.require(Right.AUTHOR)
    workflow = admin.find(request, object_id) if object_id else Workflow(organization=actor.organization)
    if object_id:
        initial = {"key": workflow.key, "draft": workflow.draft}
    else:
        starter = starters.ALL.get(request.GET.get("starter", ""))
        text = starter.text_for(actor.organization) if starter and starter.key != "blank" else ""
        initial = {"key": request.GET.get("key", ""), "draft": text}
    form = EditorForm(request.POST if request.method == "POST" else None, initial=initial)
    form.fields["key"].disabled = bool(object_id)
    in_yaml = request.POST.get("view", request.GET.get("view")) == "yaml"
    if form.is_valid() and _save(request, workflow, form):
        if "backtest" in request.POST:
            return redirect(admin.url_of(workflow, "backtest"))
        return redirect(admin.url_of(workflow) + ("?view=yaml" if in_yaml else ""))
    text = form["draft"].value() or ""
    shown = builder.context(actor, workflow, text)
    context = {
        "form": form,
        "text": text,
        **_edit_conflict_context(workflow, form),
        "side_effects": {"sentences": side_effects.shown(form), "mark": side_effects.mark(form)},
        **shown,
        "view": "builder" if "root" in shown and not in_yaml else "yaml",
        "remembers": bool(object_id) and actor.may(Right.READ_CONTENT) and workflow.seen_lists.exists(),
    }
    if object_id:
        context = admin.page_context(request, workflow, title=workflow.key, **context, **_history(workflow))
        context |= _triggers(workflow)
        context["is_unscheduled"] = not (workflow.archived or context["triggers"] or workflow.schedules.exists())
    else:
        context |= {**admin.admin_site.each_context(request), "opts": admin.opts, "title": "New workflow"}
    return render(request, "admin/workflows/workflow/editor.html", context)


def _save(request: HttpRequest, workflow: Workflow, form: EditorForm) -> bool:
    actor, typed = actor_of(request), form.cleaned_data
    workflow.key = typed["key"]
    try:
        with transaction.atomic():  # The workflow stays locked, so what is published is what was typed.
            publishing.keep_draft(actor, workflow, typed["draft"], based_on=typed["based_on"])
            if "publish" in request.POST:
                side_effects.confirm(form, publishing.side_effects(workflow, workflow.draft))
                if not form.errors:
                    _publish(request, workflow, side_effects.shown(form))
            else:
                messages.success(request, "The draft is saved. Nothing runs it until you publish.")
    except DocumentError as error:
        form.add_error("draft", ["Nothing was saved.", *error.messages])
    except (ValidationError, Conflict) as refusal:
        show_refusal(form, refusal)
    return not form.errors


def _edit_conflict_context(workflow: Workflow, form: EditorForm) -> dict[str, Any]:
    """The stored draft that the next save may replace, and what someone else changed in it since the page opened."""
    if "draft" in form.errors:  # Refused before it was compared, so the person has seen nothing newer.
        return {name: form[name].value() or "" for name in ("based_on", "opened_draft")}
    point: dict[str, Any] = {"based_on": publishing.fingerprint(workflow.draft), "opened_draft": workflow.draft}
    typed = form.cleaned_data if form.is_bound else {}
    if typed.get("based_on") not in (None, "", point["based_on"]) and typed["draft"] != workflow.draft:
        point["their_changes"] = publishing.diff(typed.get("opened_draft") or typed["draft"], workflow.draft)
    return point


def _publish(request: HttpRequest, workflow: Workflow, consequences: list[str]) -> None:
    before = workflow.latest_version
    try:
        version = publishing.publish(actor_of(request), workflow)
    except DocumentError:
        messages.error(request, "The draft is saved, but not published. Fix the problems listed below.")
        return
    if version == before:
        messages.info(request, f"Nothing has changed since version {version.number}.")
    else:
        next_step = "Pinned schedules keep their own version." if version.number > 1 else "It can be scheduled now."
        next_step = "It cannot run while it is archived." if workflow.archived else next_step
        messages.success(request, f"Version {version.number} is published. {next_step}")
    for sentence in consequences:
        messages.warning(request, sentence)
    if warnings := publishing.warnings(version.source, version.organization_id):
        more = f" There are {len(warnings) - 1} more beside the draft." if len(warnings) > 2 else ""
        for warning in warnings[:1] if more else warnings:
            messages.warning(request, f"{warning}{more}")


def _triggers(workflow: Workflow) -> dict[str, Any]:
    """The first of the triggers that start it or follow it."""
    rows = records.triggers_of(workflow.organization_id).filter(Q(workflow=workflow) | Q(after_workflow=workflow))
    found = list(rows.select_related("workflow", "after_workflow").order_by("name", "pk")[: MOST_TRIGGERS_SHOWN + 1])
    return {"triggers": found[:MOST_TRIGGERS_SHOWN], "has_more_triggers": len(found) > MOST_TRIGGERS_SHOWN}


def _history(workflow: Workflow) -> dict[str, Any]:
    versions = list(workflow.versions.order_by("-number").only("workflow", "number", "published_at", "published_by"))
    publishers = actors.names(version.published_by for version in versions)
    listed = [(version, publishers[version.published_by], in_use.page_of(version)) for version in versions]
    return {
        "versions": listed[:VERSIONS_LISTED],
        "older_versions": listed[VERSIONS_LISTED:],
        "diff": publishing.diff(workflow.latest_version, workflow.draft) if versions else None,
    }
