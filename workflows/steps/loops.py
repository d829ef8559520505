"""Take a loop through its turns, in order or several at once, and put their outputs together."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from workflows.definition import Step
from workflows.engine import turns
from workflows.engine.execution import ITEM, MOST_CHECKPOINTS, PARTS_DONE, TOTAL, Context, Execution
from workflows.engine.interruptions import StepFailed
from workflows.engine.turns import Turn
from workflows.models import Checkpoint
from workflows.steps import items

PROGRESS_SECONDS = 2

Work = Callable[[Context, Checkpoint], Any]
Recover = Callable[[Context, Checkpoint, StepFailed], Any]  # Gives a failed turn's output, or None to let it fail.


@dataclass
class Loop:
    """A step with `for_each`, in one worker's turn at its run."""

    execution: Execution
    step: Step
    checkpoint: Checkpoint
    contexts: Sequence[Context]
    work: Work
    recover: Recover
    halted: threading.Event | None = None
    _shown_at: float = field(default_factory=time.monotonic)

    def begin(self) -> None:
        self.checkpoint.details[TOTAL] = len(self.contexts)
        if not self.step.is_group:
            return
        if (needed := len(self.contexts) * (1 + len(self.step.steps))) > MOST_CHECKPOINTS:
            message = (
                f"{len(self.contexts):,} items with {len(self.step.steps)} steps each would need {needed:,} "
                f"checkpoints, and a run has {MOST_CHECKPOINTS:,}. Give it fewer items, or join steps."
            )
            raise StepFailed(message, code="too_many_checkpoints")
        if not self.checkpoint.status:
            self.execution.save_progress(self.checkpoint)

    @property
    def done(self) -> int:
        """How many of the first turns have all finished."""
        return self.checkpoint.details.get(PARTS_DONE, 0)

    def name(self, index: int) -> str:
        return items.checkpoint_name(self.checkpoint, index)

    def take_turn(self, index: int, around: Callable[[Work], Work] = lambda work: work) -> None:
        """Play one turn, unless it has finished. Raises what its work does, naming the item."""
        context = self.contexts[index]
        describe = partial(items.name, self.contexts, index)
        turn = Turn(self.step, self.name(index), index, context[self.step.item_name], self.halted, describe)

        def work(checkpoint: Checkpoint) -> Any:
            checkpoint.details[ITEM] = items.label(turn.item)
            return around(self.work)(context, checkpoint)

        with items.named(self.step, self.contexts, index), turns.within(turn):
            self.execution.finished(
                turn.name,
                self.step.kind,
                work,
                recover=partial(self._recover, index),
            )

    def _recover(self, index: int, checkpoint: Checkpoint, failure: StepFailed) -> Any:
        if output := self.recover(self.contexts[index], checkpoint, failure):
            output["error"]["message"] = items.error_message(self.contexts, index, failure)
        return output

    def note_done(self, count: int) -> None:
        """The first so many turns have finished. Now and then that is saved, for the run's page and for a crash."""
        self.checkpoint.details[PARTS_DONE] = count
        if time.monotonic() - self._shown_at > PROGRESS_SECONDS:
            self.execution.save_progress(self.checkpoint)
            self._shown_at = time.monotonic()

    def outputs(self) -> list[Any]:
        """The outputs of earlier workers' turns are loaded only now."""
        names = map(self.name, range(len(self.contexts)))
        return [self.execution.checkpoints[name].output for name in names]


def in_order(loop: Loop) -> None:
    for index in range(loop.done, len(loop.contexts)):
        loop.take_turn(index)
        loop.note_done(index + 1)


def of_turns(step: Step, outputs: list[Any]) -> dict[str, Any]:
    """A loop's output, from those of its turns."""
    output = {"items": outputs, "count": len(outputs)}
    return output | {"failed": sum(bool(each["error"]) for each in outputs)} if step.turns_have_errors else output
