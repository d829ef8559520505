"""The inbox of approvals, and the page on which one is read and decided."""

from collections import Counter
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied, ValidationError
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
from synapse.formats.exact import Stored
from synapse.web.admin.forms import show_refusal, text_box
from synapse.web.admin.membership import actor_of
from synapse.web.admin.operations import operation
from workflows import standing
from workflows.admin import previews, records
from workflows.admin.edits import EditForm, cautions, history
from workflows.admin.leaving_out import Ticks
from workflows.messages import editing, wording
from workflows.models import Approval, Delivery
from workflows.models.packed import Reader
from workflows.writes import approvals, edits, labels, leaving_out

Status = Approval.Status

WAITING_A_PAGE = 100
MESSAGES_A_PAGE = 20
RECENT = 10
ASKS_AGAIN = "The run asks again in a moment, showing the connection as it is now."
MAX_SUMMARIZED_BYTES = 200_000  # The inbox does not load bigger content: that is read on its own page.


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
            self.route("<str:object_id>/attachment/", self.attachment_view, "attachment"),
            self.route("<str:object_id>/edit/", self.edit_view, "edit"),
            *super().get_urls(),
        ]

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
        recent = list(rows.exclude(standing.approvals.filters()["pending"][1])[:RECENT])
        standings, settled = standing.of_approvals([*page, *recent]), approvals.settled_meanwhile(page)
        summaries = _summaries(actor, list(page), settled) if actor.may(Right.READ_CONTENT) else {}
        cards = [_card(actor, each, standings[each.pk], settled) | summaries.get(each.pk, {}) for each in page]
        context = {
            "title": "Approvals",
            "opts": self.opts,
            "form": form,
            "page": page,
            "cards": cards,
            "may_decide": any(not card["why_not"] for card in cards),
            "recent": [(each, standings[each.pk], records.first_of(each.subjects, "subject")) for each in recent],
            "sees_content": actor.may(Right.READ_CONTENT),
        }
        return render(request, "admin/workflows/approval/inbox.html", self.admin_site.each_context(request) | context)

    def row_page(self, request: HttpRequest, approval: Approval) -> HttpResponse:
        actor = actor_of(request)
        if request.method == "POST":
            actor.require(Right.APPROVE)
        # Turning a page, or searching, posts the same form, so that the ticks and the comment are kept.
        ticks = Ticks(request.POST, approval)
        is_deciding = request.method == "POST" and not ticks.is_browsing
        form = DecisionForm(request.POST if is_deciding else None, initial={"comment": request.POST.get("comment")})
        if form.is_valid():
            if told := _decide(actor, approval, form, ticks):
                messages.success(request, told)
                return redirect("admin:workflows_approval_changelist")
            approval = self.find(request, str(approval.pk))
        settled, sees_content = approvals.settled_meanwhile([approval]), actor.may(Right.READ_CONTENT)
        all_messages = _messages(approval, approval.packed_content, settled) if sees_content else []
        is_open = _is_open_to(actor, approval)
        may_leave_out = is_open and bool(all_messages) and leaving_out.is_possible(approval)
        found = ticks.found_among(all_messages) if may_leave_out else all_messages
        page: Any = Paginator(found, MESSAGES_A_PAGE).get_page(ticks.page_number or request.GET.get("page"))
        shown = page.object_list
        page.object_list = _previews(approval, shown, Reader(approval.organization_id))
        standings = standing.of_deliveries(settled.values())
        left_out_by_approver = _left_out_by_approver(approval)
        words = wording.of_approval(approval) if sees_content else None
        context = {
            "title": str(approval),
            "form": form,
            "status": standing.approvals.status_of(approval),
            "standing": standing.of_approval(approval),
            "asked_again_as": _successor(approval),
            "may_edit": is_open and bool(all_messages and words and words.parts),
            "edited": history(approval, words),
            "left_out": [(delivery, standings[delivery.pk]) for delivery in settled.values()],
            "address_now": labels.address_of(approval.connection),
            "handed_over": standing.deciders.of([approval.pk], actions=["approval.handed_over"]).get(approval.pk),
            "may_hand_over": actor.may(Right.ADMINISTER),
            "takers": [each for each in approvals.may_be_handed_to(actor, approval) if [each] != approval.approvers],
            "page": page,
            "count": len(all_messages),
            "ticks": ticks.on_page(shown, page.object_list, among=all_messages) if may_leave_out else None,
            "left_out_by_approver": left_out_by_approver,
            "kept_deliveries": records.deliveries_kept(
                [each.pk for each in (*settled.values(), *left_out_by_approver)]
            ),
            "address": previews.labelled(approval.address, approval.connection),
            "attachment_url": self.url_of(approval, "attachment"),
            "why_not": approvals.why_not(actor, approval),
            "may_reject": not approvals.why_not(actor, approval, Status.REJECTED),
        }
        return self.page(request, approval, "approval/page", **context)

    def edit_view(self, request: HttpRequest, object_id: str) -> HttpResponse:
        """Edit a message. A refusal shows the form again with what was typed, even if it can no longer be saved."""
        actor, is_saving = actor_of(request), request.method == "POST"
        approval = self.find(request, object_id, Right.APPROVE if is_saving else None)
        words = wording.of_approval(approval)
        if not (words and words.parts and (is_saving or _is_open_to(actor, approval))):
            return redirect(self.url_of(approval))
        form = EditForm(request.POST if is_saving else None, approval, words)
        if form.is_valid():
            if edited := _edit(request, approval, form):
                return redirect(self.url_of(edited))
            approval = self.find(request, object_id)
        context = {
            "title": "Edit the message",
            "form": form,
            "is_open": _is_open_to(actor, approval),
            "newest": _successor(approval),
        }
        return self.page(request, approval, "approval/edit", **context, **cautions(approval))

    def attachment_view(self, request: HttpRequest, object_id: str) -> HttpResponse:
        approval = self.find(request, object_id, Right.READ_CONTENT)
        kind = approval.connection.kind if approval.connection else ""
        return previews.attachment(
            request, approval.packed_content or [], connection_kind=kind, step_kind=approval.step_kind
        )


def _is_open_to(actor: Actor, approval: Approval) -> bool:
    return standing.approvals.status_of(approval) == Status.PENDING and not approvals.why_not(actor, approval)


def _successor(approval: Approval) -> UUID | None:
    """The request of the same step that waits now. For one that was edited, the latest, whatever became of that."""
    others = approval.run.approvals.filter(step=approval.step).exclude(pk=approval.pk).order_by(*edits.IN_ORDER)
    return (
        (others if approval.replaced_by else others.filter(status=Status.PENDING)).values_list("pk", flat=True).last()
    )


def _waiting(rows: QuerySet) -> QuerySet:
    return rows.filter(status=Status.PENDING, expires_at__gt=clock.now()).order_by("expires_at", "pk")


def _with_small_content(rows: QuerySet) -> QuerySet:
    sized = rows.alias(size=Func(F("content"), function="octet_length", output_field=IntegerField()))
    return sized.annotate(small_content=Case(When(size__lte=MAX_SUMMARIZED_BYTES, then="content")))


def _messages(approval: Approval, content: Any, settled: dict[str, Delivery]) -> list[previews.Message]:
    """An approval's messages, without those that were left out, or that approving would no longer send."""
    left_out = {number for number, key in enumerate(approval.delivery_keys) if key in settled}
    return previews.messages(content or [], left_out=left_out.union(approval.left_out))


def _left_out_by_approver(approval: Approval) -> QuerySet[Delivery]:
    keys = [approval.delivery_keys[position] for position in approval.left_out]
    return Delivery.objects.filter(key__in=keys).only("to", "subject").order_by("position")


def _previews(approval: Any, shown: list[previews.Message], reader: Reader) -> list[previews.Preview]:
    return previews.of_messages(
        shown, reader, approval.connection.kind if approval.connection else "", approval.step_kind
    )


def _summaries(actor: Actor, waiting: list[Any], settled: dict[str, Delivery]) -> dict[Any, dict[str, Any]]:
    """By id, what a card says of an approval's content. Only its first message is read, and only if that is small."""
    found = {each: shown for each in waiting if (shown := _messages(each, each.small_content, settled))}
    reader = Reader(actor.organization.pk)
    small = reader.load_small((shown[0].content for shown in found.values()), max_bytes=MAX_SUMMARIZED_BYTES)
    summaries = {}
    for approval, (first, *others) in found.items():
        if isinstance(first.content, Stored) and first.content not in small:
            subject = approval.subjects.partition("\n")[0] if first.number == 0 else ""
            preview = [previews.Preview("Long message", subject)]
        else:
            preview = _previews(approval, [first], reader)
        to = list(dict.fromkeys(to for message in (first, *others) for to in message.to))
        summaries[approval.pk] = {"first": next(iter(preview), None), "more": len(others), "to": to}
    return summaries


def _card(actor: Actor, approval: Any, stands: standing.RecordStanding, settled: dict[str, Delivery]) -> dict[str, Any]:
    return {
        "approval": approval,
        "caution": None if stands == standing.approvals.WAITING else stands,
        "left_out": sum(key in settled for key in approval.delivery_keys),
        "first": None,
        "why_not": approvals.why_not(actor, approval),
    }


def _decide(actor: Actor, approval: Approval, form: DecisionForm, ticks: Ticks) -> str:
    """Record the form's answer and return the message to show. If it is refused, put why on the form and return ""."""
    given = {name: form.cleaned_data[name] for name in ("comment", "content_hash")}
    try:
        if form.cleaned_data["answer"] == "reject":
            approvals.reject(actor, approval, **given)
            return "Rejected. It is not sent." + (" The run goes on with its other items." if approval.in_turn else "")
        left_out = approvals.approve(actor, approval, if_current=True, leave_out=ticks.positions(), **given).left_out
    except ValidationError as error:
        form.add_error(None, error.messages)
        return ""
    except Conflict as refusal:
        if refusal.code == "connection_changed":
            approvals.ask_again(approval)
            refusal = Conflict(f"Nothing is approved or sent. {refusal.message} {ASKS_AGAIN}")
        show_refusal(form, refusal)
        return ""
    approved = f"Approved, with {len(left_out):,} left out." if left_out else "Approved."
    if actor.organization.frozen:
        return f"{approved} The organization is frozen, so nothing is sent until the freeze ends."
    return f"{approved} The run goes on."


def _edit(request: HttpRequest, approval: Approval, form: EditForm) -> Approval | None:
    """Save the form's edit and return the approval to show next. If it is refused, put why on the form."""
    try:
        edited = editing.edit(actor_of(request), approval, **form.typed())
    except (ValidationError, Conflict, PermissionDenied) as refusal:
        form.add_error(None, refusal.messages if isinstance(refusal, ValidationError) else str(refusal))
        return None
    if edited == approval:
        messages.info(request, "You changed nothing, so the request is as it was.")
    else:
        messages.success(request, "Your edit is saved. Nothing is sent until it is approved.")
    return edited


def _decide_many(request: HttpRequest, ticked: QuerySet, answer: str, comment: str) -> None:
    """Decide the ticked approvals, and say how many were decided and why any were not.

    No hash is checked: an approval's content never changes, so its id names the bytes that were shown.
    """
    actor, approved = actor_of(request), answer == "approve"
    refused = approvals.decide_many(actor, ticked, approved=approved, comment=comment, if_current=True)
    if decided := len(ticked) - len(refused):
        messages.success(request, f"{'Approved' if approved else 'Rejected'}: {decided}.")
    outdated = [each for each in ticked if str(each.pk) in refused and each.is_outdated]
    still_open = [each for each in outdated if standing.approvals.status_of(each) == Status.PENDING]
    asked_again = [each for each in still_open if not approvals.why_not(actor, each)]
    approvals.ask_again(*asked_again)
    for approval in asked_again:
        refused[str(approval.pk)] += f" {ASKS_AGAIN}"
    for reason, count in Counter(refused.values()).items():
        messages.warning(request, f"Left as before: {count}. {reason}")
