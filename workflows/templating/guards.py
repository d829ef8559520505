"""The filters that `rewriting` writes into a template, where the engine would give a wrong answer in silence."""

from collections.abc import Callable
from typing import Any

import minijinja

from workflows.templating import numbers, operators, removed_replies, rewriting, stock
from workflows.templating.filters import adapted, attributes, grouping

_MISSING = "\0missing"


class _Guarded(str):
    source: str


def added(source: str) -> str:
    """The template with its guards."""
    guarded = _Guarded(rewriting.guarded(source))
    guarded.source = source
    return guarded


def removed(text: str) -> str:
    """The template that `added` made this from. Any other text is as it was."""
    return text.source if isinstance(text, _Guarded) else text


def _present(value: Any) -> Any:
    if isinstance(value, str) and value == _MISSING:
        raise ValueError("a value does not exist. Check the spelling, or add `| default(…)` if it may be missing")
    return value


def _operator(left: Any, symbol: str, right: Any) -> Any:
    if type(left) is int is type(right) and symbol in operators.ON_WHOLE_NUMBERS:  # Most of what loops ask.
        return operators.ON_WHOLE_NUMBERS[symbol](left, right)
    return operators.BINARY[symbol](_present(left), _present(right))


@minijinja.pass_state  # type: ignore[arg-type]  # Its stub allows only one argument.
def _plus(state: Any, left: Any, right: Any) -> Any:
    left, right = _present(left), _present(right)
    if minijinja.Markup in (type(left), type(right)) and state.auto_escape:
        return stock.joined_markup(numbers.as_text(left), numbers.as_text(right))
    return operators.calculate("+", left, right)


def _unique(items: Any, **options: Any) -> list[list[Any]]:
    """Each item in a list of its own, which is empty for a missing one: Python has no missing value to give back."""
    return [[] if item == _MISSING else [item] for item in grouping.unique(items, **options)]


GLOBALS = {"_missing": _MISSING}
FILTERS: dict[str, Callable[..., Any]] = {
    "_present": _present,
    "_operator": _operator,
    "_plus": _plus,
    "_negative": lambda value: operators.negative(_present(value)),
    "_unique": _unique,
    "_for_format": lambda value, *placeholder: adapted.for_format(_present(value), *placeholder),
    "_key": numbers.as_text,
    "_text": lambda value: numbers.as_text(_present(value)),
    "_attribute": lambda items, /, *arguments, **options: attributes.checked(_present(items), *arguments, **options),
}
TESTS: dict[str, Callable[..., bool]] = {
    "_exact": lambda value: isinstance(value, numbers.Number),
    "_null": removed_replies.is_null,
    "_with_exact": lambda items: any(isinstance(item, numbers.Number) for item in items or ()),
}
