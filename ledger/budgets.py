from django.db import transaction

from ledger import reservations, subjects
from ledger.models import Budget, Scope
from synapse.accounts import changes
from synapse.accounts.actors import Actor

_TERMS = ("scope", "subject_id", "period", "limit_usd", "limit_tokens")


@transaction.atomic
def save(actor: Actor, budget: Budget) -> Budget:
    """Store a new or changed budget. Every request is either counted by it or checked against it."""
    reservations.lock(actor.organization)
    if budget.pk and not Budget.objects.filter(pk=budget.pk, **{name: getattr(budget, name) for name in _TERMS}):
        budget.refusals.all().delete()  # They say nothing about the new terms.
    return changes.save(actor, budget)


def aim(budget: Budget, subject: str | None) -> None:
    """Point an unsaved or edited budget at the subject that a person named."""
    budget.subject_id = subjects.find(budget.organization, budget.scope, subject)


def subject_of(budget: Budget) -> str | None:
    if budget.scope == Scope.ORGANIZATION:
        return None
    return subjects.keys(budget.organization, budget.scope, [budget.subject_id])[budget.subject_id]
