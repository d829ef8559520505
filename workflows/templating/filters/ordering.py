"""Sorting and comparing, with decimals such as "9.50" counted as the numbers they are."""

import operator
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from workflows.templating import values

_DECIMAL = re.compile(r"-?[0-9]{1,30}(\.[0-9]+)?")


def comparable(value: Any) -> Any:
    if isinstance(value, str) and (found := _DECIMAL.fullmatch(value)):
        return float(value) if found[1] else int(value)
    return value


def in_order(items: Any, *, attribute: str = "", reverse: bool = False, case_sensitive: bool = False) -> list[Any]:
    if not isinstance(items, list | tuple | dict):
        raise ValueError("sort, min and max need a list")
    paths = [[name for name in path.strip().split(".") if name] for path in str(attribute).split(",")]
    return sorted(items, key=lambda item: [_rank(_at(item, p), case_sensitive) for p in paths], reverse=reverse)


def least(items: Any, *, attribute: str = "") -> Any:
    return next(iter(in_order(items, attribute=attribute)), None)


def greatest(items: Any, *, attribute: str = "") -> Any:
    return next(iter(in_order(items, attribute=attribute, reverse=True)), None)


def _at(item: Any, path: list[str]) -> Any:
    for name in path:
        try:
            item = item[name if isinstance(item, dict) else int(name)]
        except (LookupError, TypeError, ValueError):
            raise ValueError(f"not every row has “{name}”") from None
    return item


def _rank(value: Any, case_sensitive: bool = True) -> tuple[int, Any]:
    """Null, then numbers, then text, then lists."""
    if value is None:
        return 0, 0
    if isinstance(comparable(value), int | float):
        return 1, Decimal(repr(value) if isinstance(value, float) else value)
    if isinstance(value, list | tuple):
        return 3, [_rank(part, case_sensitive) for part in value]
    return 2, values.text(value) if case_sensitive else values.text(value).casefold()


def _test(holds: Callable[[Any, Any], bool]) -> Callable[[Any, Any], bool]:
    return lambda value, other: holds(_rank(value), _rank(other))


# For `selectattr("total", "gt", 100)`, under each name the engine has for them.
TESTS = {
    name: _test(holds)
    for holds, names in (
        (operator.gt, ("gt", ">", "greaterthan")),
        (operator.ge, ("ge", ">=")),
        (operator.lt, ("lt", "<", "lessthan")),
        (operator.le, ("le", "<=")),
    )
    for name in names
}
