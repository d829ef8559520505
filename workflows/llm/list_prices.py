"""Providers' list prices, from the genai-prices package. They only fill in a new model; then an admin owns them."""

from decimal import ROUND_UP, Decimal
from importlib import import_module
from typing import Any

from synapse import clock
from workflows.models import LanguageModel

_PLACES = Decimal("0.000001")
_FIELDS = {field: field.replace("usd_per_million", "mtok") for field in LanguageModel.PRICE_FIELDS}


def fill(model: LanguageModel) -> None:
    """Give a model that has no prices at all the listed ones, if there are any."""
    if any(getattr(model, field) is not None for field in _FIELDS) or (listed := _look_up(model)) is None:
        return
    for field, name in _FIELDS.items():
        setattr(model, field, _dearest(getattr(listed, name, None)))


def _look_up(model: LanguageModel) -> Any:
    config = model.connection.config
    provider = config.get("provider", "openai")
    # A compatible server is known by its address. A familiar name on an unknown one says nothing about the price.
    url = config.get("url") if provider == "openai" else None
    catalog = import_module("genai_prices.data_snapshot").get_snapshot()  # Large, and seldom needed.
    try:
        _, found = catalog.find_provider_model(model.name, None, None if url else provider, url or None)
    except LookupError:
        return None
    return found.get_prices(clock.now())


def _dearest(price: Any) -> Decimal | None:
    """Where long prompts cost more, the top rate, so that a budget errs on the safe side."""
    if price is None:
        return None
    rate = price if isinstance(price, Decimal) else max(price.base, *(tier.price for tier in price.tiers))
    return rate.quantize(_PLACES, ROUND_UP)
