from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest
from django.template.loader import render_to_string
from unfold.widgets import UnfoldAdminTextInputWidget

from ledger import budgets, pricing, reports, subjects
from ledger.models import EACH, Budget, Scope
from ledger.reports import Standing
from synapse import clock
from synapse.web.admin.forms import UsdField
from synapse.web.admin.membership import actor_of
from synapse.web.admin.scoped import ScopedAdmin

MOST_BARS = 20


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

    def get_fields(self, request: HttpRequest, obj: Budget | None = None) -> list[str]:
        return [*BudgetForm.Meta.fields, *(["used_by_each"] if obj else [])]

    def save_model(self, request: HttpRequest, obj: Budget, form: forms.BaseForm, change: bool) -> None:
        if not change or {"scope", "subject"} & set(form.changed_data):
            budgets.aim(obj, form.cleaned_data["subject"])
        budgets.save(actor_of(request), obj)

    @admin.display(description="Applies to", ordering="scope")
    def covers(self, budget: Budget) -> str:
        label = budget.get_scope_display()
        return f"Each {label.lower()}" if budget.subject_id == EACH else label

    @admin.display(description="Which one")
    def subject(self, budget: Budget) -> str:
        if budget.subject_id == EACH or budget.scope == Scope.ORGANIZATION:
            return ""
        return subjects.names(budget.organization, budget.scope, [budget.subject_id])[budget.subject_id]

    @admin.display(description="Used in this period")
    def used(self, budget: Budget) -> str:
        fullest = reports.standings(budget, now=clock.now())[0]
        return _bars([bar_of(fullest, "Highest" if budget.subject_id == EACH else "")])

    @admin.display(description="Used in this period")
    def used_by_each(self, budget: Budget) -> str:
        standings = reports.standings(budget, now=clock.now())
        shown = standings[:MOST_BARS]
        named = [each.subject_id for each in shown if each.subject_id != budget.subject_id]
        keys = subjects.names(budget.organization, budget.scope, named)
        return _bars([bar_of(each, keys.get(each.subject_id, "")) for each in shown], more=len(standings) - len(shown))


def _bars(bars: list[dict[str, Any]], more: int = 0) -> str:
    return render_to_string("admin/ledger/bars.html", {"bars": bars, "more": more})


def bar_of(standing: Standing, label: str) -> dict[str, Any]:
    budget, amounts = standing.budget, []
    if budget.limit_usd is not None:
        amounts.append(f"{pricing.spell_roughly(standing.spent_usd)} of {pricing.spell(budget.limit_usd)}")
    if budget.limit_tokens is not None:
        amounts.append(f"{standing.spent_tokens:,} of {budget.limit_tokens:,} tokens")
    return {
        "label": label,
        "amounts": ", ".join(amounts),
        "held": pricing.spell_roughly(standing.reserved_usd) if standing.reserved_usd else "",
        "percent": min(int(standing.share * 100), 100),
        "refused": standing.refused,
        "colour": "red" if standing.used_up else "orange" if standing.share >= reports.NEARLY else "primary",
    }
