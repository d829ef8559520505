"""Create and change budgets, and lift the denials that a change or a write-off makes room for."""

from collections.abc import Callable
from typing import Any

from django.db import transaction
from django.db.models import Exists, F, OuterRef, QuerySet, Sum
from django.db.models.fields.json import KT
from django.dispatch import receiver

from ledger import periods, pricing, reports, reservations, strays, subjects
from ledger.models import Budget, Entry, Refusal, Scope
from synapse import clock, plugins
from synapse.accounts import changes
from synapse.accounts.actors import Actor
from synapse.accounts.models import Organization

_LIMITS = ("limit_usd", "limit_tokens")
_TERMS = ("scope", "subject_id", "period", *_LIMITS)

# Ends the pauses of the schedules whose runs a budget denied. It is given the budget as stored, before the change.
_END_PAUSES: plugins.Provided[Callable[[Budget], None]] = plugins.Provided("end_budget_pauses")


@transaction.atomic
def save(actor: Actor, budget: Budget) -> Budget:
    """Store a new or changed budget. Every request is either counted by it or checked against it."""
    stored = Budget.objects.filter(pk=budget.pk).first()
    if stored and any(getattr(stored, name) != getattr(budget, name) for name in _TERMS):
        budget.full_clean(exclude={"organization"}, validate_constraints=False)
        if lifted := _lifted_refusals(stored, budget):
            _END_PAUSES.load()(stored)  # Before the ledger's lock, since it locks schedules.
            Refusal.objects.filter(pk__in=lifted).delete()
    reservations.lock(actor.organization)
    return changes.save(actor, budget)


def make_room_for(organization: Organization, estimates: QuerySet[Entry]) -> None:
    """Lift the denials that would not be repeated without these estimates, which are about to be written off."""
    now = clock.now()
    denying = Budget.objects.filter(Exists(Refusal.objects.filter(budget=OuterRef("pk"))), organization=organization)
    for budget, standings in reports.standings_of_many(denying.order_by("pk"), now=now).items():
        span = periods.around(budget.period, periods.day_of(organization, now))
        counted = estimates.filter(strays.made_on(organization, *span)).values_list(KT(f"scopes__{budget.scope}"))
        sums = counted.annotate(nano=Sum("nano_usd"), tokens=Sum(F("input_tokens") + F("output_tokens")))
        freed = {subject_id: (pricing.to_usd(nano), tokens) for subject_id, nano, tokens in sums}
        relieved = {each.subject_id: each for each in standings if each.subject_id in freed}
        for standing in relieved.values():
            usd, tokens = freed[standing.subject_id]
            standing.spent_usd -= usd
            standing.spent_tokens -= tokens
        current = budget.refusals.filter(Refusal.made_on(organization, *span), subject_id__in=relieved)
        if lifted := [each.pk for each in current if _would_fit(each, relieved[each.subject_id])]:
            _END_PAUSES.load()(budget)
            Refusal.objects.filter(pk__in=lifted).delete()


def _would_fit(refusal: Refusal, standing: reports.BudgetStanding) -> bool:
    return standing.has_room(usd=pricing.to_usd(refusal.nano_usd or 0), tokens=refusal.tokens or 0)


@receiver(changes.deleting, sender=Budget)
def _make_room(row: Budget, **_: Any) -> None:
    if row.refusals.exists():
        _END_PAUSES.load()(row)


def _lifted_refusals(stored: Budget, budget: Budget) -> list[int]:
    """The ids of the refusals that the new terms would not repeat."""
    now = clock.now()
    standings = {each.subject_id: each for each in reports.standings(budget, now=now)}
    span = periods.around(budget.period, periods.day_of(budget.organization, now))
    limits = [(getattr(stored, name), getattr(budget, name)) for name in _LIMITS]
    is_raised = any(old is not None and (new is None or new > old) for old, new in limits)

    def stands(refusal: Refusal) -> bool:
        if budget.scope != stored.scope or not (standing := standings.get(refusal.subject_id)):
            return False
        if refusal.nano_usd is None or refusal.tokens is None:
            return not is_raised and budget.period == stored.period
        return not _would_fit(refusal, standing)

    current = stored.refusals.filter(Refusal.made_on(budget.organization, *span))
    standing_still = [refusal.pk for refusal in current if stands(refusal)]
    return list(stored.refusals.exclude(pk__in=standing_still).values_list("pk", flat=True))


def aim(budget: Budget, subject: str | None) -> None:
    """Point an unsaved or edited budget at the subject that a person named."""
    budget.subject_id = subjects.find(budget.organization, budget.scope, subject)


def subject_of(budget: Budget) -> str | None:
    if budget.scope == Scope.ORGANIZATION:
        return None
    return subjects.keys(budget.organization, budget.scope, [budget.subject_id])[budget.subject_id]
