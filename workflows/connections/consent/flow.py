"""The authorization code flow with PKCE (RFC 6749, section 4.1, and RFC 7636): to the service, and back.

`browser` is a secret that only one browser sends. A `state` counts only with it, so nobody can be led to finish a
sign-in that someone else began.
"""

import base64
import hashlib
from collections.abc import Mapping
from dataclasses import asdict
from datetime import timedelta
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

from django.db import transaction
from django.utils.crypto import constant_time_compare, salted_hmac

from synapse import clock
from synapse.accounts import tokens
from synapse.accounts.actors import Actor
from synapse.errors import Conflict
from synapse.outbound import OutboundError
from synapse.outbound.deadline import Deadline
from synapse.outbound.token_address import NoToken, Token
from synapse.process import request_slots
from workflows.connections.consent import links, outcomes, providers
from workflows.connections.consent.outcomes import FAILED, Outcome
from workflows.connections.consent.providers import Provider
from workflows.connections.grants import grants
from workflows.connections.grants.clients import Client
from workflows.models import Connection, ConnectLink, ConsentRequest

LIFE = timedelta(minutes=30)
TIMEOUT_SECONDS = 20


def begin(connection: Connection, browser: str, link: ConnectLink | None = None) -> str:
    """Return the address of the service's sign-in page. Raises Conflict if there is none to be had."""
    links.require_consent(connection)
    if link is None and not connection.is_shared:
        raise Conflict("Each tenant or end user connects their own account, with a link.", code="wrong_scope")
    try:
        request = providers.choose(connection, Deadline(TIMEOUT_SECONDS))
    except OutboundError as error:
        raise Conflict(error.message, code=error.code) from None
    state = tokens.new("sys")
    request.link, request.expires_at = link, clock.now() + LIFE
    request.state_digest, request.browser_digest = tokens.digest(state), tokens.digest(browser)
    request.save()

    provider = Provider(**request.provider)
    challenge = base64.urlsafe_b64encode(hashlib.sha256(_verifier(state).encode()).digest()).decode().rstrip("=")
    own = {
        "response_type": "code",
        "client_id": provider.client_id,
        "redirect_uri": providers.redirect_url(),
        "scope": provider.scope,
        "state": state,
        "code_challenge": challenge,
        "code_challenge_method": "S256",
        "resource": provider.resource,
        "audience": connection.config.get("audience", ""),
    }
    # OpenID Connect ignores offline_access without this.
    usual = {"prompt": "consent"} if provider.issuer and "offline_access" in provider.scope.split() else {}
    further = dict(parse_qsl(connection.config.get("authorize_params", ""), keep_blank_values=True))
    return with_query(provider.authorize_url, usual | further | {name: own[name] for name in own if own[name]})


def with_query(address: str, values: Mapping[str, str]) -> str:
    """The address with these parameters, beside those of other names that it has."""
    parts = urlsplit(address)
    kept = [pair for pair in parts.query.split("&") if pair and pair.partition("=")[0] not in values]
    return parts._replace(query="&".join([*kept, urlencode(values, quote_via=quote)])).geturl()


def find(state: str) -> ConsentRequest | None:
    recent = ConsentRequest.objects.filter(state_digest=tokens.digest(state), expires_at__gt=clock.now())
    return recent.select_related("connection__organization", "link").first()


def began_in(request: ConsentRequest, browser: str) -> bool:
    return constant_time_compare(request.browser_digest, tokens.digest(browser))


def finish(actor: Actor, request: ConsentRequest, answer: Mapping[str, str]) -> Outcome | None:
    """Act on the query that the service sent the browser back with, once.

    A repeat gets the first outcome, or None while that is still being worked out.
    """
    row = ConsentRequest.objects.filter(pk=request.pk)
    if not row.filter(is_answered=False).update(is_answered=True):
        return Outcome(**request.outcome) if request.outcome else None
    try:
        outcome = _act_on(actor, request, answer)
    except Conflict as refusal:
        outcome = Outcome(FAILED, refusal.message)
    with transaction.atomic():
        row.update(outcome=asdict(outcome))
        if outcome.status != outcomes.CONNECTED:
            actor.record(f"connection.consent_{outcome.status}", request.connection_id)
        if outcome.status == FAILED:  # The client that Synapse registered may be the cause.
            request.connection.consent_requests.filter(has_registered=True).update(has_registered=False)
    return outcome


def _act_on(actor: Actor, request: ConsentRequest, answer: Mapping[str, str]) -> Outcome:
    connection, provider = request.connection, Provider(**request.provider)
    _check_still_wanted(request, connection)
    service = providers.service_name(connection)
    if provider.issuer and answer.get("iss", None if provider.names_itself else provider.issuer) != provider.issuer:
        return Outcome(FAILED, f"The answer did not come from the sign-in server of {service}, so it was not used.")
    if answer.get("error"):
        return outcomes.refused(service, answer["error"], answer.get("error_description", ""))
    if not answer.get("code"):
        return Outcome(FAILED, f"{service} sent you back without an answer, so nothing has changed.")

    secret = request.secret if provider.is_registered else connection.secret
    client = Client(provider.token_url, provider.client_id, secret, provider.client_auth, provider.resource)
    form = {
        "grant_type": "authorization_code",
        "code": answer["code"],
        "redirect_uri": providers.redirect_url(),
        "code_verifier": _verifier(answer["state"]),
    }
    try:
        with request_slots.aside():
            issued = client.ask(form, Deadline(TIMEOUT_SECONDS))
    except NoToken as error:
        return outcomes.no_token(service, error)
    _keep(actor, request, issued, client)
    return outcomes.connected(service, provider.scope, issued)


@transaction.atomic
def _keep(actor: Actor, request: ConsentRequest, issued: Token, client: Client) -> None:
    current = request.connection.locked()  # So of two sign-ins with one link, the second finds it spent.
    _check_still_wanted(request, current)
    owner = request.link.owner if request.link else None
    if owner:
        links.spend_all(current, owner)
    grants.store(actor, current, owner, issued, client)


def _check_still_wanted(request: ConsentRequest, connection: Connection) -> None:
    if request.settings_digest != providers.settings_digest(connection):
        raise Conflict("The connection's settings changed while you were signing in, so this sign-in was not used.")
    if request.link_id and not links.unspent(connection).filter(pk=request.link_id).exists():
        raise Conflict("The link was used or withdrawn while you were signing in, so this sign-in was not used.")


def _verifier(state: str) -> str:
    """PKCE's secret. It is derived with SECRET_KEY, so it is stored nowhere."""
    return salted_hmac("synapse.consent.pkce", state, algorithm="sha256").hexdigest()
