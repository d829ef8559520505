"""Runs a step of any kind, with what every step may have: `if`, `for_each`, `key` and `approval`."""

from functools import partial
from typing import Any, cast

from workflows import templating
from workflows.definition import Step
from workflows.engine.execution import Context, Execution
from workflows.engine.interruptions import StepFailed
from workflows.models import Checkpoint
from workflows.steps import items, unmarked, writing
from workflows.steps.base import ReadStep, WriteStep, rendered
from workflows.writes import approvals


def run(execution: Execution, step: Step, context: Context, *, prefix: str = "") -> Any:
    """Run a step and return its output. One that has already finished answers from its checkpoint."""
    output = execution.checkpoint(prefix + step.id, step.kind, partial(_work, execution, step, context))
    if execution.has_unmarked_checkpoints:
        return unmarked.settled(execution, step, output, partial(items.contexts, step, context))
    return output


def _work(execution: Execution, step: Step, context: Context, checkpoint: Checkpoint) -> Any:
    if step.condition is not None and not templating.holds(step.condition, context):
        checkpoint.status = Checkpoint.Status.SKIPPED
        return dict.fromkeys(step.output_fields)
    contexts = items.contexts(step, context)
    if step.writes:
        outputs = writing.run(execution, step, checkpoint, contexts, cast(WriteStep, step.handler))
        return outputs[0] if step.for_each is None else {"items": outputs, "count": len(outputs)}
    if step.approval and not _calls_tools_that_write(execution, step):
        _ask_first(execution, step, checkpoint, contexts)
    if step.for_each is None:
        return _read(execution, step, context, checkpoint)
    outputs = []
    for index, each in enumerate(contexts):
        with items.named(step, contexts, index):
            work = partial(_read, execution, step, each)
            outputs.append(execution.checkpoint(f"{checkpoint.name}/item-{index + 1}", step.kind, work))
    return {"items": outputs, "count": len(outputs)}


def _read(execution: Execution, step: Step, context: Context, checkpoint: Checkpoint) -> Any:
    """Run a step that only reads, or one item of it. Fails if the kind gives less than it declares."""
    kind = cast(ReadStep, step.handler)
    output = kind.run(execution, step, checkpoint, context)
    given = output if isinstance(output, dict) else {}
    lacking = [field for field in kind.output_fields(step) if field not in given]
    if lacking and "not_text" not in given:  # A binary reply says that in place of its text.
        message = f"The code for “{step.kind}” steps gave no “{lacking[0]}”. The fault is not in this workflow."
        raise StepFailed(message, code="internal_error")
    return output


def _calls_tools_that_write(execution: Execution, step: Step) -> bool:
    """Whether one of its tools writes. The step's `approval` is then asked for each such call, not before the step."""
    return any(not execution.version.tools.get(key, {}).get("read_only", True) for key in step.tools)


def _ask_first(execution: Execution, step: Step, checkpoint: Checkpoint, contexts: list[Context]) -> None:
    """Wait for the approval that the author demands of a step that only reads."""
    if execution.run.rehearsal or not contexts or checkpoint.details.get("approved"):
        return
    content = []
    for index, each in enumerate(contexts):
        with items.named(step, contexts, index):
            content.append({"to": "", "content": {step.kind: rendered(step, each)}})
    approvals.require(execution, checkpoint, content, terms=step.approval, connection=None)
    checkpoint.details["approved"] = True
