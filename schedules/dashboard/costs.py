"""Spend by day and the fullest budgets, both from the ledger's daily balances."""

from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import Case, Exists, OuterRef, Subquery, Sum, Value, When
from django.utils import dateformat

from ledger import periods, pricing
from ledger.admin.budgets import bar_of
from ledger.models import EACH, Balance, Budget, Refusal, Scope
from ledger.periods import Period
from ledger.reports import Standing
from schedules.dashboard import charts
from synapse.accounts.models import Organization

DAYS = 30
MOST_BUDGETS_READ = 50
MOST_BUDGETS_SHOWN = 4


class Spend(NamedTuple):
    chart: charts.Chart
    total: str
    today: str
    tokens: int


def spend(organization: Organization, now: datetime) -> Spend:
    today = periods.day_of(organization, now)
    days = [today - timedelta(days=count) for count in reversed(range(DAYS))]
    balances = list(
        Balance.objects.filter(organization_id=organization.pk, scope=Scope.ORGANIZATION, day__range=(days[0], today))
    )
    usd = dict.fromkeys(days, pricing.to_usd(0)) | {each.day: pricing.to_usd(each.nano_usd) for each in balances}
    labels = {day: dateformat.format(day, "j M") for day in days}
    columns = [
        charts.Column(labels[day], f"{labels[day]}: {pricing.spell_roughly(usd[day])}", {"accent": usd[day]})
        for day in days
    ]
    return Spend(
        charts.scale(columns, pricing.spell),
        pricing.spell_roughly(pricing.to_usd(sum(each.nano_usd for each in balances))),
        pricing.spell_roughly(usd[today]),
        sum(each.tokens for each in balances),
    )


def budgets(organization: Organization, now: datetime) -> list[dict[str, Any]]:
    """A `*` budget is left to its own page and its alerts: its fullest subject is found only by summing them all."""
    today = periods.day_of(organization, now)
    starts = [When(period=period, then=Value(periods.around(period, today)[0])) for period in Period]
    current = {"subject_id": OuterRef("subject_id"), "day__gte": OuterRef("first_day"), "day__lte": today}
    balances = Balance.objects.filter(organization_id=organization.pk, scope=OuterRef("scope"), **current)

    def total(column: str) -> Subquery:
        return Subquery(balances.values("scope").annotate(total=Sum(column)).values("total"))

    single = Budget.objects.filter(organization=organization).exclude(subject_id=EACH).order_by("pk")
    rows = single.annotate(first_day=Case(*starts)).annotate(
        nano_usd=total("nano_usd"),
        tokens=total("tokens"),
        refused=Exists(Refusal.objects.filter(budget=OuterRef("pk"), **current)),
    )
    standings = [
        Standing(
            row, row.subject_id, row.first_day, pricing.to_usd(row.nano_usd or 0), row.tokens or 0, refused=row.refused
        )
        for row in rows[:MOST_BUDGETS_READ]
    ]
    standings.sort(key=lambda each: (each.used_up, each.share), reverse=True)
    return [
        bar_of(each, f"{each.budget.key}, {each.budget.get_period_display().lower()}")
        for each in standings[:MOST_BUDGETS_SHOWN]
    ]
