"""Refreshing a grant once, however many runs on however many workers need it.

Many services take a refresh token only once, and end the whole grant if it comes again. So whoever refreshes holds a
lease on the grant's row, and the others wait for its result. A row lock would need a transaction that lasts through the
request, and a session's lock does not survive PgBouncer. A dead worker's lease runs out, and another asks again.
"""

import time
from datetime import timedelta
from functools import partial
from uuid import UUID, uuid4

from django.db import transaction
from django.db.models import Q
from django.db.models.functions import Now

from synapse import clock
from synapse.database import outages, pool
from synapse.outbound import OutboundError
from synapse.outbound.deadline import Deadline
from synapse.outbound.token_address import NoToken, Token
from workflows.connections.grants import lapses, tokens
from workflows.connections.grants.clients import Client
from workflows.connections.grants.tokens import Tokens
from workflows.models import Grant

REQUEST_SECONDS = 15  # Whatever time the call has left: giving up early could lose a rotated token.
LEASE = timedelta(seconds=REQUEST_SECONDS + 5)  # Short, so that a repeat falls within a service's grace period.
LONGEST_WAIT_SECONDS = 2 * LEASE.total_seconds()  # For a dead worker's lease, and then for the one who takes over.
FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 0.05, 0.5

# How services say that only a person can mend it: RFC 6749, OpenID Connect (Microsoft), GitHub and Slack.
_LAPSES = {
    "invalid_grant",
    *("interaction_required", "consent_required", "login_required"),
    "bad_refresh_token",
    *("invalid_refresh_token", "token_revoked"),
}


def read(pk: int) -> Grant:
    """The grant as it is now. Raises OutboundError if it is gone, or has lapsed for good."""
    grant = Grant.objects.filter(pk=pk).first()
    if grant is None:
        raise lapses.changed()
    if lapses.stops_calls(grant):
        raise lapses.lapsed(grant)
    return grant


def newer_than(stale: Grant, client: Client, deadline: Deadline) -> Grant:
    """The grant with later tokens than these, which are committed. It is refreshed unless someone else does that."""
    patience, pause = Deadline(min(deadline.seconds_left, LONGEST_WAIT_SECONDS)), FIRST_PAUSE_SECONDS
    while (grant := read(stale.pk)).refreshes == stale.refreshes:
        answer_by, lease = Deadline(REQUEST_SECONDS), uuid4()  # Before the lease begins, so that it ends first.
        if _take_lease(grant, lease):
            _refresh(grant, lease, client, answer_by)
        elif patience.passed:
            message = "Could not get an OAuth2 token. Another call is renewing the sign-in, and has had no answer."
            raise OutboundError(message, code="timeout", transient=True, turned_away="credential")
        else:
            pool.release()
            time.sleep(pause)
            pause = min(2 * pause, LONGEST_PAUSE_SECONDS)
    return grant


@transaction.atomic(durable=True)  # Inside another, nobody would see the lease, and a rollback would lose the tokens.
def _take_lease(grant: Grant, lease: UUID) -> bool:
    is_free = Q(leased_until=None) | Q(leased_until__lt=Now())
    as_read = Grant.objects.filter(is_free, pk=grant.pk, refreshes=grant.refreshes, lease=grant.lease, lapsed_at=None)
    return as_read.update(lease=lease, leased_until=Now() + LEASE) > 0


def _refresh(grant: Grant, lease: UUID, client: Client, answer_by: Deadline) -> None:
    """Store new tokens or a lapse, or else raise. `grant` is as it was before the lease was taken."""
    held, leased = Tokens.of(grant), Grant.objects.filter(pk=grant.pk, lease=lease)
    pool.release()
    try:
        issued = client.ask({"grant_type": "refresh_token", "refresh_token": held.refresh}, answer_by)
    except NoToken as error:
        has_lapsed = error.oauth_error in _LAPSES and not error.transient
        if has_lapsed:
            lapses.note(grant, Grant.Lapse.ANSWER_LOST if grant.lease else Grant.Lapse.REFUSED)
        leased.update(leased_until=None, lease=lease if error.maybe_issued else grant.lease)
        if not has_lapsed:
            raise
    else:
        outages.outlast(partial(_commit, grant, lease, issued, held.after(issued)))


@transaction.atomic
def _commit(before: Grant, lease: UUID, issued: Token, new: Tokens) -> None:
    """A worker that stalled past its lease may hold the only good tokens, so only later ones overrule them."""
    grant = Grant.objects.select_for_update(no_key=True).filter(pk=before.pk).first()
    if grant is None or (grant.lease != lease and grant.refreshes != before.refreshes):
        return
    grant.secret, grant.renew_at = new.as_secret(), tokens.renew_at(issued, new)
    grant.refreshes, grant.refreshed_at = grant.refreshes + 1, clock.now()
    grant.lapsed_at, grant.lapse = None, ""
    if grant.lease == lease:
        grant.lease, grant.leased_until = None, None
    grant.save()
