"""“Try again now”: a person asks that a paused connection be tried before its pause is over."""

from django.db import transaction

from synapse.accounts.actors import Actor
from synapse.errors import Conflict
from workflows.models import Connection
from workflows.outages import gates


@transaction.atomic
def try_again(actor: Actor, connection: Connection) -> None:
    """Let the next call through at once. The connection stays paused until its service answers one."""
    if not connection.gates.filter(paused_since__isnull=False).exists():
        raise Conflict("This connection is not paused, so its calls go already.", code="not_paused")
    gates.reopen(connection)
    actor.record("connection.tried_again", connection.pk)
