"""The inbox: a card for each approval that waits, and deciding several at once."""

from collections import Counter
from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Case, F, Func, IntegerField, QuerySet, When
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from synapse import clock
from synapse.accounts.actors import Actor
from synapse.accounts.roles import Right
from synapse.formats.exact import Stored
from synapse.web.admin.membership import actor_of
from workflows import standing
from workflows.admin import previews, records
from workflows.admin.approval_page import ASKS_AGAIN, AnswerForm, messages_in, previews_of
from workflows.models import Approval, Delivery
from workflows.models.packed import Reader
from workflows.writes import approvals

Status = Approval.Status

WAITING_A_PAGE = 100
RECENT = 10
MAX_SUMMARIZED_BYTES = 200_000  # The inbox does not load bigger content: that is read on its own page.


class BulkForm(AnswerForm):
    ticked = forms.ModelMultipleChoiceField(
        Approval.objects.none(), error_messages={"required": "Tick at least one request first."}
    )


def view(admin: records.RecordAdmin, request: HttpRequest) -> HttpResponse:
    actor, rows = actor_of(request), admin.get_queryset(request)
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
        "opts": admin.opts,
        "form": form,
        "page": page,
        "cards": cards,
        "may_decide": any(not card["why_not"] for card in cards),
        "recent": [(each, standings[each.pk], records.first_of(each.subjects, "subject")) for each in recent],
        "sees_content": actor.may(Right.READ_CONTENT),
    }
    return render(request, "admin/workflows/approval/inbox.html", admin.admin_site.each_context(request) | context)


def _waiting(rows: QuerySet) -> QuerySet:
    return rows.filter(status=Status.PENDING, expires_at__gt=clock.now()).order_by("expires_at", "pk")


def _with_small_content(rows: QuerySet) -> QuerySet:
    sized = rows.alias(size=Func(F("content"), function="octet_length", output_field=IntegerField()))
    return sized.annotate(small_content=Case(When(size__lte=MAX_SUMMARIZED_BYTES, then="content")))


def _summaries(actor: Actor, waiting: list[Any], settled: dict[str, Delivery]) -> dict[Any, dict[str, Any]]:
    """By id, what a card says of an approval's content. Only its first message is read, and only if that is small."""
    found = {each: shown for each in waiting if (shown := messages_in(each, each.small_content, settled))}
    reader = Reader(actor.organization.pk)
    small = reader.load_small((shown[0].content for shown in found.values()), max_bytes=MAX_SUMMARIZED_BYTES)
    summaries = {}
    for approval, (first, *others) in found.items():
        if isinstance(first.content, Stored) and first.content not in small:
            subject = approval.subjects.partition("\n")[0] if first.number == 0 else ""
            preview = [previews.Preview("Long message", subject)]
        else:
            preview = previews_of(approval, [first], reader)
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
