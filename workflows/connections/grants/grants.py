"""Storing and removing grants."""

import hashlib
import json
from dataclasses import asdict
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from synapse import clock
from synapse.accounts import changes
from synapse.accounts.actors import Actor
from synapse.accounts.models import EndUser, Tenant
from synapse.errors import Conflict
from synapse.outbound.token_address import Token
from workflows.connections.grants import approvals, tokens
from workflows.connections.grants.clients import Client
from workflows.connections.grants.tokens import Tokens
from workflows.models import Connection, Credential, Grant, Scope
from workflows.outages import gates

AUTH = "oauth2_code"
BINDING_SETTINGS = ("auth", "url", "token_url", "client_id", "resource")  # A change to one ends every grant.
MOST_SCOPE_CHARACTERS = 10_000


def is_used_by(connection: Connection) -> bool:
    """Whether the connection signs in with a person's consent. A plug-in's `auth` setting is its own affair."""
    return connection.kind in (Connection.Kind.HTTP, Connection.Kind.MCP) and connection.config.get("auth") == AUTH


def binding(config: dict[str, Any]) -> str:
    """A digest of the settings that a grant is good for."""
    return hashlib.sha256(json.dumps([config.get(name) for name in BINDING_SETTINGS]).encode()).hexdigest()


def of(connection: Connection, owner: Tenant | EndUser | None = None) -> QuerySet[Grant]:
    """The grant of this tenant or end user, or else the organization's: one row or none."""
    whose: dict[str, Any] = {f"credential__{changes.kind_of(owner)}": owner} if owner else {"credential": None}
    return Grant.objects.filter(connection=connection.pk, **whose)


@transaction.atomic
def store(actor: Actor, connection: Connection, owner: Tenant | EndUser | None, issued: Token, client: Client) -> Grant:
    """Keep what a consent gave, in place of any earlier grant. `connection` is as it was when the code was exchanged.

    Connecting again may mean another account, so it voids the approvals that would use it.
    """
    current = connection.locked()
    if not is_used_by(current) or binding(current.config) != binding(connection.config):
        raise Conflict("The connection's settings have just changed. Connect again.", code="changed")
    if current.scope != (changes.kind_of(owner) if owner else Scope.INTERNAL):
        raise Conflict("Whose credentials this connection uses has changed. Connect again.", code="wrong_scope")
    credential = _credential(actor, current, owner) if owner else None
    replaced, _ = of(current, owner).delete()
    held = Tokens(client_secret="" if current.config.get("client_id") else client.secret).after(issued)
    scopes = issued.reply.get("scope")
    if not (isinstance(scopes, str) and scopes.isprintable()):  # Left out, they are those asked for.
        scopes = current.config.get("oauth_scope", "")
    grant = Grant(
        organization_id=current.organization_id,
        connection=current,
        credential=credential,
        given_for=binding(current.config),
        client={name: value for name, value in asdict(client).items() if name != "secret"},
        scopes=scopes[:MOST_SCOPE_CHARACTERS],
        can_refresh=bool(held.refresh),
        connected_at=clock.now(),
        renew_at=tokens.renew_at(issued, held),
    )
    grant.secret = held.as_secret()
    grant.save()
    if replaced:
        approvals.void(current, owner)
    if credential:
        actor.record("credential.connected", credential.pk)
    else:
        actor.record("connection.connected", current.pk)
    gates.reopen(current, credential)
    return grant


@transaction.atomic
def disconnect(actor: Actor, connection: Connection, owner: Tenant | EndUser | None = None) -> bool:
    """Forget a grant, and say whether there was one. The service is not told."""
    current = connection.locked()
    if (grant := of(current, owner).first()) is None:
        return False
    if grant.credential:
        changes.delete(actor, grant.credential)
    else:
        grant.delete()
        actor.record("connection.disconnected", current.pk)
    approvals.void(current, owner)  # Whoever connects next replaces nothing, and may be another account.
    return True


def clear(actor: Actor, connection: Connection) -> bool:
    """Forget all the grants of a locked connection, and say whether there were any."""
    count = connection.grants.count()
    if count:
        Credential.objects.filter(connection=connection, grant__isnull=False).delete()
        connection.grants.all().delete()
        actor.record("connection.grants_cleared", connection.pk, count=count)
    return count > 0


def _credential(actor: Actor, connection: Connection, owner: Tenant | EndUser) -> Credential:
    # Read afresh: a consent takes minutes. The watchdog repeats an erasure that overtakes this transaction.
    stored = type(owner).objects.filter(pk=owner.pk).first()
    if stored is None or (isinstance(stored, EndUser) and stored.erased_at):
        raise Conflict(f"This {owner._meta.verbose_name} has been removed.", code="erased")
    whose: dict[str, Any] = {"connection": connection, connection.scope: owner}
    return Credential.objects.filter(**whose).first() or changes.save(actor, Credential(**whose))
