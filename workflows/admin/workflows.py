"""The list of workflows, their buttons, and the way to each of a workflow's pages."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.urls import URLPattern
from django.utils.decorators import method_decorator
from django.views.decorators.http import require_POST
from unfold.decorators import display

from synapse.accounts import dependents
from synapse.accounts.actors import Actor
from synapse.accounts.roles import Right
from synapse.web.admin import operations
from synapse.web.admin.membership import actor_of
from synapse.web.admin.operations import operation
from workflows.admin import editor_page, seen_page, start_page, trying, version_page
from workflows.admin.backtests import start_page as backtest_page
from workflows.admin.builder import page as builder
from workflows.admin.gallery.pages import WaysToBegin
from workflows.authoring import archiving, publishing
from workflows.models import Version, Workflow
from workflows.seen import forgetting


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
        return editor_page.view(self, request, object_id)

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
