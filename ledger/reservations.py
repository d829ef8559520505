"""Hold the most that a model request can cost, before it is sent. `entries` resolves the hold afterwards."""

import functools
import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Any, NamedTuple
from uuid import UUID

from django.db import connection

from ledger import periods, pricing, strays
from ledger.models import Refusal, Reservation, Scope
from ledger.periods import Period
from ledger.pricing import Prices, Usage
from synapse import clock, ids
from synapse.accounts.models import Organization
from synapse.database import prepared

# How long past its request's deadline a reservation is left for its worker to resolve.
GRACE_SECONDS = 60

LOCK = "SELECT pg_advisory_xact_lock(hashtextextended('ledger', %(organization_id)s::bigint))"

# Sent in one message with LOCK, so the lock is never held while a Python thread waits for its turn. As a later
# statement it sees every earlier reservation. Its one snapshot sees a request as held or as spent, never as neither,
# so settling needs no lock. The braces take a `Condition`.
_RESERVE = """
WITH budget AS (
    SELECT b.id, b.key, b.scope, b.period, b.limit_usd, b.limit_tokens, mine.value AS subject_id,
        span.first, span.last, span.low, span.high
    FROM ledger_budget b
    JOIN jsonb_each_text(%(scopes)s::jsonb) mine ON mine.key = b.scope AND b.subject_id IN (mine.value, '*')
    JOIN json_to_recordset(%(spans)s) span(period text, first date, last date, low uuid, high uuid) USING (period)
    WHERE b.organization_id = %(organization_id)s
), room AS (
    SELECT b.id, b.key, b.subject_id, b.period, unit.*
    FROM budget b, LATERAL (
        SELECT coalesce(sum(nano_usd), 0) AS nano_usd, coalesce(sum(tokens), 0) AS tokens FROM (
            SELECT nano_usd, tokens FROM ledger_balance
            WHERE organization_id = %(organization_id)s AND scope = b.scope AND subject_id = b.subject_id
                AND day BETWEEN b.first AND b.last
            UNION ALL
            SELECT sign * found.nano_usd, sign * found.tokens
            FROM json_to_recordset(%(strays)s) stray(period text, day date, low uuid, high uuid, sign int), LATERAL (
                SELECT sum(nano_usd) AS nano_usd, sum(input_tokens + output_tokens) AS tokens FROM ledger_entry
                WHERE organization_id = %(organization_id)s AND day = stray.day
                    AND reservation_id >= stray.low AND reservation_id < stray.high
                    AND scopes ->> b.scope = b.subject_id
            ) found
            WHERE stray.period = b.period
        ) parts
    ) spent, LATERAL (
        SELECT coalesce(sum(nano_usd), 0) AS nano_usd, coalesce(sum(input_tokens + output_tokens), 0) AS tokens,
            coalesce(sum(nano_usd) FILTER (WHERE batched AND run_id <> %(run_id)s), 0) AS batched_nano_usd,
            coalesce(sum(input_tokens + output_tokens) FILTER (WHERE batched AND run_id <> %(run_id)s), 0)
                AS batched_tokens
        FROM ledger_reservation
        WHERE organization_id = %(organization_id)s AND scopes ->> b.scope = b.subject_id
            AND id >= b.low AND id < b.high
    ) held, LATERAL (VALUES
        ('usd', %(nano_usd)s::bigint, b.limit_usd * 1e9, spent.nano_usd, held.nano_usd, held.batched_nano_usd),
        ('tokens', %(input_tokens)s::bigint + %(output_tokens)s::bigint, b.limit_tokens, spent.tokens, held.tokens,
            held.batched_tokens)
    ) unit(unit, needed, allowed, spent, held, batched)
    UNION ALL
    SELECT NULL, '', '', '', 'usd', %(nano_usd)s, %(ceiling)s::numeric,
        (SELECT coalesce(sum(nano_usd), 0) FROM ledger_entry WHERE run_id = %(run_id)s),
        (SELECT coalesce(sum(nano_usd), 0) FROM ledger_reservation WHERE run_id = %(run_id)s), 0
    UNION ALL
    SELECT NULL, '', '', 'backtest', 'usd', %(nano_usd)s, %(backtest_ceiling)s::numeric,
        (SELECT coalesce(sum(nano_usd), 0) FROM ledger_entry WHERE root_id = %(root_id)s),
        (SELECT coalesce(sum(nano_usd), 0) FROM ledger_reservation WHERE root_id = %(root_id)s), 0
    WHERE %(backtest_ceiling)s::numeric IS NOT NULL
), shortfall AS (
    SELECT * FROM room WHERE needed > 0 AND needed > allowed - spent - held
), asker AS (
    SELECT {} AS is_wanted
), reserved AS (
    INSERT INTO ledger_reservation (
        id, organization_id, run_id, root_id, scopes, day, model, prices, at, input_tokens, output_tokens, nano_usd,
        expires_at
    )
    SELECT %(new_id)s, %(organization_id)s, %(run_id)s, %(root_id)s, %(scopes)s, %(day)s, %(model)s, %(prices)s, %(at)s,
        %(input_tokens)s, %(output_tokens)s, %(nano_usd)s, clock_timestamp() + make_interval(secs => %(seconds)s)
    FROM asker WHERE is_wanted AND NOT EXISTS (SELECT FROM shortfall)
)
SELECT is_wanted, shortfall.* FROM asker LEFT JOIN shortfall ON true ORDER BY id NULLS LAST, unit DESC
"""


@dataclass(frozen=True)
class Spender:
    """A run, as the ledger knows it."""

    organization: Organization
    run_id: UUID
    root_id: UUID
    subjects: Mapping[Scope, object]  # The id at each scope below the organization. None where the run has none.
    ceiling_usd: Decimal
    # For a backtest's case, the ceiling of all the runs under its root. Its denials leave no `Refusal` to alert about.
    backtest_ceiling_usd: Decimal | None = None


class Condition(NamedTuple):
    """SQL that must be true for a reservation to be made. It spares the caller a query of its own."""

    sql: str  # A constant.
    params: Mapping[str, Any]


ALWAYS = Condition("true", {})


class NotWanted(Exception):
    """The caller's `Condition` was false, so nothing was reserved or denied."""


class Denied(Exception):
    """The request does not fit beside what is already spent."""

    def __init__(self, message: str, *, budget: str) -> None:
        super().__init__(message)
        self.message = message
        self.budget = budget  # Its key. Empty when it is the run's own ceiling.


class BudgetBusy(Exception):
    """The request would fit but for open reservations, which usually settle for less. Ask again shortly."""


class _Shortfall(NamedTuple):
    budget_id: int | None
    key: str
    subject_id: str
    period: str
    unit: str
    needed: int
    allowed: Decimal
    spent: Decimal
    held: Decimal
    batched: Decimal  # The part of `held` that other runs have in batches. It may be held for hours, so it is as spent.

    @property
    def is_final(self) -> bool:
        return self.needed > self.allowed - self.spent - self.batched

    def explain(self) -> str:
        needed, allowed = self._spell(self.needed), self._spell(self.allowed)
        left = self._spell(max(self.allowed - self.spent - self.batched, Decimal(0)))
        if self.budget_id is None:
            limit = f"the {self.period or 'run'} has {left} left of its max_cost_usd of {allowed}"
        else:
            when = {"day": "for today", "month": "for this month", "total": "in total"}[self.period]
            limit = f'the budget "{self.key}" has {left} left of {allowed} {when}'
        if self.batched:
            limit += f", counting {self._spell(self.batched)} that is reserved for requests waiting in batches"
        return f"This request could use up to {needed}, but {limit}. Raise the limit, or ask for less."

    def _spell(self, amount: int | Decimal) -> str:
        return pricing.spell(pricing.to_usd(amount)) if self.unit == "usd" else f"{int(amount):,} tokens"


def reserve(
    spender: Spender, *, model: str, prices: Prices, at_most: Usage, seconds: float, only_if: Condition = ALWAYS
) -> Reservation:
    """Hold `at_most` for a request that ends within `seconds`, under every budget and the run's ceiling."""
    now = clock.now()
    subjects = {**spender.subjects, Scope.ORGANIZATION: spender.organization.pk}
    fields: dict[str, Any] = {
        "id": ids.new(at=now),
        "organization_id": spender.organization.pk,
        "run_id": spender.run_id,
        "root_id": spender.root_id,
        "scopes": {str(scope): str(subject) for scope, subject in subjects.items() if subject is not None},
        "day": periods.day_of(spender.organization, now),
        "model": model,
        "prices": prices.stamp(),
        "at": now,
        "input_tokens": at_most.input_tokens,
        "output_tokens": at_most.output_tokens,
        "nano_usd": prices.ceiling(at_most),
    }
    of_backtest = spender.backtest_ceiling_usd
    ceilings = {
        "ceiling": pricing.to_nano(spender.ceiling_usd),
        "backtest_ceiling": None if of_backtest is None else pricing.to_nano(of_backtest),
    }
    shortfalls = _insert_if_it_fits(spender.organization, fields | ceilings, only_if, seconds=seconds)
    if final := [each for each in shortfalls if each.is_final]:
        size = {"nano_usd": fields["nano_usd"], "tokens": at_most.tokens}
        refusals = {  # One for a budget that is short of both dollars and tokens.
            each.budget_id: Refusal(
                budget_id=each.budget_id, subject_id=each.subject_id, day=fields["day"], at=now, **size
            )
            for each in final
            if each.budget_id and of_backtest is None
        }
        Refusal.objects.bulk_create(
            refusals.values(),
            update_conflicts=True,
            update_fields=["at", *size],
            unique_fields=["budget", "subject_id", "day"],
        )
        raise Denied(final[0].explain(), budget=final[0].key)
    if shortfalls:
        raise BudgetBusy
    return Reservation(**fields)


def lock(organization: Organization) -> None:
    """Keep new reservations out until this transaction ends."""
    lock_by_id(organization.pk)


def lock_by_id(organization_id: int) -> None:
    with connection.cursor() as cursor:
        cursor.execute(LOCK, {"organization_id": organization_id})


def _insert_if_it_fits(
    organization: Organization, fields: dict[str, Any], only_if: Condition, *, seconds: float
) -> list[_Shortfall]:
    parameters = fields | {
        "new_id": fields["id"],
        "scopes": json.dumps(fields["scopes"]),
        "prices": json.dumps(fields["prices"]),
        **_spans(organization.timezone, fields["day"]),
        "seconds": seconds + GRACE_SECONDS,
        **only_if.params,
    }
    _, rows = prepared.run(LOCK, _RESERVE.format(only_if.sql), params=parameters)
    if not rows[0][0]:
        raise NotWanted
    return [_Shortfall(*shortfall) for _, *shortfall in rows if any(shortfall)]


@functools.lru_cache(maxsize=64)
def _spans(timezone: str, day: date) -> dict[str, str]:
    """The periods around a day, and where their strays would lie, as JSON. Worked out once for a day's requests."""
    calendar = Organization(timezone=timezone)
    spans, misdated = [], []
    for period in Period.values:
        first, last = periods.around(period, day)
        low, high = map(ids.first_at, periods.instants(calendar, first, last))
        spans.append({"period": period, "first": first, "last": last, "low": low, "high": high})
        misdated += [{"period": period, **each._asdict()} for each in strays.ranges(calendar, first, last)]
    return {"spans": json.dumps(spans, default=str), "strays": json.dumps(misdated, default=str)}
