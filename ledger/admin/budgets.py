"""The admin's pages of budgets."""

from copy import copy
from typing import Any

from django import forms
from django.contrib import admin
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.urls import URLPattern
from unfold.widgets import UnfoldAdminTextInputWidget

from ledger import budgets, pricing, reports, subjects, wording
from ledger.admin import write_offs
from ledger.models import EACH, Budget, Scope
from ledger.reports import BudgetStanding, State
from ledger.write_offs import Selection
from synapse import clock
from synapse.accounts.roles import Right
from synapse.web.admin.forms import UsdField
from synapse.web.admin.membership import actor_of
from synapse.web.admin.operations import Operation
from synapse.web.admin.scoped import ScopedAdmin

MOST_BARS = 20
WRITE_OFF = Operation("Write off estimates", Right.ADMINISTER, form=write_offs.ReasonForm)


class BudgetForm(forms.ModelForm):
    subject = forms.CharField(
        label="Which one",
        required=False,
        max_length=200,
        widget=UnfoldAdminTextInputWidget,
        help_text="Its key or a schedule's name, or * to give each one this budget. Empty for the organization.",
    )

    class Meta:
        model = Budget
        fields = ("key", "scope", "subject", "period", "limit_usd", "limit_tokens")
        field_classes = {"limit_usd": UsdField}
        help_texts = {"period": "Days and months start in the organization's time zone."}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.pk:
            self.initial["subject"] = budgets.subject_of(self.instance)


@admin.register(Budget)
class BudgetAdmin(ScopedAdmin):
    form = BudgetForm
    list_display = ("key", "covers", "subject", "period", "used")
    list_filter = ("scope", "period")
    list_select_related = ("organization",)
    list_per_page = 50
    search_fields = ("key",)
    ordering = ("key",)
    readonly_fields = ("used_by_each",)
    content_fields = ("subject", "used_by_each")  # Either may name an end user.

    def get_urls(self) -> list[URLPattern]:
        return [self.route("<str:object_id>/write-off/", self.write_off_view, "write_off"), *super().get_urls()]

    def write_off_view(self, request: HttpRequest, object_id: str) -> HttpResponse:
        budget = self.find(request, object_id, WRITE_OFF.right)
        return write_offs.view(request, self.page_context(request, budget), budget)

    def _buttons(self, request: HttpRequest, row: Budget) -> list[tuple[str, Operation]]:
        actor, buttons = actor_of(request), super()._buttons(request, row)
        stored = Budget.objects.filter(pk=row.pk).first()  # `row` may hold what was typed.
        if stored and actor.may(WRITE_OFF.right) and Selection.of(actor, budget=stored).estimates.exists():
            buttons.append((self.url_of(row, "write_off"), WRITE_OFF))
        return buttons

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        """Work out the whole page's columns together, so that more rows take no more queries."""
        page = super().get_changelist_instance(request)
        listed, organization = list(page.result_list), actor_of(request).organization
        standings = reports.standings_of_many(listed, now=clock.now())
        names = {
            scope: subjects.names(organization, scope, [each.subject_id for each in listed if each.scope == scope])
            for scope in {budget.scope for budget in listed}
        }
        for budget in listed:
            vars(budget).update(fullest=standings[budget][0], subject_name=names[budget.scope][budget.subject_id])
        return page

    def get_fields(self, request: HttpRequest, obj: Budget | None = None) -> list[str]:
        if not self.has_change_permission(request):
            return ["key", "covers", "subject", "period", "limit", "used_by_each"]
        return [*BudgetForm.Meta.fields, *(["used_by_each"] if obj else [])]

    def save_model(self, request: HttpRequest, obj: Budget, form: forms.BaseForm, change: bool) -> None:
        budgets.save(actor_of(request), _aimed(obj, form))

    def side_effects(self, request: HttpRequest, form: forms.ModelForm) -> list[str]:
        now, stored = clock.now(), Budget.objects.filter(pk=form.instance.pk).first()
        try:
            budget = _aimed(copy(form.instance), form)
        except ValidationError:
            return []  # Saving says what is wrong.
        budget.pk = budget.pk or 0  # An unsaved budget has no refusals to look up.
        stopped = {each.subject_id for each in reports.standings(stored, now=now) if each.used_up} if stored else set()
        spent = [
            each for each in reports.standings(budget, now=now) if each.share >= 1 and each.subject_id not in stopped
        ]
        if not spent:
            return []
        whom = f" for {len(spent):,} of those it applies to" if budget.subject_id == EACH else ""
        return [
            f"This budget would be used up at once{whom}: {' and '.join(wording.amounts(spent[0]))}. "
            "Runs under it would fail when they next ask a model."
        ]

    @admin.display(description="Limit")
    def limit(self, budget: Budget) -> str:
        return wording.limits(budget)

    @admin.display(description="Applies to", ordering="scope")
    def covers(self, budget: Budget) -> str:
        label = budget.get_scope_display()
        return f"Each {label.lower()}" if budget.subject_id == EACH else label

    @admin.display(description="Which one")
    def subject(self, budget: Budget) -> str:
        if budget.subject_id == EACH or budget.scope == Scope.ORGANIZATION:
            return ""
        if "subject_name" in vars(budget):
            return vars(budget)["subject_name"]
        return subjects.names(budget.organization, budget.scope, [budget.subject_id])[budget.subject_id]

    @admin.display(description="Used in this period")
    def used(self, budget: Budget) -> str:
        fullest = vars(budget)["fullest"]
        return _bars([bar_of(fullest, "Highest" if budget.subject_id == EACH else "")])

    @admin.display(description="Used in this period")
    def used_by_each(self, budget: Budget) -> str:
        standings = reports.standings(budget, now=clock.now())
        shown = standings[:MOST_BARS]
        named = [each.subject_id for each in shown if each.subject_id != budget.subject_id]
        keys = subjects.names(budget.organization, budget.scope, named)
        return _bars([bar_of(each, keys.get(each.subject_id, "")) for each in shown], more=len(standings) - len(shown))


def _aimed(budget: Budget, form: forms.BaseForm) -> Budget:
    if not budget.pk or {"scope", "subject"} & set(form.changed_data):
        budgets.aim(budget, form.cleaned_data["subject"])
    return budget


def _bars(bars: list[dict[str, Any]], more: int = 0) -> str:
    return render_to_string("admin/ledger/bars.html", {"bars": bars, "more": more})


def bar_of(standing: BudgetStanding, label: str) -> dict[str, Any]:
    state = standing.state
    return {
        "label": label,
        "amounts": ", ".join(wording.amounts(standing)),
        "held": pricing.spell_roughly(standing.reserved_usd) if standing.reserved_usd else "",
        "percent": min(int(standing.share * 100), 100),
        "refused": standing.refused,
        "state": "" if state == State.OK else state.label,
        "denied": wording.denied_request(standing) if standing.denied_tokens else "",
        "colour": "red" if standing.used_up else "orange" if state == State.NEARLY_SPENT else "primary",
    }
