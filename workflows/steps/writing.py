"""Runs a step that writes: plan the writes of all its items, make them, and give each item its output."""

from collections.abc import Iterable, Sequence
from typing import Any

from workflows.definition import Step
from workflows.engine.execution import Context, Execution
from workflows.engine.interruptions import StepFailed
from workflows.models import Checkpoint, Connection, Delivery
from workflows.steps import items
from workflows.steps.base import WriteStep
from workflows.writes import calls, provenance, writes


def run(
    execution: Execution, step: Step, checkpoint: Checkpoint, contexts: Sequence[Context], kind: WriteStep
) -> list[Any]:
    """Plan the writes of all items first, so that one approval covers them. Returns each item's output."""
    connection = calls.connection_for(execution, step.body["connection"])
    if checkpoint.input is None:  # Otherwise the run is resuming, and sends the very bytes that it showed.
        plan = []
        for index, each in enumerate(contexts):
            with items.named(step, contexts, index):
                for to, content in _one_for_each_recipient(kind.plan(step, connection, each)):
                    key = writes.key_for(execution, step, checkpoint, to, each, item=index)
                    plan.append({"item": index, "key": key, "to": to, "content": content})
        checkpoint.input = plan
    planned = [writes.Write(each["key"], each["to"], each["content"]) for each in checkpoint.input]
    waived = not (
        connection.writes_need_approval or _model_names_a_stranger(execution, step, kind, connection, planned)
    )
    try:
        made = writes.make(
            execution, step, checkpoint, connection, planned, waived=waived, send=kind.send, sends_key=kind.sends_key
        )
    except StepFailed as failure:
        if step.for_each is None or failure.code != "delivery_failed":
            raise
        raise StepFailed(_with_failed_items(failure.message, checkpoint, contexts), code=failure.code) from failure
    by_item: list[list[writes.Made]] = [[] for _ in contexts]
    for each, result in zip(checkpoint.input, made, strict=True):
        by_item[each["item"]].append(result)
    return [kind.output(results) for results in by_item]


def _one_for_each_recipient(plan: Iterable[tuple[str, dict[str, Any]]]) -> list[tuple[str, dict[str, Any]]]:
    """One item's writes. Two different ones to one recipient are refused: they share a key, so only one would go."""
    found: dict[str, tuple[str, dict[str, Any]]] = {}
    for to, content in (planned := list(plan)):
        if found.setdefault(to.lower(), (to, content)) != (to, content):
            message = (
                f"It planned two different writes to “{to[:100]}”, and can make one for each recipient, in any letter "
                "case. Nothing was sent. Use for_each to make several."
            )
            raise StepFailed(message, code="invalid")
    return planned


def _model_names_a_stranger(
    execution: Execution, step: Step, kind: WriteStep, connection: Connection, planned: list[writes.Write]
) -> bool:
    """Whether a model had a say in who gets these writes, and one of them is not on the connection's allow-list."""
    deciding = set(kind.recipient_fields(step, connection))
    if not provenance.model_shapes_fields(execution, step, deciding):
        return False
    if provenance.model_shapes_fields(execution, step, deciding - set(kind.fields_in_recipients)):
        return True  # Such a field may name anyone, in a way that the allow-list would never see.
    return not all(provenance.is_allowed(connection, to) for write in planned for to in kind.recipients(write))


def _with_failed_items(message: str, checkpoint: Checkpoint, contexts: Sequence[Context]) -> str:
    """Say how many writes failed, why the first did, and which items the others belong to."""
    index_of = {each["key"]: each["item"] for each in checkpoint.input or ()}
    rows = Delivery.objects.filter(key__in=index_of, status=Delivery.Status.FAILED).values_list("key", "error")
    errors = {index_of[key]: error for key, error in rows}
    if not errors:
        return message
    first, *others = sorted(errors)
    count = f"{len(rows)} of {len(index_of)} deliveries failed. " if len(index_of) > 1 else ""
    also = ", ".join(items.name(contexts, index) for index in others[:5]) + (" and more" if others[5:] else "")
    return f"{count}{items.name(contexts, first)}: {errors[first]}" + (f" Also failed: {also}." if others else "")
