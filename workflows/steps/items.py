"""The items of a step's `for_each`, and how a failure names one."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from django.core.exceptions import ValidationError

from synapse.outbound import OutboundError
from workflows import templating
from workflows.definition import Step
from workflows.engine.execution import Context, Execution, failure_from
from workflows.engine.interruptions import StepFailed
from workflows.templating import TemplateError, remembering, values

MAX_ITEMS = 1000
_NAMING_FIELDS = ("id", "key", "number", "name", "title", "email")


class _Turns(Sequence[Context]):
    """The context of each item, made when it is asked for."""

    def __init__(self, context: Context, items: Sequence[Any]) -> None:
        self._context, self._items = context, items

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, index: Any) -> Any:
        return templating.for_turn(self._context, item=self._items[index])


def evaluated(execution: Execution, expression: str, context: Context) -> Any:
    """The value of a step's `if` or `for_each`. A run that has been resumed may be again, so it is remembered."""
    if execution.run.attempt == 1:
        return templating.evaluate(expression, context)
    return remembering.evaluate(expression, context, owner=str(execution.run.pk))


def contexts(execution: Execution, step: Step, context: Context) -> Sequence[Context]:
    """What the step's templates see, for each time that it runs."""
    if step.for_each is None:
        return [context]
    items = evaluated(execution, step.for_each, context)
    if items is None:  # What a skipped step gives.
        return []
    if not isinstance(items, list | remembering.EncodedList):
        raise StepFailed("for_each must give a list.", code="invalid")
    if len(items) > MAX_ITEMS:
        raise StepFailed(f"for_each gave {len(items):,} items, and takes at most {MAX_ITEMS:,}.", code="too_many_items")
    return _Turns(context, items)


@contextmanager
def named(step: Step, contexts: Sequence[Context], index: int) -> Iterator[None]:
    """A failure within says which item it is about."""
    try:
        yield
    except (StepFailed, TemplateError, ValidationError, OutboundError) as error:
        if step.for_each is None or (isinstance(error, OutboundError) and error.transient):
            raise
        failure = error if isinstance(error, StepFailed) else failure_from(error)
        message = f"{name(contexts, index)}: {failure.message}"
        raise StepFailed(message, code=failure.code, outcome=failure.outcome) from error


def name(contexts: Sequence[Context], index: int) -> str:
    """Such as "Item 2 of 3 (id 1042)"."""
    label = _label(contexts[index]["item"]) if index < len(contexts) else ""
    return f"Item {index + 1} of {len(contexts)}" + (f" ({label})" if label else "")


def _label(item: Any) -> str:
    if isinstance(item, dict):
        plain = [field for field, value in item.items() if isinstance(value, str | int | float) and value != ""]
        field = next((field for field in (*_NAMING_FIELDS, *plain) if field in plain), None)
        return "" if field is None else f"{field[:40]} {_label(item[field])}"
    text = "" if isinstance(item, list) else " ".join(values.text(item).split())
    return text if len(text) <= 60 else f"{text[:59]}…"
