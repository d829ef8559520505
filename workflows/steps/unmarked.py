"""Finds the exact numbers in an output that was stored without marks, so that a run can calculate with them.

What cannot be found out stays a MaybeNumber, which templates take as text wherever text makes sense.
Only built-in kinds ever stored such outputs, so this module names them, and a new kind needs nothing here.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from django.core.exceptions import ValidationError

from synapse.errors import Conflict
from synapse.formats import exact
from synapse.outbound import OutboundError
from workflows import templating
from workflows.connections.postgres import queries as postgres
from workflows.definition import Step
from workflows.engine.execution import Context, Execution
from workflows.engine.interruptions import StepFailed
from workflows.models import Checkpoint, Run
from workflows.writes import calls

PATIENCE_SECONDS = 10
KINDS = ("sql", "set")  # The steps whose outputs can be settled.

_FAILURES = (OutboundError, StepFailed, ValidationError, Conflict, templating.TemplateError)


def settled(execution: Execution, step: Step, output: Any, contexts: Callable[[], Sequence[Context]]) -> Any:
    """The same output, in which each MaybeNumber has become an exact number or text."""
    if step.kind not in KINDS or not exact.holds_doubt(output):
        return output
    with suppress(*_FAILURES):
        stored = [output] if step.for_each is None else output["items"]
        if step.kind == "set":
            again = [templating.render(step.body, context) for context in contexts()]
        else:
            params = templating.render(step.body.get("params", {}), contexts()[0])
            numeric = _numeric_columns(execution, {**step.body, "params": params})
            again = [{**each, "rows": [_typed(row, numeric) for row in each["rows"]]} for each in stored]
        if again == stored:
            return again[0] if step.for_each is None else {**output, "items": again}
    return output


def traced(execution: Execution, earlier: Run, output: Any) -> Any:
    """The output of an earlier run, with each string given the type that it had where that run read it."""
    output = exact.in_doubt(output)
    if not exact.holds_doubt(output):
        return output
    kinds: dict[str, set[type]] = defaultdict(set)

    def note(text: str) -> str:
        if exact.is_spelled(text):
            kinds[text].add(type(text))
        return text

    for read in _read_by(execution, earlier):
        exact.with_strings(read, note)
    return exact.with_strings(output, lambda text: next(iter(kinds[text]))(text) if len(kinds[text]) == 1 else text)


def _read_by(execution: Execution, run: Run) -> Iterator[Any]:
    """What a run read over HTTP and from databases. A query whose columns cannot be described is left in doubt."""
    columns: dict[tuple[str, str], set[str] | None] = {}
    reads = Checkpoint.objects.filter(run=run, kind__in=("sql", "http"), output__isnull=False)
    for kind, asked, output in reads.values_list("kind", "input", "output"):
        if kind == "http":
            yield output
        elif asked and output and "rows" in output:
            if (key := (asked["connection"], asked["query"])) not in columns:
                columns[key] = None
                with suppress(*_FAILURES):
                    columns[key] = _numeric_columns(execution, asked)
            numeric = columns[key]
            yield exact.in_doubt(output) if numeric is None else [_typed(row, numeric) for row in output["rows"]]


def _numeric_columns(execution: Execution, asked: dict[str, Any]) -> set[str]:
    seconds = min(PATIENCE_SECONDS, calls.read_timeout(execution))
    with calls.through(execution, calls.connection_for(execution, asked["connection"])) as endpoint:
        return postgres.numeric_columns(endpoint, query=asked["query"], params=asked["params"], timeout_seconds=seconds)


def _typed(row: dict[str, Any], numeric: set[str]) -> dict[str, Any]:
    return {
        name: exact.with_strings(value, exact.ExactNumber if name in numeric else str) for name, value in row.items()
    }
