"""A write's delivery key: a hash of which work it is, never of its content. Keys are stored, so the recipe is fixed."""

from itertools import pairwise
from typing import Any

from workflows import templating
from workflows.definition import Step
from workflows.engine import turns
from workflows.engine.execution import Context, Execution
from workflows.engine.interruptions import StepFailed
from workflows.models import Checkpoint
from workflows.seen import loops, offering
from workflows.templating import syntax
from workflows.writes.approvals import hash_of


def key_for(
    execution: Execution, step: Step, checkpoint: Checkpoint, to: str, context: Context, *, item: int = 0
) -> str:
    """The key of a write to one recipient. `item` is its item's place in the `for_each` of a step that writes."""
    run, position, workflow_id = execution.run, [checkpoint.name, item], execution.run.workflow_id
    work: list[Any]
    if step.key is not None:
        work = ["key", templating.render(step.key, context)]
        if work[1] in (None, ""):
            raise StepFailed("The step's key is empty.", code="invalid")
        # The same work, whether its workflow runs by itself or as anyone's tool.
        position, workflow_id = _keyed_position(execution, step, checkpoint, item), execution.version.workflow_id
    elif key := _of_offered_item(execution, step, checkpoint, to, context, item):
        return key
    elif run.schedule_id and (run.local_date or run.intended_at):
        work = [str(run.schedule_id), str(run.local_date or run.intended_at)]
    else:
        work = [str(run.root_id), str(run.local_date or "")]
    who = [run.tenant_id, run.acts_as_id, to.lower()]
    return hash_of([run.organization_id, workflow_id, position, who, work])


def _of_offered_item(
    execution: Execution, step: Step, checkpoint: Checkpoint, to: str, context: Context, item: int
) -> str | None:
    """The default key in a loop over an `unseen` step's items, which is the same whenever the item is offered again.

    It starts with the id of the item's piece of work, so that `offering` can find what was written for that.
    """
    around = turns.enclosing()
    within = checkpoint.name.removeprefix(_innermost_prefix(execution)).split("/")
    if step.writes and step.for_each is not None:  # It plans all of its items at once, outside any turn.
        around += (turns.Turn(step, checkpoint.name, item, context[step.item_name]),)
    work = loops.work_of(execution, around)
    if not work.ids:
        return None
    # Of a workflow that is used as a tool, which call it is counts too.
    outer = [f"{turn.name}/" for turn in around if execution.prefix.startswith(f"{turn.name}/")]
    call = execution.prefix.removeprefix(max(outer, key=len)) if outer else ""
    own = [part for part in within[within.index(step.id) :] if not part.startswith("item-")]
    whole = hash_of(["unseen", work.ids, work.positions, call, own, to.lower()])
    return work.ids[0][: offering.WORK_DIGITS] + whole[offering.WORK_DIGITS :]


def _innermost_prefix(execution: Execution) -> str:
    """The name of the group's turn, or the workflow tool's call, that the work in hand is directly within."""
    return max([execution.prefix, *(f"{turn.name}/" for turn in turns.enclosing() if turn.loop.is_group)], key=len)


def _keyed_position(execution: Execution, step: Step, checkpoint: Checkpoint, item: int) -> list[Any]:
    """Which of a keyed step's writes this is. The groups and turns around the step are no part of that."""
    parts = checkpoint.name.removeprefix(_innermost_prefix(execution)).split("/")
    own = parts[parts.index(step.id) :]
    if _names_its_item(step):  # Which may stand elsewhere in the next run's list.
        return [*(part for part in own if not part.startswith("item-")), 0]
    return ["/".join(own), item]


def _names_its_item(step: Step) -> bool:
    """Whether the key reads the item of the step's own `for_each`, as `item` or by the name that `as` gives."""
    if step.item_name == "item":
        return any(name.partition(".")[0] == "item" for name in templating.references(step.key))
    tokens = (pair for tag in syntax.tags(str(step.key)) for pair in pairwise(("", *tag.tokens)))
    return any(token == step.item_name and before not in (".", "|") for before, token in tokens)
