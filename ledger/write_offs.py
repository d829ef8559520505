"""An admin takes estimates off the books, on record, when the provider did not bill their requests."""

from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import Decimal
from typing import NamedTuple, Self

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Count, Exists, F, Max, Min, OuterRef, QuerySet, Sum

from ledger import budgets, entries, periods, pricing, reservations, showback
from ledger.models import EACH, Budget, Entry, WriteOff
from synapse import clock
from synapse.accounts.actors import Actor
from synapse.accounts.roles import Right
from synapse.errors import Conflict

MAX_REASON_LENGTH = 500

_TOKENS = F("input_tokens") + F("output_tokens")


class Line(NamedTuple):
    """The estimates of one model."""

    model: str
    requests: int
    tokens: int
    usd: Decimal
    first_at: datetime
    last_at: datetime


@dataclass(frozen=True)
class Selection:
    """Estimates that still count as spend."""

    estimates: QuerySet[Entry] = field(repr=False)
    as_of: datetime  # Those charged later are left out, so that a person writes off no more than they saw.

    @classmethod
    def of(
        cls,
        actor: Actor,
        *,
        budget: Budget | None = None,
        start: date | None = None,
        end: date | None = None,
        as_of: datetime | None = None,
        **only: str,
    ) -> Self:
        """Those that a budget counts in its current period, or else those of some days. The rest is as in showback."""
        actor.require(Right.ADMINISTER)
        now = clock.now()
        if budget and (start or end):
            raise ValidationError({"budget": "Give either a budget, which stands for its current period, or days."})
        if budget:
            start, end = periods.around(budget.period, periods.day_of(actor.organization, now))
        start, end = showback.days(actor, start, end)
        rows = showback.entries_of(actor, start, end, **only)
        if budget and budget.subject_id == EACH:
            rows = rows.filter(scopes__has_key=budget.scope)
        elif budget:
            rows = rows.filter(scopes__contains={budget.scope: budget.subject_id})
        taken_back = Entry.objects.filter(
            reservation_id=OuterRef("reservation_id"), kind__in=[Entry.Kind.REVERSED, Entry.Kind.WRITTEN_OFF]
        )
        as_of = as_of or now
        return cls(rows.filter(~Exists(taken_back), kind=Entry.Kind.ESTIMATED, at__lte=as_of), as_of)

    def lines(self) -> list[Line]:
        sums = self.estimates.values_list("model").annotate(
            Count("pk"), tokens=Sum(_TOKENS), nano=Sum("nano_usd"), first=Min("at"), last=Max("at")
        )
        return [
            Line(model, requests, tokens, pricing.to_usd(nano), first, last)
            for model, requests, tokens, nano, first, last in sums.order_by("model")
        ]


@transaction.atomic
def write_off(actor: Actor, selection: Selection, *, reason: str) -> WriteOff:
    """Take these estimates out of spend, and lift the denials that this makes room for."""
    actor.require(Right.ADMINISTER)
    if not 0 < len(reason := reason.strip()) <= MAX_REASON_LENGTH:
        raise ValidationError({"reason": f"Say why, in at most {MAX_REASON_LENGTH} characters."})
    budgets.make_room_for(actor.organization, selection.estimates)  # Before the ledger's lock: it locks schedules.
    # The lock keeps out another write-off, and a late settlement of one of these.
    reservations.lock(actor.organization)
    found = list(selection.estimates.values_list("pk", "nano_usd", _TOKENS))
    if not found:
        raise Conflict("There are no estimates to write off.", code="no_estimates")
    entry_ids, nano_usd, tokens = zip(*found, strict=True)
    record = WriteOff.objects.create(
        organization=actor.organization,
        at=clock.now(),
        by=actor.label,
        reason=reason,
        requests=len(found),
        tokens=sum(tokens),
        nano_usd=sum(nano_usd),
    )
    entries.write_off(entry_ids, record)
    figures = {"amount": pricing.spell(record.usd), "requests": record.requests, "tokens": record.tokens}
    actor.record("write_off.created", record.pk, **figures)
    return record
