"""Exact arithmetic. Decimals travel as text, such as "19.90", since a JSON number would round them."""

import decimal
from decimal import Decimal
from typing import Any

_EXACT = decimal.Context(prec=100, rounding=decimal.ROUND_HALF_UP, Emax=1000, Emin=-1000)
_QUOTIENT = decimal.Context(prec=28, rounding=decimal.ROUND_HALF_UP, Emax=1000, Emin=-1000)


def plus(value: Any, other: Any) -> str:
    return f"{_EXACT.add(_read(value), _read(other)):f}"


def minus(value: Any, other: Any) -> str:
    return f"{_EXACT.subtract(_read(value), _read(other)):f}"


def times(value: Any, other: Any) -> str:
    return f"{_EXACT.multiply(_read(value), _read(other)):f}"


def divided_by(value: Any, other: Any) -> str:
    if not _read(other):
        raise ValueError("cannot divide by zero")
    return f"{_QUOTIENT.divide(_read(value), _read(other)):f}"


def total(items: Any, attribute: str | None = None) -> str | int | float:
    """Numbers add up to a number, and decimals to a decimal. Nulls are left out, as in SQL."""
    if not isinstance(items, list | tuple):
        raise ValueError("sum needs a list")
    if attribute is not None:
        if not all(isinstance(item, dict) and attribute in item for item in items):
            raise ValueError(f"not every row has “{attribute}”")
        items = [item[attribute] for item in items]
    with decimal.localcontext(_EXACT):
        exact = sum((_read(item) for item in items if item is not None), Decimal(0))
    return f"{exact:f}" if any(isinstance(item, str) for item in items) else number(exact)


def rounded(value: Any, places: int = 0) -> str | int | float:
    """Halves round away from zero, as on an invoice."""
    exact = _to_places(value, places)
    return f"{exact:f}" if isinstance(value, str) else number(exact)


def money(value: Any, places: int = 2) -> str:
    return f"{_to_places(value, places):,f}"


def number(value: Any) -> int | float:
    """For an API that wants a JSON number."""
    exact = _read(value)
    return int(exact) if exact == exact.to_integral_value() else float(exact)


def _to_places(value: Any, places: int) -> Decimal:
    try:
        return _EXACT.plus(_EXACT.quantize(_read(value), Decimal(1).scaleb(-places)))  # plus() turns -0.00 into 0.00.
    except decimal.InvalidOperation:
        raise ValueError(f"a rounded number has at most {_EXACT.prec} digits") from None


def _read(value: Any) -> Decimal:
    try:
        exact = _EXACT.create_decimal(str(value).strip())
        if exact.is_finite():
            return exact
    except decimal.DecimalException:
        pass
    raise ValueError(f"“{'null' if value is None else str(value)[:40]}” is not a number such as 1234.50")
