"""Spares a run that is resumed many times from evaluating a step's `if` and `for_each` each time.

An answer is remembered under its expression and all that the expression reads, so it is the one that evaluating would
give. A worker that does not have it evaluates it again.
"""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

from synapse.formats import exact
from workflows.templating import limits, pool, rendering, syntax
from workflows.templating.recent import Recent

_OVERHEAD_BYTES = 100  # Of each string that is held.


class EncodedList(Sequence[Any]):
    """A list whose items are decoded one at a time, as they are read."""

    def __init__(self, items: list[Any]) -> None:
        self.encoded = [exact.dumps(item) for item in items]

    def __len__(self) -> int:
        return len(self.encoded)

    def __getitem__(self, index: Any) -> Any:
        return exact.loads(self.encoded[index])


_answers: Recent[EncodedList | str] = Recent(limits.REMEMBERED_BYTES)


def evaluate(expression: str, context: Mapping[str, Any], *, owner: str) -> Any:
    """As `rendering.evaluate`, but a list comes as an `EncodedList`. Owners, such as runs, share no answers."""
    read, constants = rendering.part_named(context, syntax.expression_references(expression))
    question = [owner, expression, read, [(path, constant.key) for path, constant in constants.items()]]
    key = hashlib.sha256(pool.encode(question)).hexdigest()
    if (answer := _answers.get(key)) is None:
        value = rendering.evaluate(expression, context)
        answer = EncodedList(value) if isinstance(value, list) else exact.dumps(value)
        texts = [key, answer] if isinstance(answer, str) else [key, *answer.encoded]
        _answers.put(key, answer, sum(len(text) + _OVERHEAD_BYTES for text in texts))
        _answers.trim()
    return exact.loads(answer) if isinstance(answer, str) else answer
