"""The alert about a paused connection: one for the connection, however many runs, credentials or models it holds up.

It is slow to start and slow to end, so that a blip raises none and a service that comes and goes raises one.
"""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from synapse.alerts import wording
from synapse.alerts.findings import Ending, Finding, Survey, check
from synapse.alerts.models import Alert, How, Kind
from workflows.models import Connection, Gate
from workflows.standing import connections
from workflows.standing.connections import Pause

OUTAGE_AFTER = timedelta(minutes=1)  # A watchdog that looks once a minute then sees any outage of two.
RATE_LIMIT_AFTER = timedelta(seconds=90)  # An ordinary one asks for up to a minute.
CONFIRMED_AFTER = timedelta(seconds=30)  # A blip's gate stays paused until a call is answered, which may be slow.
SETTLED_AFTER = timedelta(minutes=2)
RECOVERING = "Connection recovering"


@check(Kind.CONNECTION_PAUSED)
def connection_paused(now: datetime) -> Survey:
    open_alerts = Alert.objects.filter(kind=Kind.CONNECTION_PAUSED, status=Alert.Status.OPEN)
    alerted = {int(cause) for cause in open_alerts.values_list("cause", flat=True)}
    paused = {pk: each for pk, each in connections.pauses().items() if pk in alerted or _has_lasted(each, now)}
    lately_refused = connections.refused_gates().filter(refused_at__gt=now - SETTLED_AFTER)
    recovering = Connection.objects.filter(pk__in=alerted - set(paused), gates__in=lately_refused).distinct()
    findings = [*map(_paused, paused.values()), *map(_recovering, recovering)]
    return Survey(findings, ended=_endings)


def _has_lasted(pause: Pause, now: datetime) -> bool:
    """Whether it is old enough, and its service has shown since that it was more than a blip."""
    for gate in pause.gates:
        assert gate.paused_since is not None
        patience = RATE_LIMIT_AFTER if gate.cause == Gate.Cause.THROTTLED else OUTAGE_AFTER
        refused_again = gate.refused_at is not None and gate.refused_at - gate.paused_since >= CONFIRMED_AFTER
        told_to_wait = gate.closed_until is not None and gate.closed_until > now
        if now - gate.paused_since >= patience and (refused_again or told_to_wait):
            return True
    return False


def _paused(pause: Pause) -> Finding:
    summary = (
        f"Synapse paused {pause.what} through the connection {wording.name(pause.connection.key)} at "
        f"{wording.instant(pause.since)}, because {pause.why}."
    )
    advice = "Runs that are waiting go on by themselves if it answers within their retry_for."
    return _finding(pause.connection, " ".join(filter(None, [summary, pause.waiting, advice])))


def _recovering(connection: Connection) -> Finding:
    summary = f"The connection {wording.name(connection.key)} was paused. Calls go again, and this ends if that holds."
    return _finding(connection, summary)._replace(title=RECOVERING)


def _finding(connection: Connection, summary: str) -> Finding:
    path = f"/admin/workflows/connection/{connection.pk}/change/"
    return Finding(connection.organization_id, str(connection.pk), summary, path)


def _endings(alerts: Sequence[Alert], now: datetime) -> Iterator[Ending]:
    ids = [int(alert.cause) for alert in alerts]
    existing = set(Connection.objects.filter(pk__in=ids).values_list("pk", flat=True))
    answering = connections.resumed(connection__in=ids)
    for pk, alert in zip(ids, alerts, strict=True):
        if pk not in existing:
            yield Ending(How.UNWATCHED, "The connection was deleted.")
        elif pk in answering or alert.title == RECOVERING:  # Its gate may have been removed since.
            yield Ending(How.FIXED, "Its service answers again. Any run that gave up waiting stays failed.")
        else:
            yield Ending(How.LAPSED, "No run is trying it any more, so it is not known whether its service is back.")
