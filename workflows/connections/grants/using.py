"""Making a call with a grant's access token."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

from django import db

from synapse import clock
from synapse.accounts.models import EndUser, Tenant
from synapse.database import outages, pool
from synapse.errors import Conflict
from synapse.outbound import Endpoint, OutboundError
from synapse.outbound.deadline import Deadline
from workflows.connections.grants import grants, lapses, refreshing
from workflows.connections.grants.clients import Client
from workflows.connections.grants.tokens import Tokens
from workflows.models import Connection, Grant

Result = TypeVar("Result")


def grant_for(connection: Connection, owner: Tenant | EndUser | None) -> int:
    """The id of the grant that a call is to use. Raises OutboundError, saying who must connect, if there is none."""
    grant = grants.of(connection, owner).first()
    if grant is None:
        raise lapses.not_connected(connection, owner)
    if lapses.stops_calls(grant):
        raise lapses.lapsed(grant)
    return grant.pk


def with_token(endpoint: Endpoint, deadline: Deadline, call: Callable[[str, list[str]], Result]) -> Result:
    """Make a call with the access token and the secrets to redact. One refresh at most: when due, or on a 401."""
    with _before_a_call():
        grant, held, client = _read(endpoint)
    secrets = [*held.secrets, *client.secrets]
    if not _is_due(grant):
        try:
            result = call(held.access, secrets)
        except OutboundError as error:
            if error.status != 401 or error.maybe_accepted:
                raise
        else:
            if grant.lapsed_at:
                with suppress(db.OperationalError, db.InterfaceError):  # Not worth losing the answer for.
                    lapses.withdraw(grant)
            return result
    with _before_a_call():
        if not grant.can_refresh:
            lapses.note(grant, Grant.Lapse.ENDED)
            grant.lapse = Grant.Lapse.ENDED
            raise lapses.lapsed(grant)
        renewed = Tokens.of(refreshing.newer_than(grant, client, deadline))
    if deadline.passed:  # A refresh takes the time that it needs, but a write must not go out late.
        raise OutboundError("Getting an OAuth2 token took too long.", code="timeout", transient=True)
    return call(renewed.access, [*renewed.secrets, *secrets])


def refresh_if_due(endpoint: Endpoint) -> None:
    """For a write, before it is marked as being sent: a worker that dies while it refreshes then leaves no doubt."""
    if endpoint.grant is not None:
        with _before_a_call():
            grant, _, client = _read(endpoint)
            if _is_due(grant):
                refreshing.newer_than(grant, client, Deadline(refreshing.LONGEST_WAIT_SECONDS))


def renew(endpoint: Endpoint, deadline: Deadline) -> None:
    """For a test: refresh now, if it can. Only a refresh shows whether the client secret and the consent still hold."""
    if endpoint.grant is not None:
        with _before_a_call():
            grant, _, client = _read(endpoint)
            if grant.can_refresh:
                refreshing.newer_than(grant, client, deadline)


def _read(endpoint: Endpoint) -> tuple[Grant, Tokens, Client]:
    if endpoint.grant is None:
        raise OutboundError("No account is connected.", code=lapses.NOT_CONNECTED)
    grant = refreshing.read(endpoint.grant)
    if grant.given_for != grants.binding(endpoint.config):
        raise lapses.changed()
    held = Tokens.of(grant)
    return grant, held, Client(**grant.client, secret=held.client_secret).as_now_set(endpoint.config, endpoint.secret)


def _is_due(grant: Grant) -> bool:
    return grant.renew_at is not None and clock.now() >= grant.renew_at


@contextmanager
def _before_a_call() -> Iterator[None]:
    """Around work on the grant's row. Nothing has been sent, so its failure must not leave a write in doubt."""
    try:
        yield
    except Conflict as unreadable:
        raise OutboundError(unreadable.message, code=unreadable.code) from None
    except db.Error as error:
        if not outages.is_outage(error):
            raise
        message = "The connection's sign-in could not be read, because Synapse's database is not answering."
        raise OutboundError(message, code="database_unavailable", transient=True) from None
    finally:
        pool.release()
