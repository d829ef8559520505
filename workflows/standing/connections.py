"""How a connection's calls stand: paused because its service turns them away, or lately resumed."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Count, QuerySet

from synapse import clock
from synapse.alerts import wording
from workflows.models import Connection, Gate, Run
from workflows.standing.words import moment, soon

NAMED = 3

_WHY: dict[str, str] = {
    Gate.Cause.DOWN: "its service is down",
    Gate.Cause.FAILING: "its service takes calls, and then fails",
    Gate.Cause.THROTTLED: "its service asks for fewer calls",
}
CAUSES = tuple(_WHY)  # The gravest first.


@dataclass(frozen=True)
class Pause:
    """All that is paused of one connection. Only `error` holds content."""

    connection: Connection
    since: datetime
    cause: str  # One of CAUSES.
    what: str  # Such as "all calls", or "calls for the tenant “Elm”".
    runs_waiting: int  # Those in its line. A few more may wait on timers of their own.
    next_try_at: datetime | None  # None when a call is trying it now, or the next one may.
    error: str  # Of the latest refusal.
    error_code: str
    gates: Sequence[Gate]

    @property
    def why(self) -> str:
        return _WHY[self.cause]

    @property
    def waiting(self) -> str:
        """A sentence on the runs that wait, or nothing if none is known to."""
        runs = "1 run is" if self.runs_waiting == 1 else f"{self.runs_waiting:,} runs are"
        return f"At least {runs} waiting." if self.runs_waiting else ""

    @property
    def sentence(self) -> str:
        paused = f"Synapse paused {self.what} on {moment(self.since)}, because {self.why}."
        return " ".join(filter(None, [paused, self.waiting, self._next_try]))

    @property
    def _next_try(self) -> str:
        if _is_being_tried(self.gates):
            return "A call is trying it now."
        if self.next_try_at is None:
            return "The next call tries it again."
        return f"It can next be tried {soon(self.next_try_at)}."


def refused_gates() -> QuerySet[Gate]:
    """The gates that a service caused, paused or not. A connection's own limit of calls a minute is no trouble."""
    return Gate.objects.filter(cause__in=CAUSES)


def paused_gates() -> QuerySet[Gate]:
    return refused_gates().filter(paused_since__isnull=False)


def pauses(**lookups: object) -> dict[int, Pause]:
    """The pause of each connection that has one, by its id and the oldest first, in two queries at most.

    `lookups` narrow the gates, as in `pauses(organization=acme)`.
    """
    gates = paused_gates().filter(**lookups).select_related("connection", "credential__tenant")
    gates = gates.order_by("paused_since", "pk")
    by_connection = defaultdict(list)
    for gate in gates:
        by_connection[gate.connection_id].append(gate)
    in_line = Run.objects.filter(status=Run.Status.WAITING, gate_id__in=[gate.pk for gate in gates])
    waiting = dict(in_line.values_list("gate_id").annotate(Count("pk")))
    return {pk: _pause(own, sum(waiting.get(gate.pk, 0) for gate in own)) for pk, own in by_connection.items()}


def pause_of(connection: Connection) -> Pause | None:
    return pauses(connection=connection.pk).get(connection.pk)


def resumed(**lookups: object) -> set[int]:
    """The ids of the connections whose calls go again after a recent pause, at a pace that may still be reduced."""
    return set(refused_gates().filter(paused_since=None, **lookups).values_list("connection", flat=True))


def _pause(gates: list[Gate], runs_waiting: int) -> Pause:
    """`gates` are one connection's, the longest paused first."""
    since = gates[0].paused_since
    assert since is not None
    cause = min((gate.cause for gate in gates), key=CAUSES.index)
    latest = max((gate for gate in gates if gate.cause == cause), key=lambda gate: gate.refused_at or since)
    opens_at = min(max(gate.next_call_at, gate.closed_until or gate.next_call_at) for gate in gates)
    return Pause(
        connection=latest.connection,
        since=since,
        cause=cause,
        what=_what(gates),
        runs_waiting=runs_waiting,
        next_try_at=opens_at if opens_at > clock.now() and not _is_being_tried(gates) else None,
        error=latest.error,
        error_code=latest.error_code,
        gates=gates,
    )


def _is_being_tried(gates: Sequence[Gate]) -> bool:
    return any(gate.is_being_probed and gate.next_call_at > clock.now() for gate in gates)


def _what(gates: list[Gate]) -> str:
    """Which calls these gates hold. Tenants are named, and end users only counted."""
    if any(not (gate.credential or gate.part) for gate in gates):
        return "all calls"
    for_everyone = sorted({gate.part for gate in gates if not gate.credential})
    own = [gate for gate in gates if gate.credential and gate.part not in for_everyone]
    phrases = [f"calls to {_listed(for_everyone)}"] if for_everyone else []
    if own:
        parts = {gate.part for gate in own}
        calls = "calls" if parts == {""} else f"calls to {min(parts)}" if len(parts) == 1 else "some calls"
        phrases.append(f"{calls} for {_owners(own)}")
    return ", and ".join(phrases)


def _owners(gates: list[Gate]) -> str:
    credentials = {gate.credential for gate in gates if gate.credential}
    plural = "s" if len(credentials) > 1 else ""
    if tenants := sorted(wording.name(each.tenant) for each in credentials if each.tenant):
        return f"the tenant{plural} {_listed(tenants)}"
    return f"{len(credentials):,} end user{plural}"


def _listed(names: list[str]) -> str:
    *first, last = names if len(names) <= NAMED else [*names[:NAMED], f"{len(names) - NAMED:,} more"]
    return f"{', '.join(first)} and {last}" if first else last
