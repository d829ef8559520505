"""The list of workflows, and their editor."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.urls import URLPattern
from django.utils.decorators import method_decorator
from django.views.decorators.http import require_POST
from unfold.decorators import display
from unfold.widgets import UnfoldAdminTextInputWidget

from synapse.accounts import actors, dependents
from synapse.accounts.actors import Actor
from synapse.accounts.roles import Right
from synapse.errors import Conflict
from synapse.formats.documents import DocumentError
from synapse.web.admin import operations, side_effects
from synapse.web.admin.forms import Paragraph, show_refusal
from synapse.web.admin.membership import actor_of
from synapse.web.admin.operations import operation
from workflows.admin import records, seen_page, start_page, trying, version_page
from workflows.admin.backtests import start_page as backtest_page
from workflows.admin.builder import page as builder
from workflows.admin.gallery.pages import WaysToBegin
from workflows.authoring import archiving, in_use, publishing, starters
from workflows.models import Version, Workflow
from workflows.seen import forgetting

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


class ArchivedFilter(admin.SimpleListFilter):
    title = "archived"
    parameter_name = "archived"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [("yes", "Archived")]

    def choices(self, changelist: Any) -> Iterator[Any]:
        unfiltered, *others = super().choices(changelist)
        yield from ({**unfiltered, "display": "In use"}, *others)

    def queryset(self, request: HttpRequest, queryset: QuerySet) -> QuerySet:
        return queryset.filter(archived=self.value() == "yes")


@admin.register(Workflow)
class WorkflowAdmin(WaysToBegin):
    write_right = Right.AUTHOR
    list_display = ("key", "description", "published", "state")
    list_select_related = ("latest_version",)
    list_filter = (ArchivedFilter,)
    search_fields = ("key", "draft")
    ordering = ("key",)

    @admin.display(description="What it does")
    def description(self, workflow: Workflow) -> str | None:
        return workflow.latest_version.definition.get("description") if workflow.latest_version else None

    @admin.display(description="Latest version", ordering="latest_version__number")
    def published(self, workflow: Workflow) -> int | None:
        return workflow.latest_version.number if workflow.latest_version else None

    @display(description="State", label={"Published": "success", "Unpublished changes": "warning"})
    def state(self, workflow: Workflow) -> str:
        if workflow.archived:
            return "Archived"
        if workflow.latest_version is None:
            return "Draft"
        return "Unpublished changes" if workflow.has_unpublished_changes else "Published"

    @operation(
        "Archive",
        Right.AUTHOR,
        question="It leaves the lists and cannot be started. Its versions and runs are kept, and it can be restored.",
        when=lambda workflow: not workflow.archived,
        side_effects=archiving.consequences,
    )
    def archive(self, actor: Actor, workflow: Workflow) -> str:
        archiving.set_archived(actor, workflow, True)
        return "Archived. To find it again, filter the list of workflows by “Archived”."

    @operation("Restore", Right.AUTHOR, when=lambda workflow: workflow.archived, variant="primary")
    def restore(self, actor: Actor, workflow: Workflow) -> str:
        archiving.set_archived(actor, workflow, False)
        return "Restored. Any schedules of it stay disabled until someone enables them."

    @operation(
        "Forget seen items",
        Right.ADMINISTER,
        question="Its next run starts afresh. Unless its step says “first_run: skip”, all items are sent again.",
        form=seen_page.ForgetForm,
        when=lambda workflow: workflow.seen_lists.exists(),
    )
    def forget(self, actor: Actor, workflow: Workflow, **chosen: str) -> str:
        count = forgetting.forget(actor, workflow, **seen_page.which(workflow, chosen))
        return f"Forgot {count:,} item{pluralize(count)}."

    @operation(
        "Delete",
        Right.AUTHOR,
        question="Its draft and all its versions are removed for good. One that has run can only be archived.",
    )
    def delete(self, actor: Actor, workflow: Workflow) -> HttpResponse:
        publishing.delete(actor, workflow)
        return redirect("admin:workflows_workflow_changelist")

    def get_urls(self) -> list[URLPattern]:
        return [
            self.route("edits/", self.edits_view, "edits"),
            *trying.routes(self),
            self.route("<str:object_id>/versions/<int:number>/", self.version_view, "version"),
            self.route("<str:object_id>/backtest/", partial(backtest_page.view, self), "backtest"),
            self.route("<str:object_id>/seen/", self.seen_view, "seen"),
            self.route("<str:object_id>/run/", partial(self.start_view, rehearsal=False), "run"),
            self.route("<str:object_id>/rehearse/", partial(self.start_view, rehearsal=True), "rehearse"),
            self.route("<str:object_id>/delete/", self.delete_page_view, "delete"),  # Ahead of the operation's own.
            *super().get_urls(),
        ]

    def changeform_view(self, request: HttpRequest, object_id: str | None = None, *args: Any, **kwargs: Any) -> Any:
        actor = actor_of(request)
        if object_id is None or request.method == "POST":
            actor.require(Right.AUTHOR)
        workflow = self.find(request, object_id) if object_id else Workflow(organization=actor.organization)
        if object_id:
            initial = {"key": workflow.key, "draft": workflow.draft}
        else:
            starter = starters.ALL.get(request.GET.get("starter", ""))
            text = starter.text_for(actor.organization) if starter and starter.key != "blank" else ""
            initial = {"key": request.GET.get("key", ""), "draft": text}
        form = EditorForm(request.POST if request.method == "POST" else None, initial=initial)
        form.fields["key"].disabled = bool(object_id)
        in_yaml = request.POST.get("view", request.GET.get("view")) == "yaml"
        if form.is_valid() and self._save(request, workflow, form):
            if "backtest" in request.POST:
                return redirect(self.url_of(workflow, "backtest"))
            return redirect(self.url_of(workflow) + ("?view=yaml" if in_yaml else ""))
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
            context = self.page_context(request, workflow, title=workflow.key, **context, **_history(workflow))
            context |= _triggers(workflow)
            context["is_unscheduled"] = not (workflow.archived or context["triggers"] or workflow.schedules.exists())
        else:
            context |= {**self.admin_site.each_context(request), "opts": self.opts, "title": "New workflow"}
        return render(request, "admin/workflows/workflow/editor.html", context)

    @method_decorator(require_POST)
    def edits_view(self, request: HttpRequest) -> HttpResponse:
        return builder.edit_view(request, actor_of(request))

    def delete_page_view(self, request: HttpRequest, object_id: str) -> HttpResponse:
        """Ask whether to delete a workflow or, if something still needs it, say what and offer to archive it."""
        workflow = self.find(request, object_id, Right.AUTHOR)
        if not (users := dependents.using(workflow, besides=[Version])):
            return operations.view(self, "delete", request, object_id)
        advice = dependents.advice(workflow, users)
        if workflow.archived:
            advice = advice.replace("Archive it instead.", "It is archived already.")
        context = self.page_context(request, workflow, title="Delete", users=users, advice=advice)
        return render(request, "admin/workflows/workflow/in_use.html", context)

    def version_view(self, request: HttpRequest, object_id: str, number: int) -> HttpResponse:
        return version_page.view(self, request, self.find(request, object_id), number)

    def seen_view(self, request: HttpRequest, object_id: str) -> HttpResponse:
        return seen_page.view(self, request, self.find(request, object_id, Right.READ_CONTENT))

    def start_view(self, request: HttpRequest, object_id: str, *, rehearsal: bool) -> HttpResponse:
        return start_page.view(self, request, self.find(request, object_id), rehearsal=rehearsal)

    def _save(self, request: HttpRequest, workflow: Workflow, form: EditorForm) -> bool:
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
