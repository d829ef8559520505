"""The page on which an approval is read and decided, and the one on which its message is edited."""

from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied, ValidationError
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from unfold.widgets import UnfoldAdminTextareaWidget

from synapse.accounts.actors import Actor
from synapse.accounts.roles import Right
from synapse.errors import Conflict
from synapse.web.admin.forms import show_refusal
from synapse.web.admin.membership import actor_of
from workflows import standing
from workflows.admin import previews, records
from workflows.admin.edits import EditForm, cautions, history
from workflows.admin.leaving_out import Ticks
from workflows.messages import editing, wording
from workflows.models import Approval, Delivery
from workflows.models.packed import Reader
from workflows.writes import approvals, edits, labels, leaving_out

Status = Approval.Status

MESSAGES_A_PAGE = 20
ASKS_AGAIN = "The run asks again in a moment, showing the connection as it is now."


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


def view(admin: records.RecordAdmin, request: HttpRequest, approval: Approval) -> HttpResponse:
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
        approval = admin.find(request, str(approval.pk))
    settled, sees_content = approvals.settled_meanwhile([approval]), actor.may(Right.READ_CONTENT)
    all_messages = messages_in(approval, approval.packed_content, settled) if sees_content else []
    is_open = _is_open_to(actor, approval)
    may_leave_out = is_open and bool(all_messages) and leaving_out.is_possible(approval)
    found = ticks.found_among(all_messages) if may_leave_out else all_messages
    page: Any = Paginator(found, MESSAGES_A_PAGE).get_page(ticks.page_number or request.GET.get("page"))
    shown = page.object_list
    page.object_list = previews_of(approval, shown, Reader(approval.organization_id))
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
        "kept_deliveries": records.deliveries_kept([each.pk for each in (*settled.values(), *left_out_by_approver)]),
        "address": previews.labelled(approval.address, approval.connection),
        "attachment_url": admin.url_of(approval, "attachment"),
        "why_not": approvals.why_not(actor, approval),
        "may_reject": not approvals.why_not(actor, approval, Status.REJECTED),
    }
    return admin.page(request, approval, "approval/page", **context)


def edit_view(admin: records.RecordAdmin, request: HttpRequest, object_id: str) -> HttpResponse:
    """Edit a message. A refusal shows the form again with what was typed, even if it can no longer be saved."""
    actor, is_saving = actor_of(request), request.method == "POST"
    approval = admin.find(request, object_id, Right.APPROVE if is_saving else None)
    words = wording.of_approval(approval)
    if not (words and words.parts and (is_saving or _is_open_to(actor, approval))):
        return redirect(admin.url_of(approval))
    form = EditForm(request.POST if is_saving else None, approval, words)
    if form.is_valid():
        if edited := _edit(request, approval, form):
            return redirect(admin.url_of(edited))
        approval = admin.find(request, object_id)
    context = {
        "title": "Edit the message",
        "form": form,
        "is_open": _is_open_to(actor, approval),
        "newest": _successor(approval),
    }
    return admin.page(request, approval, "approval/edit", **context, **cautions(approval))


def attachment_view(admin: records.RecordAdmin, request: HttpRequest, object_id: str) -> HttpResponse:
    approval = admin.find(request, object_id, Right.READ_CONTENT)
    kind = approval.connection.kind if approval.connection else ""
    return previews.attachment(
        request, approval.packed_content or [], connection_kind=kind, step_kind=approval.step_kind
    )


def messages_in(approval: Approval, content: Any, settled: dict[str, Delivery]) -> list[previews.Message]:
    """An approval's messages, without those that were left out, or that approving would no longer send."""
    left_out = {number for number, key in enumerate(approval.delivery_keys) if key in settled}
    return previews.messages(content or [], left_out=left_out.union(approval.left_out))


def previews_of(approval: Any, shown: list[previews.Message], reader: Reader) -> list[previews.Preview]:
    return previews.of_messages(
        shown, reader, approval.connection.kind if approval.connection else "", approval.step_kind
    )


def _is_open_to(actor: Actor, approval: Approval) -> bool:
    return standing.approvals.status_of(approval) == Status.PENDING and not approvals.why_not(actor, approval)


def _successor(approval: Approval) -> UUID | None:
    """The request of the same step that waits now. For one that was edited, the latest, whatever became of that."""
    others = approval.run.approvals.filter(step=approval.step).exclude(pk=approval.pk).order_by(*edits.IN_ORDER)
    return (
        (others if approval.replaced_by else others.filter(status=Status.PENDING)).values_list("pk", flat=True).last()
    )


def _left_out_by_approver(approval: Approval) -> QuerySet[Delivery]:
    keys = [approval.delivery_keys[position] for position in approval.left_out]
    return Delivery.objects.filter(key__in=keys).only("to", "subject").order_by("position")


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
