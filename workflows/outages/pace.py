"""How long a pause lasts, and how fast calls follow it. Pure functions, with no database or clock."""

import math
from typing import NamedTuple

from workflows.models import Gate

SHORTEST_PAUSE = 2.0  # All in seconds.
LONGEST_PAUSE = 60.0
SHORTEST_COSTLY_PAUSE = 5.0
LONGEST_COSTLY_PAUSE = 900.0

GENTLE_GAP = 0.05  # So far apart, few calls are under way when the next refusal comes.
GENTLE_CALLS = 200
LONGEST_GAP = 5.0
CALLS_PER_REFUSAL = 25  # What the pace aims for, at the least.


def pause(paused_for: float, *, costly: bool = False) -> float:
    """The seconds until the next try, for a service that has been away so long. Costly tries are made more rarely."""
    if costly:
        return min(max(paused_for * 2, SHORTEST_COSTLY_PAUSE), LONGEST_COSTLY_PAUSE)
    return min(max(paused_for / 2, SHORTEST_PAUSE), LONGEST_PAUSE)


class Pace(NamedTuple):
    """The gap between calls after a pause. It narrows as calls are accepted, which finds a limit that was raised."""

    first_gap: float
    span: int  # After this many calls the gap is a quarter narrower, and after four times as many it is gone.

    def gap(self, passed: int) -> float:
        narrowed = self.first_gap * math.exp(-0.3 * (passed / self.span) ** 2)
        return max(narrowed, GENTLE_GAP) if self.first_gap > GENTLE_GAP and passed < GENTLE_CALLS else narrowed


def gap_at(gate: Gate) -> float:
    """The seconds between two calls through a gate, as it is now."""
    if gate.cause == Gate.Cause.OWN_LIMIT:
        return gate.gap_seconds
    return Pace(gate.gap_seconds, gate.span or 1).gap(gate.passed)


AFTER_AN_OUTAGE = Pace(GENTLE_GAP, CALLS_PER_REFUSAL)
AFTER_A_FIRST_THROTTLE = Pace(0.5, 8)  # The limit is not known yet, so this speeds up quickly until it is met again.


def learn(*, accepted: int, busy_for: float, wait: float) -> Pace:
    """The pace for a service that accepted so many calls in `busy_for` seconds, and then asked for a wait."""
    cycle = busy_for + wait
    measured = cycle / accepted
    # Many calls and then a long wait show an allowance for each minute, say. That is best used early.
    if accepted >= CALLS_PER_REFUSAL and wait >= cycle / 4:
        return Pace(min(measured / 4, LONGEST_GAP), accepted)
    return Pace(min(measured, LONGEST_GAP), CALLS_PER_REFUSAL)
