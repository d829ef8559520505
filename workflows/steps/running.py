"""Runs a step of any kind, with what every step may have: `if`, `for_each`, `key` and `approval`."""

from collections.abc import Sequence
from functools import partial
from typing import Any, cast

from synapse.formats import exact
from workflows.definition import Step
from workflows.engine.execution import PARTS_DONE, Context, Execution
from workflows.engine.interruptions import StepFailed
from workflows.models import Checkpoint
from workflows.steps import items, unmarked, writing
from workflows.steps.base import ReadStep, WriteStep, rendered
from workflows.templating import Constant
from workflows.writes import approvals


def run(execution: Execution, step: Step, context: Context, *, prefix: str = "") -> Constant:
    """Run a step and return its output. One that has already finished answers from its checkpoint."""
    checkpoint = execution.finished(prefix + step.id, step.kind, partial(_work, execution, step, context))
    output = execution.constant(checkpoint)
    if execution.checkpoints.has_unmarked and step.kind in unmarked.KINDS:
        settled = unmarked.settled(execution, step, output.value, partial(items.contexts, execution, step, context))
        return Constant.of(f"{output.key} {execution.run.attempt}", settled)  # Another turn may find out more.
    return output


def _work(execution: Execution, step: Step, context: Context, checkpoint: Checkpoint) -> Any:
    resumed = step.writes and writing.send_prepared(execution, step, checkpoint, cast(WriteStep, step.handler))
    if step.condition is not None and not exact.is_true(items.evaluated(execution, step.condition, context)):
        checkpoint.status = Checkpoint.Status.SKIPPED
        return dict.fromkeys(step.output_fields)
    contexts = items.contexts(execution, step, context)
    if step.writes:
        outputs = writing.run(execution, step, checkpoint, contexts, cast(WriteStep, step.handler), resumed=resumed)
        return outputs[0] if step.for_each is None else {"items": outputs, "count": len(outputs)}
    if step.approval and not _calls_tools_that_write(execution, step):
        _ask_first(execution, step, checkpoint, contexts)
    if step.for_each is None:
        return _read(execution, step, context, checkpoint)
    return _read_each(execution, step, checkpoint, contexts)


def _read_each(execution: Execution, step: Step, checkpoint: Checkpoint, contexts: Sequence[Context]) -> Any:
    """Run a loop from where it had come to. The outputs of earlier turns are loaded only once it has ended."""

    def name(index: int) -> str:
        return f"{checkpoint.name}/item-{index + 1}"

    for index in range(checkpoint.details.get(PARTS_DONE, 0), len(contexts)):
        with items.named(step, contexts, index):
            execution.finished(name(index), step.kind, partial(_read, execution, step, contexts[index]))
        checkpoint.details[PARTS_DONE] = index + 1
    outputs = [execution.checkpoints[name(index)].output for index in range(len(contexts))]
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


def _ask_first(execution: Execution, step: Step, checkpoint: Checkpoint, contexts: Sequence[Context]) -> None:
    """Wait for the approval that the author demands of a step that only reads."""
    if execution.run.rehearsal or not contexts or checkpoint.details.get("approved"):
        return
    content = []
    for index, each in enumerate(contexts):
        with items.named(step, contexts, index):
            content.append({"to": "", "content": {step.kind: rendered(step, each)}})
    approvals.require(execution, checkpoint, content, terms=step.approval, connection=None)
    checkpoint.details["approved"] = True
