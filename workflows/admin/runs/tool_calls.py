"""What each of a run's tool calls was, and whether it failed."""

from typing import NamedTuple

from synapse.database import paging
from workflows.models import Checkpoint, Run
from workflows.runs import marks


class Call(NamedTuple):
    tool: str
    connection: str
    error: str  # Also of a call that is done because the model was told its error, and went on.


def of(run: Run, entries: list[Checkpoint]) -> dict[str, Call]:
    """A run's tool calls, by checkpoint name. The entries may come without their input and output."""
    calls = {
        entry.name: Call(entry.details["tool"], entry.details.get("connection", ""), _error_of(entry))
        for entry in entries
        if "tool" in entry.details
    }
    unnamed = [entry.pk for entry in entries if entry.kind == "tool" and entry.name not in calls]
    for entry in paging.each(run.checkpoints.filter(pk__in=unnamed, input__isnull=False), at_once=20):
        calls[entry.name] = _from_content(run, entry)
    return calls


def count_told_to_the_model(run: Run) -> int:
    """How many calls failed, and had their error given to the model."""
    done, is_named = run.checkpoints.filter(kind="tool", error=""), marks.holding('"tool":')
    named = done.filter(is_named, marks.holding('"error":"'), ~marks.holding('"error":""')).count()
    older = done.filter(~is_named, marks.holding('{"error":', column="output"), input__isnull=False)
    return named + sum(bool(_from_content(run, entry).error) for entry in paging.each(older, at_once=20))


def _error_of(entry: Checkpoint) -> str:
    return entry.error if entry.status == Checkpoint.Status.FAILED else entry.details.get("error", "")


def _from_content(run: Run, entry: Checkpoint) -> Call:
    """For a call that was stored without those details."""
    tool, result = entry.input["tool"], entry.output
    told = str(result["error"]) if isinstance(result, dict) and set(result) == {"error"} and result["error"] else ""
    return Call(tool, run.version.tools.get(tool, {}).get("connection") or "", _error_of(entry) or told)
