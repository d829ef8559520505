"""Whether budgets leave room for a run's model requests, in the period of its planned time. Nothing is reserved."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import datetime
from decimal import Decimal
from typing import NamedTuple

from ledger import periods, pricing, reports
from ledger import wording as budget_wording
from ledger.models import EACH, Budget
from ledger.pricing import Usage
from ledger.reports import BudgetStanding
from synapse.accounts.models import Organization
from synapse.alerts import wording
from workflows.llm import list_prices
from workflows.preflight import results
from workflows.preflight.needs import Needs
from workflows.preflight.results import Fault, Owner, Result, State


class Size(NamedTuple):
    usd: Decimal
    tokens: int


def largest_request(needs: Needs) -> Size:
    """The least that a run's largest request reserves: its answer alone, since the prompt is not known yet."""
    usd, tokens = Decimal(0), 0
    for model, most in needs.requests:
        if prices := list_prices.in_force(model):
            usd, tokens = max(usd, pricing.to_usd(prices.ceiling(Usage(output_tokens=most)))), max(tokens, most)
    return Size(usd, tokens)


class Budgets:
    """An organization's budgets as they stand for one day. A period that has yet to begin has nothing spent."""

    def __init__(self, organization: Organization, at: datetime) -> None:
        self._day = periods.day_of(organization, at)
        rows = Budget.objects.filter(organization=organization).select_related("organization").order_by("key")
        self._standings = {
            budget: {each.subject_id: each for each in standings}
            for budget, standings in reports.standings_of_many(rows, now=at).items()
        }
        self._covering: dict[tuple[str, str], list[Budget]] = defaultdict(list)
        for budget in self._standings:
            self._covering[budget.scope, budget.subject_id].append(budget)
        self.scopes = {scope for scope, _ in self._covering}

    def of(self, scope: str, owners: Mapping[object, Owner], size: Size) -> Iterator[Result]:
        """A result for each budget over any of these subjects, which are given by their ids."""
        under: dict[Budget, dict[str, Owner]] = defaultdict(dict)
        for subject, owner in owners.items():
            for named in (str(subject), EACH):
                for budget in self._covering.get((scope, named), ()):
                    under[budget][str(subject)] = owner
        return (self._result(budget, subjects, size) for budget, subjects in under.items())

    def _result(self, budget: Budget, subjects: dict[str, Owner], size: Size) -> Result:
        name, first_day = wording.name(budget.key), periods.around(budget.period, self._day)[0]
        short: dict[Owner, BudgetStanding] = {}
        for subject, owner in subjects.items():
            standing = self._standings[budget].get(subject) or BudgetStanding(budget, subject, first_day)
            if not standing.has_room(usd=size.usd, tokens=size.tokens):
                short[owner] = standing
        spent = {owner: f": {' and '.join(budget_wording.amounts(each))} is spent" for owner, each in short.items()}
        if len(short) > results.MOST_SEPARATE_FAULTS:
            spent = {Owner.many(list(short)): ""}
        faults = [
            Fault(f"The budget {name} has no room for a model request{owner.words}{amount}. Raise its limit.", owner)
            for owner, amount in spent.items()
        ]
        return Result(
            f"budget:{budget.pk}",
            f"Budget {name}",
            State.FAILED if faults else State.UNPROVEN,
            results.summary_of(faults) if faults else "It has room so far. What a whole run will cost is not known.",
            f"/admin/ledger/budget/{budget.pk}/change/",
            faults,
            cleared={owner.id for owner in subjects.values() if owner not in short},
            period=first_day.isoformat(),
        )
