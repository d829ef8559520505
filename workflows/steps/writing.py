"""Runs a step that writes: plan the writes of all its items, make them, and give each item its output."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from workflows.connections.grants import lapses
from workflows.content import packing
from workflows.definition import Step
from workflows.engine.execution import Context, Execution
from workflows.engine.interruptions import StepFailed
from workflows.messages import editing
from workflows.models import Checkpoint, Connection, Delivery
from workflows.models.packed import Reader
from workflows.steps import failed_items, items, planning
from workflows.steps.base import WriteStep
from workflows.writes import calls, leftovers, provenance, resuming, writes


def send_prepared(execution: Execution, step: Step, checkpoint: Checkpoint, kind: WriteStep) -> bool:
    """Send the next deliveries of a step that had to wait, without reading its items or its plan.

    Raises Suspend while any is left to try. Otherwise, pass what it returns to `run` as `resumed`.
    """
    if not resuming.is_noted(checkpoint):
        return False
    try:
        connection = calls.connection_for(execution, step.body["connection"])
    except StepFailed:
        if not writes.handles_items(step):
            raise
        return False  # `run` meets the same failure, with the items at hand.
    return writes.send_prepared(execution, step, checkpoint, connection, send=kind.send, sends_key=kind.sends_key)


def run(
    execution: Execution,
    step: Step,
    checkpoint: Checkpoint,
    contexts: Sequence[Context],
    kind: WriteStep,
    *,
    resumed: bool = False,
) -> list[Any]:
    """Plan the writes of all items first, so that one approval covers them. Returns each item's output."""
    try:
        connection = calls.connection_for(execution, step.body["connection"])
    except StepFailed as failure:
        if not writes.handles_items(step):
            raise
        if not leftovers.close(execution, checkpoint.name, why=failure.message, code=failure.code):
            raise
        output_of = partial(_output, execution, step, kind, None)
        return failed_items.all_but_those_sent(execution, step, checkpoint, contexts, failure, output_of)
    checkpoint.input = _plan(execution, step, checkpoint, contexts, kind, connection)
    reader = Reader(execution.run.organization_id)
    has_failed = partial(failed_items.has_failed, execution, step, checkpoint)
    plan = [each for each in reader.top(checkpoint.input) if not has_failed(each["item"])]
    planned = [writes.Write(each["key"], reader.top(each["to"]), each["content"]) for each in plan]
    waived = not (
        connection.writes_need_approval or _model_names_a_stranger(execution, step, kind, connection, planned)
    )
    try:
        made = writes.make(
            execution,
            step,
            checkpoint,
            connection,
            planned,
            waived=waived,
            send=kind.send,
            sends_key=kind.sends_key,
            resumed=resumed,
        )
    except StepFailed as failure:
        if step.for_each is None or failure.code not in ("delivery_failed", *lapses.CODES):
            raise
        message = _with_failed_items(failure.message, plan, contexts)
        raise StepFailed(message, code=failure.code, status=failure.status) from failure
    by_item: list[list[writes.Made]] = [[] for _ in contexts]
    for each, result in zip(plan, made, strict=True):
        by_item[each["item"]].append(result)
    outputs = []
    for index, results in enumerate(by_item):
        if cause := next((each.failure for each in results if each.failure), None):
            failed_items.record(execution, step, checkpoint, contexts, index, cause)
        output = None
        if not has_failed(index):
            with failed_items.handled(execution, step, checkpoint, contexts, index), items.named(step, contexts, index):
                output = _output(execution, step, kind, connection, results)
        outputs.append(failed_items.output(execution, checkpoint, index) if has_failed(index) else output)
    return outputs


def _plan(
    execution: Execution,
    step: Step,
    checkpoint: Checkpoint,
    contexts: Sequence[Context],
    kind: WriteStep,
    connection: Connection,
) -> Any:
    """The step's packed plan. A run that is resuming keeps the very bytes that it showed, unless they were edited."""
    plan = checkpoint.input
    if plan is None:
        plan = planning.plan(execution, step, checkpoint, contexts, kind, connection)
    elif isinstance(plan, list):  # A small plan, or a large one from before the content store.
        with packing.packer(execution.run) as packer:
            plan = packer.pack([{**each, "content": packer.pack(each["content"])} for each in plan])
    if step.approval and step.approval.editable:
        return editing.with_edits(execution.run, checkpoint, plan, is_new=checkpoint.input is None)
    return plan


def _output(
    execution: Execution, step: Step, kind: WriteStep, connection: Connection | None, made: list[writes.Made]
) -> Any:
    """One item's output, or that of a step without items."""
    left_out = [each.to for each in made if each.left_out]
    output = kind.output(made)
    if connection and (on_request := kind.output_on_request(execution, step, connection, made)):
        output = output | on_request
    if any(each.is_removed for each in made) and not kind.sends_messages:  # A message's output holds no reply.
        output = output | {"reply_removed": True}
    return output | {"left_out": left_out} if left_out or "left_out" in step.named else output


def _model_names_a_stranger(
    execution: Execution, step: Step, kind: WriteStep, connection: Connection, planned: list[writes.Write]
) -> bool:
    """Whether a model had a say in who gets these writes, and one of them is not on the connection's allow-list."""
    deciding = set(kind.recipient_fields(step, connection))
    if not provenance.model_shapes_fields(execution, step, deciding):
        return False
    if provenance.model_shapes_fields(execution, step, deciding - set(kind.fields_in_recipients)):
        return True  # Such a field may name anyone, in a way that the allow-list would never see.
    reader = Reader(execution.run.organization_id)
    whole = (write._replace(content=reader.whole(write.content)) for write in planned)
    return not all(provenance.is_allowed(connection, to) for write in whole for to in kind.recipients(write))


def _with_failed_items(message: str, plan: list[dict[str, Any]], contexts: Sequence[Context]) -> str:
    """Say how many writes failed, why the first did, and which items the others belong to."""
    index_of = {each["key"]: each["item"] for each in plan}
    failed = Delivery.objects.filter(key__in=index_of, status=Delivery.Status.FAILED, left_out=False)
    rows = failed.values_list("key", "error")
    errors = {index_of[key]: error for key, error in rows}
    if not errors:
        return message
    first, *others = sorted(errors)
    count = f"{len(rows)} of {len(index_of)} deliveries failed. " if len(index_of) > 1 else ""
    also = ", ".join(items.name(contexts, index) for index in others[:5]) + (" and more" if others[5:] else "")
    return f"{count}{items.name(contexts, first)}: {errors[first]}" + (f" Also failed: {also}." if others else "")
