"""Play a test's run with the engine itself: a rehearsal in memory, whose steps are answered from the test."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, Self, TypeVar
from uuid import NAMESPACE_OID, UUID, uuid5

from django.core.exceptions import ValidationError
from django.db import transaction

from synapse import clock, ids
from synapse.accounts.models import EndUser, Tenant
from workflows import templating
from workflows.definition import Definition, Step, inputs
from workflows.definition.wording import suggestion
from workflows.engine.execution import Context, Execution, failure_from
from workflows.engine.holding import Claim
from workflows.engine.interruptions import StepFailed
from workflows.models import Checkpoint, Run, Version
from workflows.runs import identity, queue
from workflows.steps import running
from workflows.templating.filters import moments
from workflows.testing import marks
from workflows.testing.answers import Answers
from workflows.testing.cases import Broken, Case
from workflows.workers import contexts, runner
from workflows.workers.fan_out import rows

T = TypeVar("T")


@dataclass
class Played:
    context: Context  # What the workflow's templates saw at its end.
    outcome: str
    output: Any = None
    error: dict[str, Any] | None = None


class _SoleClaim(Claim):
    """No other worker can take the run, and it is never resumed. So there is no lease, and no checkpoint to store."""

    def save(self, entry: Checkpoint) -> None:
        pass

    def keep(self, store: Callable[[], T], *, is_progress: bool = False) -> T:
        return store()

    def confirm(self) -> None:
        pass

    @contextmanager
    def fenced(self, *, lock_root: bool = False) -> Iterator[None]:
        with transaction.atomic():
            yield


class _InOneThread(Execution):
    """Plays a parallel loop's turns in order, as a test lists what they are given."""

    def __init__(self, claim: Claim) -> None:
        super().__init__(claim)
        self.definition = _in_order(self.definition)

    def nested(self, version_id: int, prefix: str) -> Self:
        inner = super().nested(version_id, prefix)
        inner.definition = _in_order(inner.definition)
        return inner


def _in_order(definition: Definition) -> Definition:
    def one_at_a_time(step: Step) -> Step:
        return replace(step, max_concurrent=1, steps=tuple(map(one_at_a_time, step.steps)))

    return replace(definition, steps=tuple(map(one_at_a_time, definition.steps)))


def prepare(case: Case, version: Version) -> tuple[Execution, Context]:
    """The run that the test describes, about to begin. Raises Broken if Synapse would not have started it."""
    facts, (start, end) = case.values.get("run", {}), _window(case)
    tenant, user = _one(case, "tenant", Tenant, version), _one(case, "user", EndUser, version)
    _check_identity(case, version, tenant, user)
    with _at(("inputs",)):
        given = inputs.validate(version.definition.get("inputs"), _read(case, "inputs"))
    started_at = _time(facts["started_at"], ("run", "started_at")) if "started_at" in facts else end
    run = Run.objects.create(
        id=(run_id := ids.new()),
        root_id=run_id,
        organization_id=version.organization_id,
        workflow_id=version.workflow_id,
        version=version,
        tenant=tenant,
        acts_as=user,
        window_start=start,
        window_end=end,
        rehearsal=True,
        status=Run.Status.RUNNING,
        attempt=1,
        created_at=started_at,
        started_at=started_at,
    )
    execution = _InOneThread(_SoleClaim(run, given, case.values.get("task", "")))
    execution.played = played = copy(run)
    played.pk, played.rehearsal = UUID(facts["id"]) if "id" in facts else uuid5(NAMESPACE_OID, case.key), False
    context = contexts.build(execution)
    context["run"] = contexts.facts(played, version) | facts
    previous = _read(case, "previous") or {}
    first = "not_kept" if "not_kept" in previous else "output"
    context["previous"] = {first: None, "window": contexts.window_of(Run())} | previous
    return execution, context


def play(execution: Execution, context: Context, answers: Answers) -> Played:
    execution.stand_ins = answers
    try:
        running.run_all(execution, execution.definition.steps, context)
        completion = runner.completion_of(execution, context)
    except (StepFailed, templating.TemplateError, ValidationError) as raised:
        failure = raised if isinstance(raised, StepFailed) else failure_from(raised)
        error = {"code": failure.code, "message": failure.message, "step": failure.step or None}
        return Played(context, str(failure.outcome), error=error)
    return Played(context, str(completion.outcome), completion.output)


def _read(case: Case, name: str) -> Any:
    return marks.read(case.written.document, case.values.get(name), (name,))


def _window(case: Case) -> tuple[datetime, datetime]:
    if "window" not in case.values:
        now = clock.now()
        return now - queue.DEFAULT_WINDOW, now
    start, end = (_time(case.values["window"][name], ("window", name)) for name in ("start", "end"))
    if start > end:
        raise Broken(("window",), "The window must start before it ends.")
    return start, end


def _time(text: str, path: tuple[str, ...]) -> datetime:
    try:
        moment = moments.read(text)
    except ValueError as error:
        raise Broken(path, f"{error}.") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _one(case: Case, name: str, model: Any, version: Version) -> Any:
    """The tenant or end user of the manifests that the test names, with any fields that it gives laid over it."""
    if (given := _read(case, name)) is None:
        return None
    known = model.objects.filter(organization=version.organization_id)
    fields = given if isinstance(given, dict) else {"key": given}
    if not (key := str(fields.get("key", "")).strip()):
        raise Broken((name,), f"Give the {name} a key.")
    if not (row := known.filter(key=key).first()) and not isinstance(given, dict):
        fix = suggestion(key, known.values_list("key", flat=True))
        raise Broken((name,), f"The files have no {name} “{key}”. {fix} To make one up, write {{key: {key}}}.")
    row = row or model.objects.create(organization_id=version.organization_id, key=key)
    for field, value in (fields | {"key": key}).items():
        setattr(row, field, value)
    if "timezone" in fields:
        with _at((name, "timezone")):
            row.timezone = model._meta.get_field("timezone").clean(row.timezone, row)
    return row


def _check_identity(case: Case, version: Version, tenant: Tenant | None, user: EndUser | None) -> None:
    with _at(()):
        identity.check(version, tenant=tenant, end_user=user)
    if not (fan_out := Definition.from_json(version.definition).fan_out):
        return
    if tenant is None:
        raise Broken((), "This workflow runs once for each tenant, and a test plays one of those runs. Add “tenant”.")
    is_selected = not (tenant.archived or tenant.listed_only) and rows.meets(fan_out.where, {}, tenant.attributes)
    if not (is_selected or fan_out.source or isinstance(case.values["tenant"], dict)):
        raise Broken(("tenant",), f"The workflow's fan_out does not select “{tenant.key}”, so it would not run.")


@contextmanager
def _at(path: tuple[str, ...]) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise Broken(path, " ".join(error.messages)) from None
