"""Ask a request's models in order, until one answers."""

from collections.abc import Callable
from dataclasses import replace

from synapse import clock
from synapse.outbound import OutboundError
from workflows.engine import attempts, backoff
from workflows.llm.messages import Reply, Request
from workflows.models import Checkpoint
from workflows.writes.admission import LOOK_AGAIN, Held, WaitedInVain

Failure = OutboundError | Held | WaitedInVain

_ATTEMPTED = "attempts_used_on"  # In the details of an unanswered checkpoint: the keys of the models that failed so.


def first_answer(checkpoint: Checkpoint, request: Request, ask: Callable[[Request, bool], Reply]) -> Reply:
    """`ask` is given the request for one model, and whether there is another to go to.

    A model that is down, paused or busy is passed over at once. If the first refuses the request for another reason,
    such as a wrong key, the step fails: that needs a person, whom a fallback would leave unaware.
    """
    if not request.fallback:
        return ask(request, False)
    keys = (request.model, *request.fallback)
    failures: list[Failure] = []
    passed_over = checkpoint.details["passed_over"] = []
    for key in keys:
        try:
            reply = ask(replace(request, model=key), key != keys[-1])
        except (OutboundError, Held, WaitedInVain) as failure:
            if isinstance(failure, OutboundError) and not failure.transient and not failures:
                raise
            if _is_an_attempt(failure):
                if checkpoint.failures + 1 >= backoff.MAX_ATTEMPTS:
                    raise
                checkpoint.failures += 1
                checkpoint.details.setdefault(_ATTEMPTED, []).append(key)
            failures.append(failure)
            passed_over.append({"model": key, "why": failure.detail if isinstance(failure, Held) else failure.message})
        else:
            checkpoint.details.pop(_ATTEMPTED, None)
            if not passed_over:
                del checkpoint.details["passed_over"]
            return reply
    raise _to_go_by(failures, checkpoint)


def only_others_failed(checkpoint: Checkpoint, request: Request) -> bool:
    """Whether the attempts that may have been billed all went to other models than the one that is now asked."""
    return _ATTEMPTED in checkpoint.details and request.model not in checkpoint.details[_ATTEMPTED]


def _is_an_attempt(failure: Failure) -> bool:
    return isinstance(failure, OutboundError) and failure.transient and not failure.was_turned_away


def _to_go_by(failures: list[Failure], checkpoint: Checkpoint) -> Failure:
    """No model answered. Choose the failure that decides what the run does: it waits while any model may come back."""
    now, work = clock.now(), attempts.current()
    errors = [each for each in failures if isinstance(each, OutboundError)]
    passing = [error for error in errors if error.transient]
    held = next((each for each in failures if isinstance(each, Held)), None)
    if billed := next(filter(_is_an_attempt, passing), None):
        checkpoint.failures -= 1  # The caller counts the error that is raised.
        return billed
    if held and work and work.would_wait_until(now):
        held.until = min(held.until or now, now + LOOK_AGAIN)  # It stands in one line, and any model may be back first.
        return held
    if passing:
        return min(passing, key=lambda error: error.retry_after or 0)
    return errors[0] if errors else failures[0]
