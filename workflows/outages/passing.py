"""Whether a call may pass a gate now. Each decision is made under the gate's lock, which is held for nothing else."""

from datetime import datetime, timedelta
from enum import Enum, auto
from typing import NamedTuple

from django.db import transaction

from synapse import clock
from workflows.models import Connection, Gate
from workflows.outages import lines, pace
from workflows.outages.routes import OWN_LIMIT

LONGEST_REST = timedelta(seconds=2)  # In a worker's thread. For a later turn, the run lets go of its worker.
LONGEST_REST_IN_A_HURRY = LONGEST_REST + timedelta(seconds=pace.LONGEST_GAP)
# A probe that has not been answered within this time no longer holds back the next. A throttle answers at once.
PROBE_TIME = timedelta(seconds=60)
THROTTLED_PROBE_TIME = timedelta(seconds=2)
LAST_TRY_AFTER = timedelta(seconds=5)  # The least time between a refusal and a probe for a run that is out of time.
WORD_IS_FRESH_FOR = timedelta(seconds=10)
OWN_LIMIT_MARGIN = 1.02  # Calls do not arrive quite as evenly as they leave.


class Caller(NamedTuple):
    """How a call stands towards a pause."""

    heeds_pauses: bool = True
    may_probe: bool = True
    gives_up_at: datetime | None = None


class Verdict(Enum):
    GO = auto()  # After `Turn.rest`.
    PROBE = auto()  # Go as the one call that tries a paused service.
    WAIT = auto()
    GIVE_UP = auto()


class Turn(NamedTuple):
    verdict: Verdict
    gate: Gate | None = None  # As this turn left it. None if it has been removed.
    rest: timedelta = timedelta(0)


@transaction.atomic
def take(gate_id: int, caller: Caller) -> Turn:
    """Ask to pass a gate that a service's refusal made."""
    gate = Gate.objects.select_for_update(no_key=True).filter(pk=gate_id).first()
    if gate is None:
        return Turn(Verdict.GO)
    now = clock.now()
    return _stored(_while_paused(gate, caller, now) if gate.paused_since else _at_the_pace(gate, caller, now), now)


@transaction.atomic
def take_under_own_limit(connection: Connection) -> Turn:
    """Ask to make one of the connection's `max_calls_per_minute`."""
    assert connection.max_calls_per_minute
    now = clock.now()
    new = {"organization_id": connection.organization_id, "next_call_at": now, "wanted_at": now}
    gate, _ = Gate.objects.select_for_update(no_key=True).get_or_create(
        connection=connection, key=OWN_LIMIT, defaults={"cause": Gate.Cause.OWN_LIMIT, **new}
    )
    gate.gap_seconds = OWN_LIMIT_MARGIN * 60 / connection.max_calls_per_minute
    return _stored(_at_the_pace(gate, Caller(), now), now)


def _while_paused(gate: Gate, caller: Caller, now: datetime) -> Turn:
    if not caller.heeds_pauses:
        return Turn(Verdict.GO, gate)
    assert gate.refused_at
    opens_at = gate.next_call_at
    if caller.gives_up_at and caller.gives_up_at <= now:
        # The service may be back without anyone knowing, so a run gives up only on fresh word, from after its time.
        is_fresh = gate.refused_at >= max(caller.gives_up_at, now - WORD_IS_FRESH_FOR)
        if is_fresh or (gate.closed_until and gate.closed_until > now):
            return Turn(Verdict.GIVE_UP, gate)
        if not gate.is_being_probed:
            opens_at = min(opens_at, gate.refused_at + LAST_TRY_AFTER)
    if now < opens_at or not (caller.may_probe or gate.is_invited):
        return Turn(Verdict.WAIT, gate)
    gate.resumed_at = gate.resumed_at or now
    gate.passed += 1
    gate.next_call_at = now + (THROTTLED_PROBE_TIME if gate.cause == Gate.Cause.THROTTLED else PROBE_TIME)
    return Turn(Verdict.PROBE, gate)


def _at_the_pace(gate: Gate, caller: Caller, now: datetime) -> Turn:
    rest = max(gate.next_call_at - now, timedelta(0))
    if rest > (LONGEST_REST if caller.heeds_pauses else LONGEST_REST_IN_A_HURRY):
        return Turn(Verdict.WAIT if caller.heeds_pauses else Verdict.GO, gate)
    gate.passed += 1
    gate.next_call_at = now + rest + timedelta(seconds=pace.gap_at(gate))
    return Turn(Verdict.GO, gate, rest)


def _stored(turn: Turn, now: datetime) -> Turn:
    assert turn.gate
    turn.gate.wanted_at = now
    turn.gate.save(update_fields=["wanted_at", "next_call_at", "resumed_at", "passed", "gap_seconds"])
    if turn.verdict != Verdict.WAIT:  # A run that waits calls the line once it stands in it.
        lines.call_next(turn.gate)
    return turn
