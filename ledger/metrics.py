"""The ledger's figures for /metrics."""

from collections.abc import Iterator

from django.db.models import Sum
from prometheus_client import Metric

from ledger import pricing
from ledger.models import Balance, Reservation, Scope
from synapse.accounts.models import Organization
from synapse.metrics import gauge, gauges


def collect() -> Iterator[Metric]:
    keys = dict(Organization.objects.values_list("pk", "key"))
    usd, tokens = dict.fromkeys(keys.values(), 0.0), dict.fromkeys(keys.values(), 0)
    balances = Balance.objects.filter(organization_id__in=keys, scope=Scope.ORGANIZATION).values_list("organization_id")
    for owner, nano_usd, count in balances.annotate(Sum("nano_usd"), Sum("tokens")):
        usd[keys[owner]], tokens[keys[owner]] = float(pricing.to_usd(nano_usd)), count
    # Not counters: the total falls when late truth or a write-off takes an estimate back.
    yield gauges("spent_usd", "All that model requests have cost.", "organization", usd)
    yield gauges("spent_tokens", "All tokens that model requests have used.", "organization", tokens)
    held = Reservation.objects.aggregate(nano_usd=Sum("nano_usd"))["nano_usd"] or 0
    yield gauge("reserved_usd", "Held for model requests in flight.", float(pricing.to_usd(held)))
