"""The filters Synapse adds to minijinja's own, or puts in their place."""

import re
from collections.abc import Callable
from typing import Any
from urllib.parse import quote, urlencode

import minijinja

from workflows.templating import values
from workflows.templating.filters import dates, decimals, ordering, tables


def default(value: Any, fallback: Any = "", when_empty: bool = False) -> Any:
    """Unlike minijinja's, this replaces null too: a skipped step's fields are null."""
    return fallback if value is None or (when_empty and not value) else value


def url_encoded(value: Any) -> str:
    """Marked safe, so that a path does not encode it twice."""
    if isinstance(value, dict):
        return urlencode({key: values.text(part) for key, part in value.items()}, quote_via=quote)
    return minijinja.safe(quote(values.text(value), safe="")) if values.text(value) else ""


TESTS: dict[str, Callable[..., bool]] = {
    "matching": lambda text, pattern: re.search(pattern, text) is not None,
    **ordering.TESTS,
}
ALL: dict[str, Callable[..., Any]] = {
    "csv": tables.to_csv,
    "default": default,
    "tojson": values.to_json,
    "urlencode": url_encoded,
    "sort": ordering.in_order,
    "min": ordering.least,
    "max": ordering.greatest,
    "date": dates.formatted,
    "in_zone": dates.in_zone,
    "shift": dates.shift,
    "start_of": dates.start_of,
    "timestamp": dates.timestamp,
    "divided_by": decimals.divided_by,
    "minus": decimals.minus,
    "money": decimals.money,
    "number": decimals.number,
    "plus": decimals.plus,
    "round": decimals.rounded,
    "sum": decimals.total,
    "times": decimals.times,
}
