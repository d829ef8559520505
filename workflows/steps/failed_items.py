"""The failed items of a step that writes, with `for_each` and `on_error: continue`.

Its items share one checkpoint. One that fails gets its own, so that the failure is decided once and shows in the trace.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from workflows.definition import Step
from workflows.engine.execution import Context, Execution
from workflows.engine.interruptions import StepFailed
from workflows.models import Checkpoint, Delivery
from workflows.models.packed import Reader
from workflows.steps import handling, items
from workflows.writes import writes

_OF_THE_WHOLE_STEP = ("step_too_large", *handling.NEVER_HANDLED)


@contextmanager
def handled(
    execution: Execution, step: Step, checkpoint: Checkpoint, contexts: Sequence[Context], index: int
) -> Iterator[None]:
    """Around the planning of one item. If the step goes on after a failure within, that is recorded and not raised."""
    try:
        yield
    except StepFailed as failure:
        if not writes.handles_items(step) or failure.code in _OF_THE_WHOLE_STEP:
            raise
        record(execution, step, checkpoint, contexts, index, failure)


def record(
    execution: Execution,
    step: Step,
    checkpoint: Checkpoint,
    contexts: Sequence[Context],
    index: int,
    failure: StepFailed,
) -> None:
    error = handling.error_of(step, failure) | {"message": items.error_message(contexts, index, failure)}
    given = dict.fromkeys(step.handler.output_fields(step)) | {"error": error}
    label = items.label(contexts[index][step.item_name])
    execution.record_handled(items.checkpoint_name(checkpoint, index), step.kind, failure, given, item=label)


def all_but_those_sent(
    execution: Execution,
    step: Step,
    checkpoint: Checkpoint,
    contexts: Sequence[Context],
    failure: StepFailed,
    output_of: Callable[[list[writes.Made]], Any],
) -> list[Any]:
    """Each item's output, when the step can send no more. Those that still had a write to make get this failure."""
    keys: list[list[str]] = [[] for _ in contexts]
    if is_planned := checkpoint.input is not None:
        for each in Reader(execution.run.organization_id).top(checkpoint.input):
            keys[each["item"]].append(each["key"])
    elif execution.run.deliveries.filter(step=checkpoint.name, status=Delivery.Status.SENT).exists():
        raise failure  # A retry has dropped the plan, which alone says whose writes those were.
    made, outputs = writes.made_already([key for own in keys for key in own]), []
    for index, own in enumerate(keys):
        if not has_failed(execution, step, checkpoint, index):
            if is_planned and all(key in made for key in own):
                outputs.append(output_of([made[key] for key in own]))
                continue
            record(execution, step, checkpoint, contexts, index, failure)
        outputs.append(output(execution, checkpoint, index))
    return outputs


def has_failed(execution: Execution, step: Step, checkpoint: Checkpoint, index: int) -> bool:
    return (
        writes.handles_items(step) and execution.checkpoints.get(items.checkpoint_name(checkpoint, index)) is not None
    )


def output(execution: Execution, checkpoint: Checkpoint, index: int) -> Any:
    return execution.checkpoints[items.checkpoint_name(checkpoint, index)].output
