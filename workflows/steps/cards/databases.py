"""What a card knows of a step's database: its tables, and the choices behind its query."""

import json
import time
from dataclasses import dataclass, field
from functools import lru_cache

from django.core.exceptions import ValidationError

from synapse.accounts.roles import Right
from synapse.errors import Conflict, message_of
from synapse.outbound import kinds
from workflows import queries
from workflows.connections.databases import tables
from workflows.connections.databases.base import Database
from workflows.forms import Spot
from workflows.forms.spot import mapping
from workflows.models import Connection
from workflows.queries import Choices, Source, reading

REMEMBERED_SECONDS = 60  # Every card is drawn again after each edit, which must not ask the database each time.


@dataclass(frozen=True, eq=False)
class Listing:
    sources: dict[str, Source] = field(default_factory=dict)
    is_truncated: bool = False
    fault: str = ""


def listing(spot: Spot, body: object) -> Listing:
    """The tables of the connection that a `sql` step's body names. Only an author may see them."""
    connection = spot.catalog.connections.get(str(mapping(body).get("connection")))
    if not (connection and isinstance(kinds.of(connection.kind), Database) and spot.actor.may(Right.AUTHOR)):
        return Listing()
    return _listing(connection, connection.revision, int(time.monotonic() // REMEMBERED_SECONDS))


def chosen(spot: Spot, body: object) -> tuple[Choices, Source] | None:
    """The choices that give a `sql` step's query, and their table. The database is not asked about plain SQL."""
    if not reading.has_the_layout(mapping(body).get("query")):
        return None
    return _read(listing(spot, body), json.dumps(body), spot.actor.organization.timezone)


def first_owner(connection: Connection) -> str:
    """Where each tenant or end user has a credential, the key of the one whose tables stand for everyone's."""
    if connection.is_shared:
        return ""
    key = f"{connection.scope}__key"
    return connection.credentials.order_by(key).values_list(key, flat=True).first() or ""


@lru_cache(maxsize=100)
def _read(found: Listing, body: str, zone: str) -> tuple[Choices, Source] | None:
    """Remembered, since each field of each later card may ask."""
    choices = queries.read(json.loads(body), found.sources, zone=zone)
    return (choices, found.sources[choices.table]) if choices else None


@lru_cache(maxsize=16)
def _listing(connection: Connection, revision: int, minute: int) -> Listing:
    owner = first_owner(connection)
    if not connection.is_shared and not owner:
        return Listing(fault=f"No {connection.scope.replace('_', ' ')} has a credential for it yet.")
    try:
        found = tables.of(connection, owner=owner)
    except (Conflict, ValidationError) as refusal:
        return Listing(fault=message_of(refusal))
    return Listing(queries.sources(connection.kind, found["tables"]), found["truncated"])
