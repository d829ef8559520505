"""What a run's templates see."""

from datetime import UTC, datetime
from functools import partial
from typing import Any

from workflows import templating
from workflows.definition import inputs
from workflows.engine import checkpoints
from workflows.engine.execution import Context, Execution, published
from workflows.models import Run, RunPayload, Version
from workflows.runs import previous_runs
from workflows.steps import unmarked

PREVIOUS = "(previous)"  # The name of a checkpoint.

_NOT_KEPT = (
    "The output of the run before has been removed, as it was older than the organization keeps runs' content. "
    "Later runs will miss it too, until one completes. To go on without it, write previous.output | default(none). "
    "Keeping content for longer prevents this in future, but does not bring this output back."
)


def build(execution: Execution) -> Context:
    context = _of_the_run(execution) | identity_of(execution)
    if previous_runs.is_read_by(execution.version):
        # A checkpoint, so that a run which ends in the meantime does not change what a resumed one sees.
        previous = execution.finished(PREVIOUS, "previous", lambda checkpoint: _previous(execution))
        context["previous"] = execution.constant(previous)
    return templating.Scope(context)


def identity_of(execution: Execution) -> dict[str, Any]:
    """What templates see as `tenant` and `user`."""
    tenant, user = execution.tenant, execution.end_user
    return {
        "tenant": tenant and {name: getattr(tenant, name) for name in ("key", "name", "timezone", "attributes")},
        "user": user and {name: getattr(user, name) for name in ("key", "name", "attributes")},
    }


def without_identity(execution: Execution) -> Context:
    """For a fan-out's `from`, which is read before there is a tenant."""
    return templating.Scope(_of_the_run(execution))


def _of_the_run(execution: Execution) -> dict[str, Any]:
    return {"inputs": _constant_inputs(execution)} | besides_inputs(execution)


def besides_inputs(execution: Execution) -> dict[str, Any]:
    run = execution.played
    version = execution.version if run.version_id == execution.run.version_id else published(run.version_id)[0]
    return {
        "task": execution.claim.task,
        "window": window_of(run),
        "run": facts(run, version),
        "steps": templating.Scope(),
    }


def facts(run: Run, version: Version) -> dict[str, Any]:
    """What templates see as `run`."""
    return {
        "id": str(run.pk),
        "workflow": version.workflow.key,
        "version": version.number,
        "schedule": run.schedule_id and str(run.schedule_id),
        "intended_at": _instant(run.intended_at),
        "started_at": _instant(run.started_at),
        "local_date": run.local_date and run.local_date.isoformat(),
        "rehearsal": run.rehearsal,
    }


def _constant_inputs(execution: Execution) -> templating.Constant:
    """Checked at once, unless a step has begun: they have then passed, and are checked again only if they are read."""
    key, load = f"{execution.run.pk} (inputs)", partial(_inputs, execution, execution.claim.inputs)
    if any(execution.checkpoints.get(step.id) for step in execution.definition.steps):
        return templating.Constant(key, load)
    return templating.Constant.of(key, load())


def _inputs(execution: Execution, given: dict[str, Any]) -> dict[str, Any]:
    """A schedule that follows the latest version may meet inputs that have gained defaults since it was saved."""
    schema = execution.definition.inputs_schema
    return inputs.validate(schema, given) if schema else given


def _previous(execution: Execution) -> dict[str, Any]:
    last = previous_runs.like(execution.run).order_by("-pk").first()
    output = _output(execution, last) if last else None
    if last and output is None and _has_lost_its_output(last):  # Null would pass for a first run.
        return {"not_kept": _NOT_KEPT, "window": window_of(last)}
    return {"output": output, "window": window_of(last or Run())}


def _has_lost_its_output(run: Run) -> bool:
    """Ask after looking for the output, in case retention has just removed it."""
    gives_one = published(run.version_id)[1].output is not None
    return gives_one and Run.objects.filter(pk=run.pk, purged=True).exists()


def _output(execution: Execution, run: Run) -> Any:
    payload = RunPayload.objects.filter(run=run.pk).annotate(is_unmarked=checkpoints.IS_UNMARKED)
    output, is_unmarked = payload.values_list("output", "is_unmarked").first() or (None, False)
    return unmarked.traced(execution, run, output) if is_unmarked else output


def window_of(run: Run) -> dict[str, str | None]:
    return {"start": _instant(run.window_start), "end": _instant(run.window_end)}


def _instant(at: datetime | None) -> str | None:
    return at.astimezone(UTC).isoformat().replace("+00:00", "Z") if at else None
