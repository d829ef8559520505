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
from workflows.models import Checkpoint
from workflows.templating import Scope, TemplateError, remembering, values

MAX_ITEMS = 10_000
_NAMING_FIELDS = ("id", "key", "number", "name", "title", "email")


class _Turns(Sequence[Context]):
    """The context of each item, made when it is asked for."""

    def __init__(self, context: Context, name: str, items: Sequence[Any]) -> None:
        self._context, self.name, self._items = context, name, items

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, index: Any) -> Any:
        return templating.for_turn(self._context, **{self.name: self._items[index]})


def evaluated(execution: Execution, expression: str, context: Context) -> Any:
    """The value of a step's `if` or `for_each`. A run that has been resumed may be again, so it is remembered."""
    if execution.run.attempt == 1:
        return templating.evaluate(expression, context)
    return remembering.evaluate(expression, context, owner=str(execution.run.pk))


def decided(execution: Execution, name: str, expression: str, context: Context) -> Any:
    """As `evaluated`, but no replay changes the answer: if it could change, it is stored as the checkpoint `name`.

    All else that an expression can read is fixed for the run.
    """
    reads = {each.partition(".")[0] for each in templating.expression_references(expression)}
    if not (reads & {"tenant", "user"} or "random" in expression):
        return evaluated(execution, expression, context)
    stored = execution.finished(name, "decision", lambda _: {"value": templating.evaluate(expression, context)})
    return evaluated(execution, "stored.value", Scope({"stored": execution.constant(stored)}))


def contexts(execution: Execution, step: Step, context: Context, name: str = "") -> Sequence[Context]:
    """What the step's templates see, for each time that it runs. `name` is that of its checkpoint."""
    if step.for_each is None:
        return [context]
    items = decided(execution, f"{name or step.id}/(items)", step.for_each, context)
    if items is None:  # What a skipped step gives.
        return []
    if not isinstance(items, list | remembering.EncodedList):
        raise StepFailed("for_each must give a list.", code="invalid")
    if len(items) > MAX_ITEMS:
        raise StepFailed(f"for_each gave {len(items):,} items, and takes at most {MAX_ITEMS:,}.", code="too_many_items")
    return _Turns(context, step.item_name, items)


@contextmanager
def named(step: Step, contexts: Sequence[Context], index: int) -> Iterator[None]:
    """A failure within says which item it is about."""
    try:
        yield
    except (StepFailed, TemplateError, ValidationError, OutboundError) as error:
        if step.for_each is None or (isinstance(error, OutboundError) and error.transient):
            raise
        failure = error if isinstance(error, StepFailed) else failure_from(error)
        failure.within(name(contexts, index))
        if failure is error:
            raise
        raise failure from error


def name(contexts: Sequence[Context], index: int) -> str:
    """Such as "Item 2 of 3 (id 1042)"."""
    item_name = contexts.name if isinstance(contexts, _Turns) else "item"
    own = label(contexts[index][item_name]) if index < len(contexts) else ""
    return _place(index, len(contexts), own)


def checkpoint_name(loop: Checkpoint, index: int) -> str:
    """The name of an item's checkpoint, which is stored data."""
    return f"{loop.name}/item-{index + 1}"


def error_message(contexts: Sequence[Context], index: int, failure: StepFailed) -> str:
    """The `message` in the `error` of an item that the run went on after."""
    return f"{name(contexts, index)}: {failure.cause}"


def place(listed: Sequence[Any], index: int) -> str:
    """As `name`, for an item of any list."""
    return _place(index, len(listed), label(listed[index]))


def _place(index: int, count: int, own: str) -> str:
    return f"Item {index + 1} of {count}" + (f" ({own})" if own else "")


def label(item: Any) -> str:
    """A few words by which a person knows an item, such as "id 1042"."""
    if isinstance(item, dict):
        plain = [field for field, value in item.items() if isinstance(value, str | int | float) and value != ""]
        field = next((field for field in (*_NAMING_FIELDS, *plain) if field in plain), None)
        return "" if field is None else f"{field[:40]} {label(item[field])}"
    text = "" if isinstance(item, list) else " ".join(values.text(item).split())
    return text if len(text) <= 60 else f"{text[:59]}…"
