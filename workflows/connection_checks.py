"""An administrator's test of a connection. It changes nothing outside, unless asked to send a test message."""

import uuid
from dataclasses import dataclass

from django.core.exceptions import ValidationError
from django.db import transaction

from synapse.accounts.actors import Actor
from synapse.accounts.models import EndUser, Tenant
from synapse.errors import Conflict
from synapse.outbound import Endpoint, Message, OutboundError, senders
from workflows import connections, connectors
from workflows.models import Connection, Scope

TIMEOUT_SECONDS = 15


@dataclass(frozen=True)
class Finding:
    ok: bool
    code: str
    detail: str


def run(actor: Actor, connection: Connection, *, owner: str = "", send: bool = False, to: str = "") -> Finding:
    """`owner` is the key of the tenant or end user whose credential a scoped connection is tried with."""
    if connection.scope != Scope.INTERNAL and not owner:
        raise ValidationError({"owner": f"Say which {connection.scope.replace('_', ' ')}'s credential to try."})
    whose = connections.owner(connection, owner) if owner else None
    message = _message(actor, connection, to) if send or to else None
    with transaction.atomic():
        actor.record("connection.tested", connection.pk, with_message=message is not None)
    try:
        endpoint = connections.endpoint(
            connection,
            tenant=whose if isinstance(whose, Tenant) else None,
            end_user=whose if isinstance(whose, EndUser) else None,
        )
        return Finding(True, "ok", _try(endpoint, message))
    except OutboundError as error:
        return Finding(False, error.code, error.message)


def _try(endpoint: Endpoint, message: Message | None) -> str:
    if message is None:
        return connectors.KINDS[endpoint.kind].probe(endpoint, timeout_seconds=TIMEOUT_SECONDS)
    senders.send(endpoint, message, key=f"test:{uuid.uuid4()}", timeout_seconds=TIMEOUT_SECONDS)
    return "The test message was accepted."


def _message(actor: Actor, connection: Connection, to: str) -> Message:
    if connection.kind not in senders.KINDS:
        raise ValidationError({"send": "Only email, Slack, Teams and webhook connections send messages."})
    if actor.organization.frozen:
        raise Conflict("The organization is frozen, so no test message is sent.", code="frozen")
    text = f'This is a test of the connection "{connection.key}".'
    body = {"type": "synapse.test", "connection": connection.key} if connection.kind == "webhook" else text
    message = Message(to=to, subject="Test from Synapse", body=body)
    try:
        senders.check(connection.kind, message)
    except OutboundError as error:
        raise ValidationError({"to": error.message}) from None
    return message
