"""Who has connected an account, and disconnecting one."""

from dataclasses import dataclass
from datetime import datetime

from django.db import models, transaction

from synapse.accounts.actors import Actor
from synapse.errors import Conflict
from workflows.connections import connections
from workflows.connections.consent import links, scopes
from workflows.connections.grants import grants
from workflows.models import Connection, Grant


class Status(models.TextChoices):
    CONNECTED = "connected"
    LAPSED = "lapsed"
    NOT_CONNECTED = "not_connected", "Not connected"


@dataclass(frozen=True)
class Account:
    """How the organization's, a tenant's or an end user's grant stands."""

    owner: str | None
    status: Status
    connected_at: datetime | None = None
    lapsed_at: datetime | None = None
    why_lapsed: str = ""
    scopes: tuple[str, ...] = ()
    missing_scopes: tuple[str, ...] = ()  # The connection asks for them, perhaps only since it was connected.
    can_refresh: bool = False

    @classmethod
    def of(cls, connection: Connection, grant: Grant | None, owner: connections.Owner | None = None) -> "Account":
        key = owner.key if owner else None
        if grant is None:
            return cls(key, Status.NOT_CONNECTED)
        given = scopes.split(grant.scopes)
        return cls(
            key,
            Status.LAPSED if grant.lapsed_at else Status.CONNECTED,
            connected_at=grant.connected_at,
            lapsed_at=grant.lapsed_at,
            why_lapsed=grant.get_lapse_display(),
            scopes=tuple(given),
            missing_scopes=tuple(scopes.missing(scopes.split(connection.config.get("oauth_scope", "")), given)),
            can_refresh=grant.can_refresh,
        )


def of(connection: Connection, owner: connections.Owner | None = None) -> Account:
    return Account.of(connection, grants.of(connection, owner).first(), owner)


@transaction.atomic
def disconnect(actor: Actor, connection: Connection, owner: connections.Owner | None = None) -> None:
    """Forget a grant, if there is one, and withdraw its owner's open links."""
    current = connection.locked()
    links.require_consent(current)
    if owner:
        links.withdraw(actor, current, owner)
    elif not current.is_shared:
        raise Conflict("This connection has no shared account. Disconnect a tenant or end user.", code="wrong_scope")
    grants.disconnect(actor, current, owner)
