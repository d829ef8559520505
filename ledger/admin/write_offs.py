"""The page that shows estimates and writes them off. The spend page and a budget's page lead to it."""

from datetime import datetime
from decimal import Decimal
from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import date, pluralize
from django.urls import reverse
from django.utils.timezone import localtime
from unfold.widgets import UnfoldAdminSelectWidget, UnfoldAdminTextareaWidget, UnfoldAdminTextInputWidget

from ledger import pricing, showback, write_offs
from ledger.models import Budget, WriteOff
from ledger.write_offs import Line, Selection
from synapse.accounts import actors
from synapse.accounts.actors import Actor
from synapse.accounts.roles import Right
from synapse.errors import Conflict
from synapse.web.admin.forms import show_refusal
from synapse.web.admin.membership import actor_of

RECENT = 20


class WhichForm(forms.Form):
    start = forms.DateField(label="From", required=False, widget=UnfoldAdminTextInputWidget({"type": "date"}))
    end = forms.DateField(label="To", required=False, widget=UnfoldAdminTextInputWidget({"type": "date"}))
    model = forms.CharField(required=False, max_length=200, widget=UnfoldAdminSelectWidget)


class ReasonForm(forms.Form):
    as_of = forms.DateTimeField(widget=forms.HiddenInput)
    reason = forms.CharField(
        max_length=write_offs.MAX_REASON_LENGTH,
        widget=UnfoldAdminTextareaWidget({"rows": 2}),
        help_text="It is kept for good with your name, so leave out anyone's personal details.",
    )


def view(request: HttpRequest, context: dict[str, Any], budget: Budget | None = None) -> HttpResponse:
    """With a budget, the estimates that it counts now. Without, those of the days in the address."""
    actor = actor_of(request)
    actor.require(Right.ADMINISTER)
    which: Any = WhichForm(request.GET.dict())
    if budget:
        del which.fields["start"], which.fields["end"]
    back = context.get("row_url") or reverse("admin:ledger_entry_changelist")
    form = ReasonForm(request.POST if request.method == "POST" else None)
    context |= {"title": "Write off estimates", "which": which, "form": form, "budget": budget, "back": back}
    if which.is_valid():
        asked = {"budget": budget, **which.cleaned_data}
        try:
            if form.is_valid() and _write_off(request, form, asked):
                return redirect(back)
            context |= _preview(actor, which, asked)
        except ValidationError as refusal:
            show_refusal(which, refusal)
    return render(request, "admin/ledger/write_off.html", context)


def recent(actor: Actor) -> dict[str, Any] | None:
    """A table of the latest write-offs, if there are any."""
    latest = list(WriteOff.objects.filter(organization=actor.organization).order_by("-pk")[:RECENT])
    if not latest:
        return None
    names, shown = actors.names(each.by for each in latest), 5 if actor.may(Right.READ_CONTENT) else 3
    rows = [
        [_spelled(each.at), pricing.spell_roughly(each.usd), f"{each.requests:,}", names[each.by], each.reason]
        for each in latest
    ]
    return {"headers": ["When", "Amount", "Requests", "By", "Reason"][:shown], "rows": [row[:shown] for row in rows]}


def _write_off(request: HttpRequest, form: ReasonForm, asked: dict[str, Any]) -> bool:
    actor = actor_of(request)
    selection = Selection.of(actor, as_of=form.cleaned_data["as_of"], **asked)
    try:
        record = write_offs.write_off(actor, selection, reason=form.cleaned_data["reason"])
    except Conflict as refusal:
        show_refusal(form, refusal)
        return False
    amount = f"{pricing.spell_roughly(record.usd)} for {record.requests:,} request{pluralize(record.requests)}"
    messages.success(request, f"Wrote off {amount}. Runs that a budget denied stay failed until you retry them.")
    return True


def _preview(actor: Actor, which: Any, asked: dict[str, Any]) -> dict[str, Any]:
    selection = Selection.of(actor, **asked | {"model": ""})
    lines, chosen = selection.lines(), asked["model"]
    models = sorted({line.model for line in lines} | {chosen} - {""})
    which.fields["model"].widget.choices = [("", "All models"), *((model, model) for model in models)]
    if not asked["budget"]:
        which.data["start"], which.data["end"] = showback.days(actor, asked["start"], asked["end"])
    lines = [line for line in lines if chosen in ("", line.model)]
    headers = ["Model", "Estimated", "Requests", "Tokens", "First", "Last"]
    return {
        "as_of": selection.as_of.isoformat(),
        "table": {"headers": headers, "rows": [_row(line) for line in lines]},
        "total": pricing.spell_roughly(sum((line.usd for line in lines), Decimal(0))),
    }


def _row(line: Line) -> list[str]:
    figures = [pricing.spell_roughly(line.usd), f"{line.requests:,}", f"{line.tokens:,}"]
    return [line.model, *figures, _spelled(line.first_at), _spelled(line.last_at)]


def _spelled(instant: datetime) -> str:
    return date(localtime(instant), "DATETIME_FORMAT")
