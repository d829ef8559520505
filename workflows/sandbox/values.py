"""JSON values on their way into and out of the interpreter."""

import json
from decimal import Decimal
from typing import Any
from uuid import uuid4

from synapse.formats.exact import ExactNumber, MaybeNumber
from workflows.sandbox import limits

_DECIMAL = uuid4().hex  # Stands before a decimal's digits. No text can be expected to start with it.

# Run before the author's code, which may give the names of built-ins to variables. The result is written as JSON
# inside the interpreter, since Monty would hand over a function, a `map` or a list that holds itself as mere text.
ENCODER = f"""
def __encoder__(isinstance=isinstance, type=type, str=str, TypeError=TypeError):
    import datetime, decimal, json

    def special(value):
        if isinstance(value, decimal.Decimal):
            return "{_DECIMAL}" + str(value)
        if isinstance(value, (datetime.date, datetime.time)):
            return value.isoformat()
        raise TypeError("it holds a value of type " + type(value).__name__)

    return lambda value: json.dumps(value, default=special, allow_nan=False, ensure_ascii=False, separators=(",", ":"))

__encode__ = __encoder__()
"""

WHAT_JSON_IS = "Give text, numbers, dates, True, False, None, lists and dicts. list(…) or sorted(…) makes a list."


class BadResult(Exception):
    """Its message says why the result cannot be kept."""


def for_code(marked: str) -> Decimal | str:
    """An exact number as a Decimal. One that may have been text counts as it does in templates."""
    is_number = isinstance(marked, ExactNumber) or (isinstance(marked, MaybeNumber) and "." in marked)
    return Decimal(marked) if is_number else str(marked)


def decoded(text: str) -> Any:
    """What `ENCODER` wrote, as JSON that Postgres can store, with each Decimal as an exact number."""
    if len(text.encode()) > limits.RESULT_BYTES:
        raise BadResult(f"The code's result is larger than {limits.RESULT_BYTES // limits.MEGABYTE} MB. Give less.")
    try:
        return _checked(json.loads(text, object_pairs_hook=_mapping), depth=0)
    except RecursionError:
        raise BadResult(f"The code's result is nested more than {limits.RESULT_DEPTH} deep.") from None


def _mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(mapping := dict(pairs)) < len(pairs):
        raise BadResult('A dict in the code\'s result has keys that are the same as text, such as 1 and "1".')
    return mapping


def _checked(value: Any, depth: int) -> Any:
    if depth > limits.RESULT_DEPTH:
        raise RecursionError
    if isinstance(value, dict):
        return {_checked(key, depth): _checked(part, depth + 1) for key, part in value.items()}
    if isinstance(value, list):
        return [_checked(part, depth + 1) for part in value]
    if isinstance(value, str) and value.startswith(_DECIMAL):
        return _exact(Decimal(value.removeprefix(_DECIMAL)))
    if isinstance(value, str) and "\0" in value:
        raise BadResult("The code's result holds a NUL character, which cannot be stored.")
    return value


def _exact(number: Decimal) -> ExactNumber:
    if not number.is_finite():
        raise BadResult(f"The code's result holds {number}, which is not a finite number.")
    if abs(number.adjusted()) > limits.DIGITS or len(number.as_tuple().digits) > limits.DIGITS:
        raise BadResult(f"The code's result holds a decimal of more than {limits.DIGITS:,} digits. Round it.")
    return ExactNumber(f"{number if number else number.copy_abs():f}")  # Never -0.00.
