"""The inbox of approvals, and the page on which one is read and decided."""

from collections import Counter
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.paginator import Paginator
from django.db.models import Case, F, Func, IntegerField, QuerySet, When
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import URLPattern
from unfold.widgets import UnfoldAdminTextareaWidget

from synapse import clock
from synapse.accounts.actors import Actor
from synapse.accounts.roles import Right
from synapse.errors import Conflict
from synapse.web.admin.forms import show_refusal
from synapse.web.admin.membership import actor_of
from workflows import approvals
from workflows.admin import previews, records
from workflows.models import Approval

Status = Approval.Status

WAITING_A_PAGE = 100
MESSAGES_A_PAGE = 20
RECENT = 10
MAX_SUMMARIZED_BYTES = 200_000  # The inbox does not load bigger content: that is read on its own page.
TONES = {"pending": "warn", "approved": "good", "rejected": "bad", "expired": "bad", "cancelled": "plain"}


class AnswerForm(forms.Form):
    answer = forms.ChoiceField(choices=[("approve", "Approve"), ("reject", "Reject")])
    comment = forms.CharField(
        label="Comment (optional)",
        required=False,
        max_length=approvals.MAX_COMMENT_LENGTH,
        widget=UnfoldAdminTextareaWidget({"rows": 2}),
    )


class DecisionForm(AnswerForm):
    content_hash = forms.CharField()


class BulkForm(AnswerForm):
    ticked = forms.ModelMultipleChoiceField(
        Approval.objects.none(), error_messages={"required": "Tick at least one request first."}
    )


@admin.register(Approval)
class ApprovalAdmin(records.RecordAdmin):
    content_fields = ("content", "content_hash", "comment")
    list_display = ("asked", "state", "about", "decision")

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        related = ("run__workflow", "run__tenant", "connection", "decided_by")
        return super().get_queryset(request).select_related(*related).defer("content", "run__workflow__draft")

    def asked(self, approval: Approval) -> str:
        return records.spelled(approval.created_at)

    @admin.display(description="Status")
    def state(self, approval: Approval) -> str:
        status = _status_of(approval)
        return records.badge("Waiting" if status == Status.PENDING else status.label, TONES[status])

    def about(self, approval: Approval) -> str:
        return records.two_lines(approval.run.workflow, approval.run.tenant or "")

    @admin.display(description="Decided by")
    def decision(self, approval: Approval) -> str | None:
        if approval.decided_at is None:
            return None
        return records.two_lines(approval.decided_by, records.spelled(approval.decided_at))

    def get_urls(self) -> list[URLPattern]:
        return [self.route("<str:object_id>/attachment/", self.attachment_view, "attachment"), *super().get_urls()]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        """The inbox. With a filter or a page number, the list of all approvals."""
        if request.GET.dict().items() - {("status__exact", "pending"), ("page", request.GET.get("page"))}:
            return super().changelist_view(request, extra_context)
        actor, rows = actor_of(request), self.get_queryset(request)
        form = BulkForm(request.POST if request.method == "POST" else None)
        if form.is_bound:
            actor.require(Right.APPROVE)
            form.fields["ticked"].queryset = rows  # type: ignore[attr-defined]
            if form.is_valid():
                _decide_many(request, **form.cleaned_data)
                return redirect(request.path)
        page = Paginator(_with_small_content(_waiting(rows)), WAITING_A_PAGE).get_page(request.GET.get("page"))
        cards = [_card(actor, approval) for approval in page]
        context = {
            "title": "Approvals",
            "opts": self.opts,
            "form": form,
            "page": page,
            "cards": cards,
            "may_decide": any(not card["why_not"] for card in cards),
            "recent": [(each, self.state(each)) for each in rows.exclude(status=Status.PENDING)[:RECENT]],
        }
        return render(request, "admin/workflows/approval/inbox.html", self.admin_site.each_context(request) | context)

    def row_page(self, request: HttpRequest, approval: Approval) -> HttpResponse:
        actor = actor_of(request)
        form = DecisionForm(request.POST if request.method == "POST" else None)
        if form.is_bound:
            actor.require(Right.APPROVE)
        if form.is_valid():
            approved = form.cleaned_data.pop("answer") == "approve"
            try:
                (approvals.approve if approved else approvals.reject)(actor, approval, **form.cleaned_data)
            except Conflict as refusal:
                show_refusal(form, refusal)
                approval.refresh_from_db()
            else:
                messages.success(request, "Approved. The run goes on." if approved else "Rejected. It is not sent.")
                return redirect("admin:workflows_approval_changelist")
        shown = _previews(approval, approval.content) if actor.may(Right.READ_CONTENT) else []
        context = {
            "title": str(approval),
            "form": form,
            "status": _status_of(approval),
            "badge": self.state(approval),
            "page": Paginator(shown, MESSAGES_A_PAGE).get_page(request.GET.get("page")),
            "address": previews.address_of(approval.connection, approval.connection_revision),
            "attachment_url": self.url_of(approval, "attachment"),
            "why_not": approvals.why_not(actor, approval),
            "may_reject": not approvals.why_not(actor, approval, Status.REJECTED),
        }
        return self.page(request, approval, "approval/page", **context)

    def attachment_view(self, request: HttpRequest, object_id: str) -> HttpResponse:
        return previews.attachment(request, self.find(request, object_id, Right.READ_CONTENT).content or [])


def _status_of(approval: Approval) -> Status:
    """A worker records an expiry a moment after it happens."""
    overdue = approval.status == Status.PENDING and approval.expires_at <= clock.now()
    return Status.EXPIRED if overdue else Status(approval.status)


def _waiting(rows: QuerySet) -> QuerySet:
    return rows.filter(status=Status.PENDING, expires_at__gt=clock.now()).order_by("expires_at", "pk")


def _with_small_content(rows: QuerySet) -> QuerySet:
    sized = rows.alias(size=Func(F("content"), function="octet_length", output_field=IntegerField()))
    return sized.annotate(small_content=Case(When(size__lte=MAX_SUMMARIZED_BYTES, then="content")))


def _previews(approval: Approval, content: Any) -> list[previews.Preview]:
    return previews.of(content or [], approval.connection.kind if approval.connection else "")


def _card(actor: Actor, approval: Any) -> dict[str, Any]:
    shown = _previews(approval, approval.small_content) if actor.may(Right.READ_CONTENT) else []
    return {
        "approval": approval,
        "first": shown[0] if shown else None,
        "more": len(shown[1:]),
        "to": list(dict.fromkeys(to for preview in shown for to in preview.to)),
        "why_not": approvals.why_not(actor, approval),
    }


def _decide_many(request: HttpRequest, ticked: QuerySet, answer: str, comment: str) -> None:
    """An approval's content never changes, so its id names the bytes that were shown."""
    refused = approvals.decide_many(actor_of(request), ticked, approved=answer == "approve", comment=comment)
    if decided := len(ticked) - len(refused):
        messages.success(request, f"{'Approved' if answer == 'approve' else 'Rejected'}: {decided}.")
    for reason, count in Counter(refused.values()).items():
        messages.warning(request, f"Left as before: {count}. {reason}")
