"""The watchdog's checks of budgets. An alert ends with its period, or when the limit is raised."""

from datetime import datetime

from django.db.models import Q

from ledger import pricing, reports, subjects
from ledger.models import EACH, Scope
from ledger.reports import Standing
from synapse.alerts import wording
from synapse.alerts.findings import Finding, Survey, check
from synapse.alerts.models import Kind


@check(Kind.BUDGET_WARNING)
def budget_warning(now: datetime) -> Survey:
    """A budget that is used up opens no warning, and keeps one that is open: "resolved" would be untrue."""
    standings = reports.nearly_spent(now=now)
    used_up = Q(cause__in=[_cause(each) for each in standings if each.used_up])
    return Survey((_finding(each, "is nearly used up") for each in standings if not each.used_up), ~used_up)


@check(Kind.BUDGET_EXHAUSTED)
def budget_exhausted(now: datetime) -> Survey:
    return Survey(_finding(each, "is used up") for each in reports.nearly_spent(now=now) if each.used_up)


def _cause(standing: Standing) -> str:
    return f"{standing.budget.pk}/{standing.subject_id}/{standing.first_day}"


def _finding(standing: Standing, predicate: str) -> Finding:
    budget = standing.budget
    amounts = []
    if budget.limit_usd is not None:
        amounts.append(f"{pricing.spell(standing.spent_usd)} of {pricing.spell(budget.limit_usd)}")
    if budget.limit_tokens is not None:
        amounts.append(f"{standing.spent_tokens:,} of {budget.limit_tokens:,} tokens")
    refusal = " It has denied a request." if standing.refused else ""
    summary = f"The budget {wording.name(budget.key)}{_whose(standing)} {predicate}: {' and '.join(amounts)}.{refusal}"
    return Finding(budget.organization_id, _cause(standing), summary, f"/admin/ledger/budget/{budget.pk}/change/")


def _whose(standing: Standing) -> str:
    budget = standing.budget
    if budget.subject_id != EACH or standing.subject_id == EACH:
        return ""
    if budget.scope == Scope.END_USER:
        return " of one end user"  # Their id is content.
    key = subjects.keys(budget.organization, budget.scope, [standing.subject_id])[standing.subject_id]
    return f" of the {Scope(budget.scope).label.lower()} {wording.name(key)}"
