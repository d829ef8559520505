"""Ask once more for an answer that missed `output_schema`.

Both requests are the work of one checkpoint, which is saved between them, so a resumed run makes only the second.
"""

from dataclasses import replace
from typing import Any

from workflows.engine import turns
from workflows.engine.execution import Execution
from workflows.llm.messages import Prompt, Reply, Request
from workflows.models import Checkpoint

REFUSED = "refused_answer"  # In a checkpoint's details: the text of the last answer that could not be used.
_FIRST = "first_answer"  # Beside it: why the first answer did not fit, and the tokens that it took.

_TOKENS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")
_AGAIN = (
    "That answer does not fit the JSON Schema: {faults}.\n"
    "Give the whole answer again, corrected, as JSON alone. Do not call a tool."
)


def is_due(checkpoint: Checkpoint) -> bool:
    """Whether an earlier turn of the run got the first answer. A person's retry of a failed step begins anew."""
    if checkpoint.status != Checkpoint.Status.WAITING:
        checkpoint.details.pop(_FIRST, None)
    return _FIRST in checkpoint.details


def note_first_answer(execution: Execution, checkpoint: Checkpoint, faults: str) -> None:
    """Store what has been paid for, and stop here if the run must."""
    tokens = {name: checkpoint.details[name] for name in _TOKENS if name in checkpoint.details}
    checkpoint.details[_FIRST] = {"faults": faults, **tokens}
    execution.save_progress(checkpoint)
    turns.stop_if_halted()
    execution.claim.stop_if_asked()
    execution.check_wall_clock()


def faults_of(checkpoint: Checkpoint) -> str:
    return checkpoint.details[_FIRST]["faults"]


def request_after(request: Request, checkpoint: Checkpoint) -> Request:
    """The conversation so far, the answer that did not fit, and its faults."""
    answer = Reply(checkpoint.details[REFUSED], [], "stop", original=None)
    return replace(request, messages=[*request.messages, answer, Prompt(_AGAIN.format(faults=faults_of(checkpoint)))])


def count_both(checkpoint: Checkpoint) -> None:
    """Make the trace's tokens those of both answers, as its cost is."""
    first: dict[str, Any] = checkpoint.details[_FIRST]
    checkpoint.details |= {name: checkpoint.details.get(name, 0) + first[name] for name in _TOKENS if name in first}
