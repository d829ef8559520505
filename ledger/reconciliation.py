"""Check that entries follow from their own stamps, and that balances are the sums of entries."""

from collections.abc import Iterator

from django.db import connection

from ledger.models import Entry
from ledger.pricing import Prices, Usage

BATCH = 5000

# One statement, so one snapshot: it is safe while workers are settling.
_WRONG_BALANCES = """
SELECT organization_id, scope, subject_id, day, coalesce(balance.nano_usd, 0), coalesce(balance.tokens, 0),
    coalesce(summed.nano_usd, 0), coalesce(summed.tokens, 0)
FROM ledger_balance balance FULL JOIN (
    SELECT organization_id, key AS scope, value AS subject_id, day,
        sum(nano_usd) AS nano_usd, sum(input_tokens + output_tokens) AS tokens
    FROM ledger_entry, jsonb_each_text(scopes) GROUP BY 1, 2, 3, 4
) summed USING (organization_id, scope, subject_id, day)
WHERE coalesce(balance.nano_usd, 0) <> coalesce(summed.nano_usd, 0)
    OR coalesce(balance.tokens, 0) <> coalesce(summed.tokens, 0)
ORDER BY day, organization_id, scope, subject_id
"""

_RESOLVED_TWICE = """
SELECT reservation_id FROM (
    SELECT reservation_id, CASE kind WHEN 'reversed' THEN -1 ELSE 1 END AS times FROM ledger_entry
    UNION ALL SELECT id, 1 FROM ledger_reservation
) states GROUP BY reservation_id HAVING sum(times) <> 1 ORDER BY reservation_id
"""


def faults() -> Iterator[str]:
    yield from _mispriced_entries()
    with connection.cursor() as cursor:
        cursor.execute(_RESOLVED_TWICE)
        for (reservation_id,) in cursor.fetchall():
            yield f"Reservation {reservation_id} is not accounted for exactly once."
        cursor.execute(_WRONG_BALANCES)
        for organization_id, scope, subject_id, day, nano, tokens, summed_nano, summed_tokens in cursor.fetchall():
            yield (
                f"The balance of {scope} {subject_id} in organization {organization_id} on {day} is {nano} nano-USD "
                f"and {tokens} tokens, but its entries sum to {summed_nano} and {summed_tokens}."
            )


def _mispriced_entries() -> Iterator[str]:
    after = 0
    while batch := list(Entry.objects.filter(pk__gt=after).order_by("pk")[:BATCH]):
        for entry in batch:
            if entry.nano_usd != (due := _due(entry)):
                yield f"Entry {entry.pk} charges {entry.nano_usd} nano-USD, but its tokens and prices give {due}."
        after = batch[-1].pk


def _due(entry: Entry) -> int:
    prices = Prices.from_stamp(entry.prices)
    usage = Usage(entry.input_tokens, entry.output_tokens, entry.cache_read_tokens, entry.cache_write_tokens)
    if entry.kind == Entry.Kind.REVERSED:
        return -entry.reserved_nano_usd
    return prices.ceiling(usage) if entry.kind == Entry.Kind.ESTIMATED else prices.cost(usage)
