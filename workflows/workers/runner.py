"""Take a claimed run as far as it will go, and let go of it."""

import logging
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from django import db
from django.core.exceptions import ValidationError

from synapse.database import outages
from synapse.formats import storable
from synapse.outbound.redaction import Redactor
from workflows import templating
from workflows.definition import Step
from workflows.engine import releasing
from workflows.engine.completions import Completion
from workflows.engine.execution import Context, Execution, failure_from
from workflows.engine.holding import Claim
from workflows.engine.interruptions import GiveWay, HandBack, LeaseLost, StepFailed, Suspend
from workflows.models import Run, Tool
from workflows.models.runs import STEPS_FAILED
from workflows.runs import identity
from workflows.steps import running
from workflows.steps.agents.kinds import workflow as workflow_tool
from workflows.workers import backtests, contexts
from workflows.workers.fan_out import children, parents

logger = logging.getLogger(__name__)


def execute(claim: Claim, *, gather: Callable[[Completion], None] | None = None) -> None:
    """Run a claimed run until it ends or must wait. Raises only if the database is lost, leaving the run claimed.

    With `gather`, a run that reaches its end is still held, for the caller to finish with others.
    """
    with _letting_go(claim):
        if claim.run.parent_id and not releasing.take_turn(claim):
            return
        if completion := _play(Execution(claim)):
            if gather:
                gather(completion)
            else:
                releasing.finish(claim, **completion._asdict())


def finish_alone(claim: Claim, completion: Completion) -> None:
    """For a gathered run that could not be finished with the others."""
    with _letting_go(claim):
        releasing.finish(claim, **completion._asdict())


@contextmanager
def _letting_go(claim: Claim) -> Iterator[None]:
    with suppress(LeaseLost):
        try:
            yield
        except GiveWay:
            releasing.clear(claim)
            releasing.give_way(claim)
        except Suspend as wait:
            releasing.clear(claim)
            releasing.suspend(claim, wait)
        except HandBack:
            releasing.hand_back(claim)
        except StepFailed as failure:
            _fail(claim, failure)
        except (templating.TemplateError, ValidationError) as error:
            _fail(claim, failure_from(error))
        except LeaseLost:
            raise
        except Exception as error:
            if isinstance(error, db.OperationalError | db.InterfaceError) and not outages.is_too_large(error):
                raise
            details = Redactor(claim.secrets).text(traceback.format_exc())
            logger.error("A run failed in a way that Synapse did not expect.", extra={"exception": details})
            message = f"Synapse met an unexpected {type(error).__name__}. The worker's log has the details."
            _fail(claim, StepFailed(message, code="internal_error"))


def _play(execution: Execution) -> Completion | None:
    if execution.run.is_of_a_backtest:
        return backtests.play(execution, _play_case)
    if execution.version.fans_out and execution.run.parent_id is None:
        if not execution.checkpoints.any_stored():  # Once it has children, each of them fails by itself.
            _require_plug_ins(execution)
        parents.play(execution)
    elif execution.run.parent_id is None or children.admit(execution):
        _require_plug_ins(execution)
        return _play_steps(execution)
    return None


def _play_case(execution: Execution) -> Completion:
    _require_plug_ins(execution)
    return _play_steps(execution)


def _require_plug_ins(execution: Execution) -> None:
    """Fail before any step runs if a kind of step is missing, here or in a workflow that is used as a tool."""
    inner = [tool for tool in execution.version.tools.values() if tool["kind"] == Tool.Kind.WORKFLOW]
    reasons = [execution.definition.why_it_cannot_run()]
    reasons += [workflow_tool.why_it_cannot_run(execution, tool) for tool in inner]
    if reason := next(filter(None, reasons), None):
        raise StepFailed(reason, code="plugin_missing")


def _play_steps(execution: Execution) -> Completion:
    try:
        identity.check(
            execution.version, tenant=execution.run.tenant, end_user=execution.end_user, scopes=execution.claim.scopes
        )
    except ValidationError as error:
        raise StepFailed(" ".join(error.messages), code="identity_missing") from error
    definition, context = execution.definition, contexts.build(execution)
    running.run_all(execution, definition.steps, context)
    try:
        return completion_of(execution, context)
    except Exception:
        if execution.last_step:
            execution.claim.save(execution.last_step)
        raise


def completion_of(execution: Execution, context: Context) -> Completion:
    """How a run ends whose steps have all finished."""
    definition = execution.definition
    output = templating.render(definition.output, context)
    if execution.checkpoints.any_handled(in_earlier_turns=_may_handle_failures(execution)):
        return Completion(Run.Outcome.PARTIAL, output, STEPS_FAILED, execution.last_step)
    if not _had_nothing_to_send(execution, context):
        return Completion(Run.Outcome.OK, output, last_step=execution.last_step)
    saw_activity = definition.activity and templating.holds(definition.activity, context)
    return Completion(Run.Outcome.EMPTY, output, "empty_despite_activity" if saw_activity else "", execution.last_step)


def _may_handle_failures(execution: Execution) -> bool:
    uses_a_workflow = any(tool["kind"] == Tool.Kind.WORKFLOW for tool in execution.version.tools.values())
    return uses_a_workflow or any(step.turns_have_errors for step in execution.definition.walk())


def _had_nothing_to_send(execution: Execution, context: Context) -> bool:
    delivering = [step for step in execution.definition.steps if _delivers(step)]
    return bool(delivering) and not any(_sent_any(step, context["steps"][step.id]) for step in delivering)


def _delivers(step: Step) -> bool:
    return any(each.handler.sends_messages for each in step.walk())


def _sent_any(step: Step, output: dict[str, Any]) -> bool:
    """Of a step that delivers, or holds one that does. A skipped one's fields are null."""
    turns = [output] if step.for_each is None else output["items"] or ()
    if not step.is_group and step.for_each is None:
        return bool(output["count"])
    if not step.is_group:  # Each item counts, unless the approver left all of its messages out.
        return any(turn["count"] or not turn.get("left_out") for turn in turns)
    return any(_sent_any(inner, turn[inner.id]) for inner in step.steps if _delivers(inner) for turn in turns)


def _fail(claim: Claim, failure: StepFailed) -> None:
    releasing.finish(claim, failure.outcome, error=storable.text(failure.message), code=failure.code)
