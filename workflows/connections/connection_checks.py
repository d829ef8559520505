"""An administrator's test of a connection. It changes nothing outside, unless asked to send a test message."""

import uuid
from dataclasses import dataclass

from django.core.exceptions import ValidationError
from django.db import models, transaction

from synapse.accounts.actors import Actor
from synapse.accounts.models import EndUser, Tenant
from synapse.channels import senders
from synapse.channels.base import Channel
from synapse.errors import Conflict
from synapse.outbound import Endpoint, Message, OutboundError, kinds
from synapse.outbound.deadline import Deadline
from synapse.outbound.probing import Unproven
from synapse.process import request_slots
from workflows.connections import connections
from workflows.connections.grants import grants, using
from workflows.models import Connection

TIMEOUT_SECONDS = 15

_ADVICE = {
    "unauthorized": "Check the secret, and how the connection signs in.",
    "forbidden": "Check the secret, and what its account may do.",
    "not_found": "Check the address, with its path.",
    "host_not_found": "Check the address for a typing mistake.",
    "connection_failed": "Check the address and the port, and that the server is running.",
}


class Verdict(models.TextChoices):
    WORKS = "works"
    UNPROVEN = "unproven"  # Nothing failed, but the test cannot tell that a run would work.
    FAILS = "fails"


@dataclass(frozen=True)
class CheckResult:
    ok: bool  # Nothing failed.
    code: str
    detail: str

    @property
    def verdict(self) -> Verdict:
        if not self.ok:
            return Verdict.FAILS
        return Verdict.UNPROVEN if isinstance(self.detail, Unproven) else Verdict.WORKS


def run(actor: Actor, connection: Connection, *, owner: str = "", send: bool = False, to: str = "") -> CheckResult:
    """Probe the connection or, with `send` or `to`, send a test message through it.

    `owner` is the key of the tenant or end user whose credential a scoped connection is tried with.
    """
    if missing := kinds.why_missing(connection.kind):
        return CheckResult(False, "plugin_missing", missing)
    whose = whose_credential(connection, owner)
    message = _message(actor, connection, to) if send or to else None
    with transaction.atomic():
        actor.record("connection.tested", connection.pk or "", key=connection.key, with_message=message is not None)
    try:
        endpoint = endpoint_of(connection, whose)
        with request_slots.aside():
            return CheckResult(True, "ok", _try(endpoint, message))
    except OutboundError as error:
        return failure(error)


def whose_credential(connection: Connection, owner: str) -> connections.Owner | None:
    if not connection.is_shared and not owner:
        raise ValidationError({"owner": f"Say which {connection.scope.replace('_', ' ')}'s credential to try."})
    return connections.owner(connection, owner) if owner else None


def endpoint_of(connection: Connection, whose: connections.Owner | None) -> Endpoint:
    # From `connections.with_own_secret`. A stored one has none, unless it is an OAuth2 client's.
    if whose and connection.encrypted_secret and not grants.is_used_by(connection):
        return Endpoint(connection.kind, connection.config, connection.secret)
    return connections.endpoint(
        connection,
        tenant=whose if isinstance(whose, Tenant) else None,
        end_user=whose if isinstance(whose, EndUser) else None,
    )


def failure(error: OutboundError, advice: str = "") -> CheckResult:
    """A failed test's result. The advice comes first, because the error may end in whatever the server said."""
    return CheckResult(False, error.code, f"{advice or _ADVICE.get(error.code, '')} {error.message}".strip())


def _try(endpoint: Endpoint, message: Message | None) -> str:
    if message is None:
        using.renew(endpoint, Deadline(TIMEOUT_SECONDS))
        with kinds.guarded(endpoint):
            found = kinds.installed(endpoint.kind).probe(endpoint, timeout_seconds=TIMEOUT_SECONDS)
        return found or Unproven("The test did not say what it found.")
    senders.send(endpoint, message, key=f"test:{uuid.uuid4()}", timeout_seconds=TIMEOUT_SECONDS)
    channel: Channel = kinds.able(endpoint.kind, Channel)
    return channel.test_accepted


def _message(actor: Actor, connection: Connection, to: str) -> Message:
    channel = kinds.of(connection.kind)
    if not isinstance(channel, Channel):
        raise ValidationError({"send": f"A connection of the kind “{channel.title}” sends no messages."})
    if actor.organization.frozen:
        raise Conflict("The organization is frozen, so no test message is sent.", code="frozen")
    if channel.has_recipients and not to:
        raise ValidationError({"to": "Say who gets the test message."})
    message = channel.test_message(connection.key, to)
    try:
        senders.check(connection.kind, message)
    except OutboundError as error:
        raise ValidationError({"to": error.message}) from None
    return message
