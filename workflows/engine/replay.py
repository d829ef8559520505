"""A run's checkpoints as one worker's turn knows them. A resumed run loads only those that it asks for."""

import re
import threading
from collections.abc import Collection, Iterable

from synapse.formats import exact
from workflows.engine.interruptions import StepFailed
from workflows.models import Checkpoint, Run

FINISHED = (Checkpoint.Status.DONE, Checkpoint.Status.SKIPPED)
HANDLED = "handled"  # In the `details` of a failed checkpoint that the run went on after.
REJECTED = "rejected"  # In those of a turn that a person rejected, and of the steps that asked.
FAILED_AS = "failed_as"  # In those of the work whose failure ends the run, until a person retries.

SMALL_OUTPUT_BYTES = 8192  # A larger output is loaded only when it is read.
READ_AHEAD = 50  # Asking for "item-7" also asks for the items that follow it.

# Of the checkpoints that were stored before exact numbers were marked. No new kind belongs here.
MAY_HOLD_NUMERICS = ("sql", "set", "tool", "previous")
_IN_DOUBT = "numbers_in_doubt"  # In `details`: the output was put together from such checkpoints.
_NUMBERED = re.compile(r"(.+/\w+-)(\d+)")


def is_finished(checkpoint: Checkpoint) -> bool:
    """Whether a replay passes over it. A failure that was handled is final, and any other is tried again by a retry."""
    return checkpoint.status in FINISHED or bool(checkpoint.details.get(HANDLED))


def note_failure(checkpoint: Checkpoint, failure: StepFailed) -> None:
    """Keep what `fail_as_before` needs. Loops and groups around the work that failed replay their way back to it."""
    if failure.message == failure.cause:
        checkpoint.details[FAILED_AS] = {"code": failure.code, "outcome": failure.outcome, "status": failure.status}


def fail_as_before(checkpoint: Checkpoint) -> None:
    """Raise the failure of work whose worker died before it could end the run.

    Doing the work again would be a retry that nobody asked for, with more attempts, another wait or a second batch.
    """
    if noted := checkpoint.details.get(FAILED_AS):
        outcome = Run.Outcome(noted["outcome"])
        raise StepFailed(checkpoint.error, code=noted["code"], outcome=outcome, status=noted["status"])


class Replay:
    """Finds checkpoints by name, so that the cost of a turn does not depend on how many the run has."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._known: dict[str, Checkpoint | None] = {}  # None: it is not stored.
        self._count: int | None = None
        self._counting = threading.Lock()
        self.has_unmarked = False  # Whether one that was loaded does not say which of its strings are exact numbers.

    def get(self, name: str) -> Checkpoint | None:
        """A checkpoint with its `details` and `failures`. A finished one's `input`, or large `output`, is deferred."""
        if name not in self._known:
            self.load(_with_those_that_follow(name) if self._run.attempt > 1 else ())
        return self._known.get(name)

    def __getitem__(self, name: str) -> Checkpoint:
        if (checkpoint := self.get(name)) is None:
            raise KeyError(name)
        return checkpoint

    def add(self, checkpoint: Checkpoint) -> None:
        self._known[checkpoint.name] = checkpoint

    def any_stored(self, *, besides: Collection[str] = ()) -> bool:
        """Whether an earlier turn left a checkpoint."""
        if self._run.attempt == 1:
            return False
        if any(each and each.pk and each.name not in besides for each in self._known.values()):
            return True
        return Checkpoint.objects.filter(run=self._run).exclude(name__in=besides).exists()

    def count_new(self) -> int:
        """Count one more checkpoint, and return how many the run then has."""
        with self._counting:
            if self._count is None:
                self._count = Checkpoint.objects.filter(run=self._run).count() if self._run.attempt > 1 else 0
            self._count += 1
            return self._count

    def any_handled(self, *, in_earlier_turns: bool) -> bool:
        """Whether the run has gone on after a failure. Earlier turns cost a query, so ask only if they may have."""
        if any(each and each.details.get(HANDLED) for each in self._known.values()):
            return True
        if not in_earlier_turns or self._run.attempt == 1:
            return False
        failed = Checkpoint.objects.filter(run=self._run, status=Checkpoint.Status.FAILED)
        return any(details.get(HANDLED) for details in failed.values_list("details", flat=True))

    def note_doubt(self, checkpoint: Checkpoint) -> None:
        """Mark an output that holds the numbers of unmarked checkpoints, since a later turn will not load those."""
        if self.has_unmarked and exact.holds_doubt(checkpoint.output):
            checkpoint.details[_IN_DOUBT] = True

    def load(self, names: Iterable[str]) -> None:
        """Look for all of these in one query."""
        if self._run.attempt == 1 or not (wanted := [name for name in names if name not in self._known]):
            return
        params = {"run": self._run.pk, "names": wanted, "small": SMALL_OUTPUT_BYTES}
        found = {row.name: self._prepared(row) for row in Checkpoint.objects.raw(_BY_NAME, params)}
        for name in wanted:
            self._known.setdefault(name, found.get(name))

    def _prepared(self, row: Checkpoint) -> Checkpoint:
        # Django loads a field that has been deleted when it is next read.
        if row.status in FINISHED:
            del row.input
        if row.is_large:  # type: ignore[attr-defined]
            del row.output
        if row.is_unmarked and row.kind in MAY_HOLD_NUMERICS:  # type: ignore[attr-defined]
            self.has_unmarked = True
            row.output = exact.in_doubt(row.output)
        elif _IN_DOUBT in row.details:
            self.has_unmarked = True
        return row


# LIMIT makes it one probe of the index for each name. Otherwise the planner may read all of the run's checkpoints.
_BY_NAME = """
SELECT id, run_id, name, kind, status, details, error, failures, started_at, finished_at,
    CASE WHEN status NOT IN ('done', 'skipped') THEN input END AS input,
    CASE WHEN octet_length(output) <= %(small)s THEN output END AS output,
    octet_length(output) > %(small)s AS is_large, left(output, 1) <> ' ' AS is_unmarked
FROM unnest(%(names)s::text[]) AS wanted (wanted_name), LATERAL (
    SELECT * FROM workflows_checkpoint WHERE run_id = %(run)s AND name = wanted_name LIMIT 1
) checkpoint
"""


def _with_those_that_follow(name: str) -> list[str]:
    if not (numbered := _NUMBERED.fullmatch(name)):
        return [name]
    return [name, *(f"{numbered[1]}{int(numbered[2]) + ahead}" for ahead in range(1, READ_AHEAD))]
