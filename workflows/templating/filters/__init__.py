"""The filters Synapse adds to minijinja's own, or puts in their place."""

import re
from collections.abc import Callable
from typing import Any
from urllib.parse import quote, urlencode

import minijinja

from synapse.formats import exact, exact_json
from workflows.templating import numbers, removed_replies, values
from workflows.templating.filters import adapted, dates, decimals, grouping, markdown, ordering, tables, texts


def default(value: Any, fallback: Any = "", when_empty: bool = False) -> Any:
    """The fallback for a missing value or, unlike in minijinja, for null: a skipped step's fields are null."""
    return fallback if removed_replies.is_null(value) or (when_empty and not value) else value


def from_json(text: Any) -> Any:
    """Read JSON as a reply is read: no number is rounded."""
    if not isinstance(text := numbers.as_text(text), str):
        raise ValueError(f"fromjson reads text, and this is {'null' if text is None else 'already data. Leave it out'}")
    try:
        value = exact_json.loads(text.removeprefix("\ufeff"))
    except RecursionError:
        raise ValueError(f"the JSON is nested more than {exact_json.MAX_DEPTH} deep") from None
    except ValueError as error:
        raise ValueError(f"fromjson cannot read “{text[:40]}”, which is not JSON ({error})") from None
    return exact.loads(exact.dumps(value), number=numbers.Number, object_hook=values.Record)


def url_encoded(value: Any) -> str:
    """Percent-encode a value, or a mapping as a query. A value is marked safe, so a path does not encode it twice."""
    if isinstance(value, dict):
        return urlencode({key: values.text(part) for key, part in value.items()}, quote_via=quote)
    return minijinja.safe(quote(values.text(value), safe="")) if values.text(value) else ""


TESTS: dict[str, Callable[..., bool]] = {
    "matching": lambda text, pattern: re.search(pattern, numbers.as_text(text)) is not None,
    **ordering.TESTS,
    **adapted.TESTS,
}
IN_HTML: dict[str, Callable[..., Any]] = {"as_markdown": markdown.as_html}  # In place of those below.
ALL: dict[str, Callable[..., Any]] = {
    **adapted.FILTERS,
    "abs": decimals.absolute,
    "dictsort": grouping.sorted_pairs,
    "groupby": grouping.grouped,
    "unique": grouping.unique,
    "fromjson": from_json,
    "regex_findall": texts.regex_findall,
    "regex_replace": texts.regex_replace,
    "sha256": texts.sha256,
    "as_markdown": markdown.as_it_is,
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
