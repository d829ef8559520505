"""What `+`, `==`, `in` and the other operators do. `rewriting` turns each into a call of one of these."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from synapse.formats import exact
from workflows.templating import numbers, stock
from workflows.templating.filters import decimals, ordering
from workflows.templating.numbers import Number

# Comparisons of two whole numbers, which need no care.
ON_WHOLE_NUMBERS: dict[str, Callable[[int, int], bool]] = {
    "==": operator.eq,
    "== number": operator.eq,
    "!=": operator.ne,
    "!= number": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_WHOLE_RESULTS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "//": operator.floordiv, "%": operator.mod}
_FLOAT_RESULTS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
_FILTER_FOR = {"+": "plus", "-": "minus", "*": "times", "/": "divided_by"}
_LARGEST_WHOLE = 2**63


def calculate(symbol: str, left: Any, right: Any) -> Any:
    """Exact if either side is an exact number. Text is joined by `+` and repeated by `*`."""
    if isinstance(left, (int, float)) and isinstance(right, (int, float)):
        return _on_json_numbers(symbol, left, right)
    if _is_numeric(left) and _is_numeric(right) and _is_meant_as_arithmetic(symbol, left, right):
        return decimals.calculate(symbol, left, right)
    left, right = numbers.as_text(left), numbers.as_text(right)
    if symbol == "+" and type(left) is type(right) is str:
        return left + right
    if symbol == "+" and isinstance(left, list) and isinstance(right, list):
        return left + right
    try:
        return stock.evaluate(f"left {symbol} right", left=left, right=right)
    except ValueError as error:
        if left is None or right is None:
            raise ValueError(f"one side of {symbol} is null. Add `| default(0)` if it may be") from None
        advice = f". To calculate with text, write `a | {_FILTER_FOR[symbol]}(b)`" if symbol in _FILTER_FOR else ""
        raise ValueError(f"{error}{advice}" + ("; to join it, `a ~ b`" if symbol == "+" else "")) from None


def negative(value: Any) -> Any:
    if isinstance(value, Number) or _has_decimals(value):
        return decimals.calculate("-", 0, value)
    return stock.evaluate("-value", value=value)


def equal(left: Any, right: Any) -> bool:
    """`==`, by which text with decimals, such as "9.50", equals the number. Two texts must match letter for letter."""
    if type(left) is type(right):
        return bool(left == right)
    if isinstance(left, str) != isinstance(right, str):
        text, other = (left, right) if isinstance(left, str) else (right, left)
        if isinstance(other, int | float) and _has_decimals(text):
            return numbers.value_of(text) == numbers.value_of(other)
    return bool(left == right)


def equal_to_written_number(left: Any, right: Any) -> bool:
    """`==` against a number written in the template. Whoever writes `code == 7` means a number, so "007" equals it."""
    return bool(ordering.comparable(left) == ordering.comparable(right))


def within(value: Any, container: Any) -> bool:
    """The operator `in`."""
    if isinstance(container, list | tuple):
        if isinstance(value, str) and _has_decimals(value):
            return value in container or any(equal(value, item) for item in container if not isinstance(item, str))
        return value in container
    value, container = numbers.as_text(value), numbers.as_text(container)
    if isinstance(value, str) and isinstance(container, str):
        return value in container
    return bool(stock.evaluate("value in all", value=value, all=container))


def _on_json_numbers(symbol: str, left: int | float, right: int | float) -> Any:
    if isinstance(left, int) and isinstance(right, int):
        if right and symbol in _WHOLE_RESULTS and abs(result := _WHOLE_RESULTS[symbol](left, right)) < _LARGEST_WHOLE:
            return result
        if symbol == "/" and right and max(abs(left), abs(right)) < _LARGEST_WHOLE:
            return float(left) / float(right)
    elif right and (rounded := decimals.calculate_floats(symbol, left, right)) is not None:
        return rounded
    elif symbol in _FLOAT_RESULTS and right:
        return _FLOAT_RESULTS[symbol](left, right)
    return stock.evaluate(f"left {symbol} right", left=left, right=right)


def _is_numeric(value: Any) -> bool:
    return isinstance(value, Number | int | float) or (isinstance(value, str) and exact.is_spelled(value))


def _has_decimals(value: Any) -> bool:
    return isinstance(value, Number | str) and "." in str(value) and exact.is_spelled(str(value))


def _is_meant_as_arithmetic(symbol: str, left: Any, right: Any) -> bool:
    """Whether to calculate with two sides that are numbers or are spelled like them, and not to treat them as text.

    Many APIs send a price as text, and nobody means to join two prices.
    """
    sides = (left, right)
    if not any(isinstance(side, Number) for side in sides):
        has_decimals = [_has_decimals(side) for side in sides if isinstance(side, str)]
        return all(has_decimals) if symbol == "+" else any(has_decimals)
    if symbol != "+" or any(isinstance(side, int | float) or _has_decimals(side) for side in sides):
        return True
    if not any(map(numbers.is_certain, sides)):
        return False
    if isinstance(text := left if isinstance(left, str) else right, str):
        raise ValueError(f"“{text[:40]}” could be a number or text. Write `a | plus(b)` to add, or `a ~ b` to join")
    return True


def _negated(holds: Callable[[Any, Any], bool]) -> Callable[[Any, Any], bool]:
    return lambda left, right: not holds(left, right)


BINARY: dict[str, Callable[[Any, Any], Any]] = {
    **{symbol: partial(calculate, symbol) for symbol in ("+", "-", "*", "/", "//", "%", "**")},
    **{symbol: ordering.TESTS[symbol] for symbol in ("<", "<=", ">", ">=")},
    "==": equal,
    "!=": _negated(equal),
    "== number": equal_to_written_number,
    "!= number": _negated(equal_to_written_number),
    "in": within,
    "not in": _negated(within),
}
# For `selectattr("total", "eq", 0)`, under each name the engine has for them.
TESTS = {
    **dict.fromkeys(("eq", "equalto", "=="), equal),
    **dict.fromkeys(("ne", "!="), BINARY["!="]),
    "in": within,
}
