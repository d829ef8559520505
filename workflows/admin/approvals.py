"""The list of approvals, and the way to the `inbox` and to each `approval_page`."""

from functools import partial
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern

from synapse.accounts.actors import Actor
from synapse.accounts.roles import Right
from synapse.web.admin.forms import text_box
from synapse.web.admin.operations import operation
from workflows import standing
from workflows.admin import approval_page, inbox, previews, records
from workflows.models import Approval
from workflows.writes import approvals

Status = Approval.Status


class HandOverForm(forms.Form):
    to = forms.EmailField(label="The approver's email address", widget=text_box("email"))


@admin.register(Approval)
class ApprovalAdmin(records.RecordAdmin):
    statuses = staticmethod(standing.approvals.filters)
    standings = staticmethod(standing.of_approvals)
    searched = ("recipients", "subjects")
    content_fields = ("content", "content_hash", "comment", "message", *searched, "address", "delivery_keys", "item")
    list_display = ("asked", "state", "about", "message", "decision")

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        related = ("run__workflow", "run__tenant", "connection", "decided_by")
        rows = super().get_queryset(request).select_related(*related).defer("content", "run__workflow__draft")
        return rows.annotate(step_kind=previews.STEP_KIND)

    def asked(self, approval: Approval) -> str:
        return records.spelled(approval.created_at)

    def about(self, approval: Approval) -> str:
        return records.two_lines(approval.run.workflow, approval.run.tenant or "")

    def message(self, approval: Approval) -> str | None:
        if not (approval.subjects or approval.recipients):
            return None
        to = approval.recipients and f"To {records.first_of(approval.recipients, 'recipient')}"
        return records.two_lines(records.first_of(approval.subjects, "subject"), to)

    @admin.display(description="Decided by")
    def decision(self, approval: Approval) -> str | None:
        if approval.decided_at is None:
            return None
        return records.two_lines(approval.decided_by, records.spelled(approval.decided_at))

    @operation(
        "Hand over",
        Right.ADMINISTER,
        question="From then on only they can decide it. The audit log records that you handed it over.",
        form=HandOverForm,
        when=lambda approval: standing.approvals.status_of(approval) == Status.PENDING,
    )
    def hand_over(self, actor: Actor, approval: Approval, to: str) -> str:
        return f"Handed to {approvals.hand_over(actor, approval, to).approvers[0]}. Let them know that it is waiting."

    def get_urls(self) -> list[URLPattern]:
        return [
            self.route("<str:object_id>/attachment/", partial(approval_page.attachment_view, self), "attachment"),
            self.route("<str:object_id>/edit/", partial(approval_page.edit_view, self), "edit"),
            *super().get_urls(),
        ]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        """The inbox. With a filter or a page number, the list of all approvals."""
        if request.GET.dict().items() - {("status__exact", "pending"), ("page", request.GET.get("page"))}:
            return super().changelist_view(request, extra_context)
        return inbox.view(self, request)

    def row_page(self, request: HttpRequest, approval: Approval) -> HttpResponse:
        return approval_page.view(self, request, approval)
