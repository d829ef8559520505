"""One turn of a model: reserve, call, settle."""

import random
import threading
from collections.abc import Callable
from dataclasses import asdict, replace
from datetime import timedelta
from decimal import Decimal
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING
from uuid import UUID

from ledger import entries, pricing, reservations
from ledger.models import Reservation, Scope
from ledger.pricing import Prices, Usage
from synapse import clock
from synapse.database.compiled import Query, given
from synapse.outbound import Endpoint, OutboundError
from synapse.outbound.deadline import Deadline
from workflows.connections.model import sign_in
from workflows.engine.execution import Execution
from workflows.engine.holding import MAY_GO_ON, Claim
from workflows.engine.interruptions import HandBack, StepFailed, Suspend
from workflows.llm import answers, caching, corrections, fallback, list_prices, request_spans
from workflows.llm.features import Features
from workflows.llm.messages import Prompt, Reply, Request
from workflows.models import Backtest, Checkpoint, LanguageModel, Run
from workflows.outages import gates, news
from workflows.writes import calls
from workflows.writes.admission import Admission

if TYPE_CHECKING:
    from workflows.llm.exchange import Exchange

MAX_REQUEST_SECONDS = 600
LONGEST_BUDGET_PAUSE_SECONDS = 5

_importing = threading.Lock()

_MODEL = Query(
    lambda: (
        LanguageModel.objects.filter(organization=given("organization"), key=given("key"))
        .select_related("connection", "organization")
        .annotate(has_gates=gates.exist_for("connection"))
    )
)


def ask(
    execution: Execution, checkpoint: Checkpoint, request: Request, *, first: Callable[[], Reply | None] = lambda: None
) -> Reply:
    """Make a request as the work of a checkpoint. A reply that calls no tool has passed `output_schema`.

    An answer that misses the schema is asked for once more. `first` may give the first answer, as a batch does.
    """
    checkpoint.input = _for_the_trace(request)
    return execution.stand_ins.ask(execution, checkpoint, request, partial(_ask, execution, checkpoint, request, first))


def _ask(execution: Execution, checkpoint: Checkpoint, request: Request, first: Callable[[], Reply | None]) -> Reply:
    ask_one = partial(_ask_one, execution, checkpoint)
    if not corrections.is_due(checkpoint):
        try:
            return _checked(checkpoint, request, first() or fallback.first_answer(checkpoint, request, ask_one))
        except answers.Misfit as misfit:
            corrections.note_first_answer(execution, checkpoint, misfit.faults)
    reply = fallback.first_answer(checkpoint, corrections.request_after(request, checkpoint), ask_one)
    corrections.count_both(checkpoint)
    if reply.tool_calls and request.tools:
        raise answers.Misfit(corrections.faults_of(checkpoint))
    return _checked(checkpoint, request, reply)


def _checked(checkpoint: Checkpoint, request: Request, reply: Reply) -> Reply:
    checkpoint.details["finish_reason"] = reply.finish_reason
    try:
        return replace(reply, data=answers.check(request, reply))
    except StepFailed:
        checkpoint.details[corrections.REFUSED] = reply.text
        raise


def _ask_one(execution: Execution, checkpoint: Checkpoint, request: Request, has_alternative: bool) -> Reply:
    """Ask the one model that the request names."""
    model, prices = priced_model(execution, request.model)
    connection = calls.permitted(execution, model.connection)
    request = caching.marked(execution, checkpoint, request, model, prices)
    features = Features.of(model, asked_to_reason=request.reasoning is not None)
    admitted = partial(
        calls.admitted,
        part=f'model "{model.key}"',
        costly=True,
        has_alternative=has_alternative,
        failed_elsewhere=fallback.only_others_failed(checkpoint, request),
    )

    def send(admission: Admission, endpoint: Endpoint) -> Reply | None:
        with open_exchange(endpoint, model, features, request, timeout_seconds=_timeout(execution)) as exchange:
            return _pay_and_send(execution, checkpoint, model, prices, exchange, request, admission)

    # A round that does not return either fills in one of the few empty features, or finds the connection paused.
    while True:
        try:
            with admitted(execution, connection, failures=checkpoint.failures) as call:
                if sign_in.uses_tokens(call.endpoint):
                    execution.release_database()  # The token address may be slow.
                deadline = Deadline(_timeout(execution))
                if reply := sign_in.signed_in(call.endpoint, deadline, partial(send, call.admission)):
                    return reply
                call.is_made = False
        except OutboundError as refusal:
            if (adapted := features.avoiding(refusal)) is None:
                raise
            features = adapted
            checkpoint.input.setdefault("asked_again_after", []).append(refusal.message)


def _pay_and_send(
    execution: Execution,
    checkpoint: Checkpoint,
    model: LanguageModel,
    prices: Prices,
    exchange: "Exchange",
    request: Request,
    admission: Admission,
) -> Reply | None:
    """None if the request was not sent, because another one has just paused the connection."""
    at_most = Usage(input_tokens=exchange.prepare(request), output_tokens=request.max_tokens)
    note_ignored(checkpoint, temperature=exchange.temperature_ignored, reasoning=exchange.reasoning_ignored)
    news.let_one_go_first(model.connection_id)
    if admission.is_overtaken():
        return None
    reservation = reserve(execution, checkpoint, model, prices, at_most)
    if admission.is_overtaken():
        entries.release(reservation)
        return None
    execution.release_database()
    try:
        with request_spans.sending("chat", model, max_tokens=request.max_tokens):
            reply, usage = exchange.send()
            request_spans.note_reply(usage, reply.finish_reason)
    except OutboundError as error:
        charge_and_trace(execution, checkpoint, reservation, usage_after(error))
        raise
    charge_and_trace(execution, checkpoint, reservation, usage)
    return reply


def note_ignored(checkpoint: Checkpoint, *, temperature: bool, reasoning: bool) -> None:
    """Say in the trace which of the step's settings were not sent."""
    if temperature:
        checkpoint.input["temperature"] = "Ignored, because this model does not take one."
    if reasoning:
        checkpoint.input["reasoning"] = "Ignored, because this model does not take it."


def priced_model(execution: Execution, key: str) -> tuple[LanguageModel, Prices]:
    model = _MODEL.first(organization=execution.run.organization_id, key=key)
    if model is None:
        raise StepFailed(f'The model "{key}" no longer exists.', code="model_missing")
    gates.note_loaded(model.connection, has_gates=model.has_gates)
    if (prices := list_prices.in_force(model)) is None:
        message = f'The model "{key}" has no price. Give it an input and an output price; zero is a price.'
        raise StepFailed(message, code="model_unpriced")
    return model, prices


def open_exchange(
    endpoint: Endpoint, model: LanguageModel, features: Features, request: Request, *, timeout_seconds: float
) -> "Exchange":
    """An Exchange with the endpoint's provider, whose SDK is imported on first use."""
    exchange, provider = load("workflows.llm.exchange"), provider_of(endpoint)
    variant = {"features": features, "has_tools": bool(request.tools)}
    build = partial(provider.build, **variant)
    return exchange.Exchange(build, endpoint, model.name, timeout_seconds=timeout_seconds, **variant)


def provider_of(endpoint: Endpoint) -> ModuleType:
    return load(f"workflows.llm.providers.{endpoint.config.get('provider', 'openai')}")


def load(module: str) -> ModuleType:
    """Import a module that needs an SDK, which only a caller of models pays for."""
    with _importing:  # One thread at a time, as the SDKs import in circles.
        return import_module(module)


def _timeout(execution: Execution) -> float:
    return max(0.001, min(MAX_REQUEST_SECONDS, execution.seconds_left))


def reserve(
    execution: Execution, checkpoint: Checkpoint, model: LanguageModel, prices: Prices, at_most: Usage
) -> Reservation:
    """Reserve the most that a request can cost. Raises StepFailed if it is denied, and Suspend if a budget is busy."""
    run, user, tenant = execution.run, execution.end_user, execution.tenant
    execution.claim.hand_back_if_asked()
    _charge_abandoned(execution.claim)
    subjects = {
        Scope.COST_CENTER: user and user.cost_center_id,
        Scope.TENANT: tenant and tenant.pk,
        Scope.END_USER: run.acts_as_id,
        Scope.WORKFLOW: run.workflow_id,
        Scope.SCHEDULE: run.schedule_id,
    }
    ceiling = execution.definition.limits.max_cost_usd
    spender = reservations.Spender(model.organization, run.pk, run.root_id, subjects, ceiling)
    if run.is_of_a_backtest:
        of_all_cases = Backtest.objects.values_list("max_cost_usd", flat=True).get(pk=run.root_id)
        spender = replace(spender, subjects={Scope.WORKFLOW: run.workflow_id}, backtest_ceiling_usd=of_all_cases)
    # A worker that has lost the run, or been told to stop it, spends nothing more.
    may_go_on = reservations.Condition(MAY_GO_ON, {"id": run.pk, "attempt": run.attempt})
    try:
        return reservations.reserve(
            spender, model=model.key, prices=prices, at_most=at_most, seconds=_timeout(execution), only_if=may_go_on
        )
    except reservations.NotWanted:
        execution.claim.confirm()  # Which raises for the reason that it finds.
        raise HandBack from None
    except reservations.Denied as denial:
        if denial.budget:
            raise StepFailed(denial.message, code="budget_denied", outcome=Run.Outcome.BUDGET_DENIED) from None
        raise StepFailed(denial.message, code="max_cost_usd") from None
    except reservations.BudgetBusy:
        entries.charge_expired()
        # The longer it has waited the less often it asks, so a crowd of waiting runs costs the workers little.
        pause = min(0.5 + (clock.now() - checkpoint.started_at).total_seconds() / 4, LONGEST_BUDGET_PAUSE_SECONDS)
        raise Suspend(Run.Wait.BUDGET, until=clock.now() + timedelta(seconds=pause * random.uniform(0.5, 1))) from None


def _charge_abandoned(claim: Claim) -> None:
    """Once, before this claim's first reservation: after that, an open one may be another thread's."""
    with claim.lock:
        if claim.run.attempt > 1 and not claim.has_charged_abandoned:
            claim.confirm()
            entries.charge_abandoned(claim.run.pk)
            claim.has_charged_abandoned = True


def usage_after(error: OutboundError) -> Usage | None:
    """What a failed request used: nothing, or None if that is unknown."""
    return None if error.maybe_accepted else Usage()


def charge(reservation: Reservation, usage: Usage | None) -> int:
    """Charge a request's usage, or all that it reserved if that is unknown. Returns the cost in nano-USD."""
    if usage is None:
        return entries.estimate(reservation)
    if usage.tokens:
        return entries.settle(reservation, usage)
    entries.release(reservation)
    return 0


def charge_and_trace(
    execution: Execution, checkpoint: Checkpoint, reservation: Reservation, usage: Usage | None
) -> None:
    """Charge a request and note it in the trace, where the cost adds up over the turn's attempts."""
    cost = execution.claim.keep(partial(charge, reservation, usage))
    charged = usage or Usage(reservation.input_tokens, reservation.output_tokens)
    trace_charge(checkpoint, reservation.id, reservation.model, charged, cost, is_estimate=usage is None)


def trace_charge(
    checkpoint: Checkpoint, reservation_id: UUID, model: str, usage: Usage, nano_usd: int, *, is_estimate: bool
) -> None:
    checkpoint.details |= {
        "model": model,
        **asdict(usage),
        "cost_usd": f"{Decimal(checkpoint.details.get('cost_usd', 0)) + pricing.to_usd(nano_usd):f}",
        "estimated": checkpoint.details.get("estimated", False) or is_estimate,
        "reservations": [*checkpoint.details.get("reservations", ()), str(reservation_id)],
    }


def _for_the_trace(request: Request) -> dict[str, object]:
    """What this turn adds. Earlier turns and tool calls have checkpoints of their own."""
    shown: dict[str, object] = {"model": request.model, "max_tokens": request.max_tokens}
    if request.temperature is not None:
        shown["temperature"] = request.temperature
    if request.reasoning is not None:
        shown["reasoning"] = request.reasoning
    if isinstance(latest := request.messages[-1], Prompt):
        shown |= {"instructions": request.instructions, "prompt": latest.text}
    return shown | ({"tools": [tool.name for tool in request.tools]} if request.tools else {})
