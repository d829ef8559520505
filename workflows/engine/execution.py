"""One worker's turn at a run. Each turn replays the workflow from its start; finished work answers from checkpoints."""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any, Self

from django.core.exceptions import ValidationError

from synapse import clock
from synapse.accounts.models import EndUser, Tenant
from synapse.database import pool
from synapse.errors import Conflict
from synapse.formats import durations, storable
from synapse.outbound import OutboundError
from workflows.definition import Definition
from workflows.engine import attempts, stand_ins, step_spans, turns
from workflows.engine.holding import Claim
from workflows.engine.interruptions import Rejected, StepFailed, Suspend
from workflows.engine.replay import HANDLED, REJECTED, Replay, fail_as_before, is_finished, note_failure
from workflows.models import Checkpoint, RunPayload, Version
from workflows.templating import Constant, Scope, TemplateError

Context = Scope  # What templates see.

# In the `details` of an unfinished loop, or read of many pages: its first so many items or pages have all finished.
PARTS_DONE = "parts_done"
TOTAL = "total"  # Beside it, how many items the loop has.
ITEM = "item"  # In those of a turn: a few words by which a person knows its item.

MOST_CHECKPOINTS = 50_000  # In a run of a document with groups.

Recover = Callable[[Checkpoint, StepFailed], Any]  # Gives the output to go on with, or None to let the failure stand.


@lru_cache(maxsize=256)
def published(version_id: int) -> tuple[Version, Definition]:
    """A version and its parsed document. None ever changes, not even a draft's, so each process keeps them."""
    version = Version.with_drafts.select_related("workflow").get(pk=version_id)
    return version, Definition.from_json(version.definition)


class Execution:
    """A claimed run as its steps see it: its version, its identity, its checkpoints and the time that it has left."""

    def __init__(self, claim: Claim) -> None:
        self.claim = claim
        self.run = claim.run
        self.played = self.run  # The run that templates and code are told of. In a backtest, it is the past one.
        self.stand_ins = stand_ins.NONE
        self.is_nested = False
        self.prefix = ""  # What the names of a nested workflow's checkpoints start with.
        self.version, self.definition = published(self.run.version_id)
        if self.run.stop_after:
            self.definition = self.definition.up_to(self.run.stop_after)
        source = self.definition.fan_out.source if self.definition.fan_out else None
        self.tenants_from = source.connection if source else None  # The key of the connection that lists them.
        self.last_step: Checkpoint | None = None  # Finished, and left to be saved with the run's end.
        self.checkpoints = Replay(self.run)
        self.checkpoints.load(step.id for step in self.definition.steps)

    def nested(self, version_id: int, prefix: str) -> Self:
        """The same run, checkpoints and ceilings, playing another workflow's steps."""
        inner = copy(self)
        inner.version, definition = published(version_id)
        inner.definition, inner.is_nested = replace(definition, limits=self.definition.limits), True
        inner.prefix = prefix
        return inner

    @property
    def end_user(self) -> EndUser | None:
        return self.run.acts_as

    @cached_property
    def tenant(self) -> Tenant | None:
        """The run's tenant. For a child of a fan-out with `from`, a copy with the child's own row laid over it."""
        if self.tenants_from and self.run.parent_id:
            row = RunPayload.objects.only("tenant_row").get(run=self.run.pk).tenant_row
            assert row
            return overlaid(self.run.tenant, row)
        return self.run.tenant or (self.end_user.tenant if self.end_user else None)

    @property
    def seconds_left(self) -> float:
        """Of the run's working time. Every call out takes at most this long."""
        return self.definition.limits.wall_clock.total_seconds() - self.claim.worked_seconds

    def checkpoint(self, name: str, kind: str, work: Callable[[Checkpoint], Any]) -> Any:
        """Do a piece of work once, however often the run is resumed, and return its JSON result.

        `work` may fill in the checkpoint's `input` and `details` for the trace, and make checkpoints of its own under
        `f"{checkpoint.name}/…"`. A transient OutboundError makes the run wait and try that piece again.
        """
        return self.finished(name, kind, work).output

    def constant(self, checkpoint: Checkpoint) -> Constant:
        """A finished checkpoint's output for templates. If it is still in the database, it stays there until read."""
        key = f"{self.run.pk} {checkpoint.name} {checkpoint.finished_at}"
        if "output" in checkpoint.get_deferred_fields():
            return Constant(key, lambda: checkpoint.output)
        return Constant.of(key, checkpoint.output)

    def finished(
        self, name: str, kind: str, work: Callable[[Checkpoint], Any], *, recover: Recover | None = None
    ) -> Checkpoint:
        """As `checkpoint`, but return the checkpoint, without loading its result."""
        checkpoint = self.checkpoints.get(name)
        if checkpoint and is_finished(checkpoint):
            return checkpoint
        turns.stop_if_halted()
        self.claim.stop_if_asked()
        checkpoint = checkpoint or self._new(name, kind)
        try:
            with step_spans.attempt_at(self.run, checkpoint):
                checkpoint.output = self._attempt(checkpoint, work)
        except Suspend:
            self._save(checkpoint, Checkpoint.Status.WAITING)
            raise
        except StepFailed as failure:
            checkpoint.error, checkpoint.output = failure.message, recover and recover(checkpoint, failure)
            if isinstance(failure, Rejected):
                checkpoint.details[REJECTED] = True
            elif checkpoint.output is None:
                note_failure(checkpoint, failure)
            if checkpoint.output is not None:
                checkpoint.details[HANDLED] = True
            self._save(checkpoint, Checkpoint.Status.FAILED)
            if checkpoint.output is None:
                raise
            return checkpoint
        checkpoint.error = ""
        self.checkpoints.note_doubt(checkpoint)
        self._save(checkpoint, Checkpoint.Status.SKIPPED if checkpoint.status == "skipped" else Checkpoint.Status.DONE)
        return checkpoint

    def record_handled(self, name: str, kind: str, failure: StepFailed, output: Any, *, item: str) -> None:
        """Store the handled failure of an item that has no work of its own, such as one of a step's many writes."""
        checkpoint = self.checkpoints.get(name) or self._new(name, kind)
        checkpoint.error, checkpoint.output, checkpoint.details[HANDLED] = failure.cause, output, True
        checkpoint.details[ITEM] = item
        self._save(checkpoint, Checkpoint.Status.FAILED)

    def save_progress(self, checkpoint: Checkpoint) -> None:
        """Store a checkpoint whose work is still going on. It shows as waiting."""
        checkpoint.error = ""
        self._save(checkpoint, Checkpoint.Status.WAITING)

    def _new(self, name: str, kind: str) -> Checkpoint:
        if self.definition.has_groups and self.checkpoints.count_new() > MOST_CHECKPOINTS:
            message = (
                f"The run has reached its limit of {MOST_CHECKPOINTS:,} steps, items and pages. Give it fewer items."
            )
            raise StepFailed(message, code="too_many_checkpoints")
        checkpoint = Checkpoint(run_id=self.run.pk, name=name, kind=kind, started_at=clock.now())
        self.checkpoints.add(checkpoint)
        return checkpoint

    def release_database(self) -> None:
        """Before waiting on the outside, give the connection back to the pool: a worker has far more threads."""
        pool.release()

    def _attempt(self, checkpoint: Checkpoint, work: Callable[[Checkpoint], Any]) -> Any:
        fail_as_before(checkpoint)
        self.check_wall_clock()
        try:
            with attempts.made_at(self, checkpoint):
                return work(checkpoint)
        except OutboundError as error:
            self.check_wall_clock()
            raise attempts.after_failure(self, checkpoint, error) from error
        except (TemplateError, ValidationError, Conflict) as error:
            raise failure_from(error).redacted(self.claim.secrets) from error
        except StepFailed as failure:
            failure.redacted(self.claim.secrets)
            raise

    def check_wall_clock(self) -> None:
        if self.seconds_left <= 0:
            limit = durations.spell(self.definition.limits.wall_clock)
            raise StepFailed(f"The run used up its wall_clock of {limit}.", code="wall_clock")

    def _save(self, checkpoint: Checkpoint, status: Checkpoint.Status) -> None:
        checkpoint.status = status
        if status != Checkpoint.Status.WAITING:
            checkpoint.details.pop(PARTS_DONE, None)
            checkpoint.details.pop(TOTAL, None)
        checkpoint.error = storable.text(checkpoint.error)
        checkpoint.finished_at = None if status == Checkpoint.Status.WAITING else clock.now()
        if self._can_wait_for_the_end(checkpoint):
            self.last_step = checkpoint
        else:
            self.claim.save(checkpoint)

    def _can_wait_for_the_end(self, checkpoint: Checkpoint) -> bool:
        """Whether this is the last step, and touched nothing outside: nobody could tell if a crash ran it twice."""
        last = self.definition.steps[-1]
        if self.is_nested or checkpoint.name != last.id:
            return False
        return checkpoint.status == "skipped" or (checkpoint.status == "done" and last.handler.is_pure)


def overlaid(stored: Tenant | None, row: dict[str, Any]) -> Tenant:
    """A rehearsal creates no tenant. Its stand-in has an id that nothing is stored under."""
    tenant = copy(stored) if stored else Tenant(pk=0)
    columns = {name.casefold(): value for name, value in row["attributes"].items()}
    attributes = {name: columns.get(name.casefold(), value) for name, value in tenant.attributes.items()}
    for name, value in (row | {"attributes": attributes | row["attributes"]}).items():
        setattr(tenant, name, value)
    return tenant


def failure_from(error: OutboundError | TemplateError | ValidationError | Conflict) -> StepFailed:
    if isinstance(error, TemplateError):
        return StepFailed(str(error), code="template_error")
    if isinstance(error, ValidationError):
        return StepFailed(" ".join(error.messages), code="invalid")
    return StepFailed(error.message, code=error.code, status=error.status if isinstance(error, OutboundError) else None)
