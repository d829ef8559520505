"""One-time links, with which a tenant or an end user connects their own account without signing in to Synapse."""

from datetime import timedelta

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse

from synapse import clock
from synapse.accounts import changes, tokens
from synapse.accounts.actors import Actor
from synapse.accounts.models import EndUser
from synapse.errors import Conflict, under_field
from synapse.formats import durations
from synapse.outbound.config import check_url
from workflows.connections import connections
from workflows.connections.grants import grants
from workflows.models import Connection, ConnectLink, ConsentRequest

PREFIX = "syc"
DEFAULT_LIFE = timedelta(days=1)
LONGEST_LIFE = timedelta(days=30)
_BATCH = 1000


def require_consent(connection: Connection) -> None:
    if not grants.is_used_by(connection):
        raise Conflict("This connection does not sign in with a person's consent.", code="no_consent")


@transaction.atomic
def mint(
    actor: Actor, connection: Connection, owner: str, *, expires_in: timedelta = DEFAULT_LIFE, return_url: str = ""
) -> tuple[ConnectLink, str]:
    """Make a link for the tenant or end user with this key. Return the row, and its address, which is not stored."""
    if not timedelta(0) < expires_in <= LONGEST_LIFE:
        raise ValidationError({"expires_in": f"A link can last from 1s to {durations.spell(LONGEST_LIFE)}."})
    if return_url:
        with under_field("return_url"):
            check_url(return_url)
    connection = connection.locked()
    require_consent(connection)
    whose = connections.owner(connection, owner)
    if isinstance(whose, EndUser) and whose.erased_at:
        raise Conflict("This end user has been erased.", code="erased")
    token = tokens.new(PREFIX)
    link = ConnectLink(
        connection=connection,
        digest=tokens.digest(token),
        return_url=return_url,
        expires_at=clock.now() + expires_in,
        **{connection.scope: whose},
    )
    return changes.save(actor, link), settings.SYNAPSE_PUBLIC_URL + reverse("connect_link", args=[token])


def find(token: str) -> ConnectLink | None:
    """The link, if it can still be used."""
    usable = ConnectLink.objects.filter(digest=tokens.digest(token), is_spent=False, expires_at__gt=clock.now())
    link = usable.select_related("organization", "connection", "tenant", "end_user").first()
    fits = link and grants.is_used_by(link.connection) and link.connection.scope == changes.kind_of(link.owner)
    return link if fits else None


def spend_all(connection: Connection, owner: connections.Owner) -> int:
    """End this owner's open links, so that an older one cannot replace the account. Return how many there were."""
    return unspent(connection).filter(**{changes.kind_of(owner): owner}).update(is_spent=True)


@transaction.atomic
def withdraw(actor: Actor, connection: Connection, owner: connections.Owner) -> None:
    if count := spend_all(connection.locked(), owner):
        actor.record("connection.links_withdrawn", connection.pk, count=count)


def unspent(connection: Connection) -> QuerySet[ConnectLink]:
    return connection.connect_links.filter(is_spent=False)


def delete_expired() -> bool:
    """Delete a batch of what has expired. A link stays while a sign-in that began with it may still come back."""
    requests = ConsentRequest.objects.filter(expires_at__lte=clock.now())
    links = ConnectLink.objects.filter(expires_at__lte=clock.now() - timedelta(hours=1))
    counts = [
        rows.filter(pk__in=list(rows.values_list("pk", flat=True)[:_BATCH])).delete()[0] for rows in (requests, links)
    ]
    return max(counts) >= _BATCH
