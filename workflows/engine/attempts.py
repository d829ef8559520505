"""What becomes of a piece of work whose call has failed: another attempt later, or the end of the step."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, NamedTuple

from synapse import clock
from synapse.outbound import OutboundError
from workflows.engine import backoff, patience
from workflows.engine.interruptions import StepFailed, Suspend
from workflows.models import Checkpoint, Run
from workflows.outages import pace, routes

if TYPE_CHECKING:
    from workflows.engine.execution import Execution

SECOND_ATTEMPT_AFTER = 1 / 20  # Of `retry_for`, if the first may have been billed. The third comes at its end.
RECIPIENT_WAIT_SECONDS = 60  # A greylist lasts minutes.
JOINS_THE_LINE_AFTER = timedelta(seconds=3)
KEPT_FROM_TRYING_AFTER = timedelta(seconds=2 * pace.LONGEST_PAUSE)  # Left to itself, a refused run tries sooner.
MOST_RENEWALS = 3
OUT_OF_TIME = "The run gave up, as it could not wait any longer (retry_for)."

# Kept in the details of a checkpoint while it waits.
_BEGAN, _UNTIL, _RENEWED = "retry_since", "retry_until", "retry_renewed"
_SINCE, _LATEST = "refused_since", "refused_at"
OUTAGE_DETAILS = (_BEGAN, _UNTIL, _RENEWED, _SINCE, _LATEST)
THROTTLED_FOR_GOOD = "throttled_for_good"  # Beside them, until a person retries: holding writes back was no use.

_WAITS_FOR_A_PERSON = (Run.Wait.APPROVAL, Run.Wait.DELIVERY, Run.Wait.FREEZE)


class Next(NamedTuple):
    """What follows a failed call."""

    at: datetime | None  # When to try again. None gives up.
    counts: bool  # Whether the call was one of the three attempts.


def quickly_after(error: OutboundError, failures: int) -> Next:
    """Three attempts within about ten seconds, for work that had used so many before this error."""
    again = error.transient and failures + 1 < backoff.MAX_ATTEMPTS
    return Next(backoff.next_attempt_at(failures + 1, error.retry_after) if again else None, counts=True)


@dataclass
class Attempts:
    """The attempts at one checkpoint's work, over all the turns of its run."""

    execution: "Execution"
    checkpoint: Checkpoint

    @property
    def gives_up_at(self) -> datetime | None:
        """The end of its `retry_for`, if it has begun to wait."""
        return self._time(_UNTIL)

    @property
    def began_waiting_at(self) -> datetime | None:
        return self._time(_BEGAN)

    @property
    def was_refused(self) -> bool:
        """Whether a call of its own has failed. Otherwise it has only waited behind others."""
        return _SINCE in self.checkpoint.details

    def would_wait_until(self, now: datetime) -> datetime | None:
        """The end of its `retry_for`, if it waited from now on. None if it does not wait for a service."""
        return self.gives_up_at or patience.ends_at(self.execution, self.checkpoint, now)

    def begin_waiting(self, until: datetime) -> None:
        self.checkpoint.details.setdefault(_BEGAN, clock.now().isoformat())
        self.checkpoint.details[_UNTIL] = until.isoformat()

    def start_afresh(self) -> None:
        """The service has answered, so a later outage gets all of `retry_for` again."""
        for name in OUTAGE_DETAILS:
            self.checkpoint.details.pop(name, None)

    def renew_if_kept_from_trying(self, now: datetime) -> None:
        """The service came back in time, while this work stood in line or had no worker. It gets its time again.

        After refusals of its own it does so only a few times, since the service may be refusing this very request.
        """
        latest, renewed = self._time(_LATEST), self.checkpoint.details.get(_RENEWED, 0)
        refused = self.was_refused
        if not refused or (renewed < MOST_RENEWALS and latest and now - latest > KEPT_FROM_TRYING_AFTER):
            self.start_afresh()
            self.checkpoint.details[_RENEWED] = renewed + refused

    def may_probe_at(self, failures: int) -> datetime | None:
        """When work that has used some of its three attempts may spend another on a service that is still paused."""
        since, until = self._time(_SINCE), self.gives_up_at
        if not (failures and since and until):
            return None
        return since + (until - since) * SECOND_ATTEMPT_AFTER if failures == 1 else until

    def after(self, error: OutboundError, failures: int) -> Next:
        """Decide what follows this error, for work that had used so many attempts before it."""
        now = clock.now()
        until = self.would_wait_until(now) if error.was_turned_away or routes.cause_of(error) else None
        if until:
            self.begin_waiting(until)
            self.checkpoint.details.setdefault(_SINCE, now.isoformat())
            self.checkpoint.details[_LATEST] = now.isoformat()
        if until and error.was_turned_away:
            return Next(self._after_refusal(error, now, until), counts=False)
        # A run that waits then finds the connection paused, and `may_probe_at` spreads its attempts.
        return quickly_after(error, failures)

    def _after_refusal(self, error: OutboundError, now: datetime, until: datetime) -> datetime | None:
        if error.retry_after:
            asked_for = now + timedelta(seconds=error.retry_after)
            # Its gate holds it until then. It comes back to stand in line, where it is called if the pause ends early.
            back_at = min(asked_for, now + JOINS_THE_LINE_AFTER) if routes.cause_of(error) else asked_for
            return back_at if asked_for <= until else None
        refused_for = (now - (self._time(_SINCE) or now)).total_seconds()
        seconds = RECIPIENT_WAIT_SECONDS if error.turned_away == "recipient" else pace.pause(refused_for)
        # A little after the pause, so that another run probes: the fault may lie with this one's request.
        return min(now + timedelta(seconds=seconds * random.uniform(1.1, 1.3)), until) if now < until else None

    def _time(self, name: str) -> datetime | None:
        stored = self.checkpoint.details.get(name)
        return datetime.fromisoformat(stored) if stored else None


_current: ContextVar[Attempts | None] = ContextVar("attempts", default=None)


def current() -> Attempts | None:
    """The attempts at the innermost checkpoint whose work this thread is doing."""
    return _current.get()


@contextmanager
def made_at(execution: "Execution", checkpoint: Checkpoint) -> Iterator[None]:
    """Around a checkpoint's work. What it knows of an outage is kept only while it waits for the service."""
    attempts = Attempts(execution, checkpoint)
    token = _current.set(attempts)
    try:
        yield
        attempts.start_afresh()
    except StepFailed:
        attempts.start_afresh()
        raise
    except Suspend as wait:
        if wait.waiting_for in _WAITS_FOR_A_PERSON:  # Who may take days, and so would use up `retry_for`.
            attempts.start_afresh()
        raise
    finally:
        _current.reset(token)


def after_failure(execution: "Execution", checkpoint: Checkpoint, error: OutboundError) -> Suspend | StepFailed:
    """Count a read's or a model's failure, and return what to raise."""
    attempts = Attempts(execution, checkpoint)
    following = attempts.after(error, checkpoint.failures)
    checkpoint.failures += following.counts
    if following.at:
        checkpoint.error = error.message
        return Suspend(Run.Wait.RETRY, until=following.at, detail=why_waiting(error))
    attempts.start_afresh()
    if not error.transient:
        return StepFailed(error.message, code=error.code, status=error.status)
    why = f"(tried {checkpoint.failures} times)" if following.counts else OUT_OF_TIME
    return StepFailed(f"{error.message} {why}", code=error.code, status=error.status)


def why_waiting(error: OutboundError) -> str:
    """For a run's `waiting_detail`, which holds none of a service's own words."""
    happened = "A service turned a call away" if error.was_turned_away else "A call failed"
    return f"{happened}. The run will try again by itself."
