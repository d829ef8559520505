"""OAuth2 client-credentials tokens (RFC 6749, section 4.4), kept in this process's memory until they expire."""

import base64
import functools
import threading
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any
from urllib.parse import quote_plus, urlsplit

import httpx2

from synapse import clock
from synapse.outbound import OutboundError, http
from synapse.outbound.deadline import Deadline

MAX_KEPT_TOKENS = 10_000
ASSUMED_LIFE_SECONDS = 300
LONGEST_LIFE_SECONDS = 86_400
RENEW_AFTER = 0.9  # of a token's life


@dataclass(frozen=True)
class Client:
    """All that a token depends on. The secret is part of it, so two tenants never share a token."""

    token_url: str
    id: str
    secret: str = field(repr=False)
    scope: str
    audience: str
    in_body: bool
    resource: str = ""  # As the connection's settings give it.
    mcp_server: str = ""  # The resource otherwise: MCP requires a token request to name the server (RFC 8707).

    @classmethod
    def of(cls, config: dict[str, Any], client_id: str, secret: str, *, is_mcp: bool = False) -> "Client":
        return cls(
            token_url=config["token_url"],
            id=client_id,
            secret=secret,
            scope=config.get("oauth_scope", ""),
            audience=config.get("audience", ""),
            in_body=config.get("client_auth") == "body",
            resource=config.get("resource", ""),
            mcp_server=_canonical(config["url"]) if is_mcp else "",
        )

    @property
    def basic(self) -> str:
        return base64.b64encode(f"{quote_plus(self.id)}:{quote_plus(self.secret)}".encode()).decode()

    @property
    def secrets(self) -> list[str]:
        return [self.secret, self.basic]


class _Slot:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.held: tuple[str, datetime] | None = None  # A token and when to renew it.


def kept_token(client: Client) -> str:
    held = _slot(client).held
    return held[0] if held and clock.now() < held[1] else ""


def new_token(client: Client, deadline: Deadline, *, replacing: str) -> str:
    """Fetch a token, unless another thread just has."""
    slot = _slot(client)
    if not slot.lock.acquire(timeout=deadline.seconds_left):
        raise OutboundError("Getting an OAuth2 token took too long.", code="timeout", transient=True)
    try:
        if (token := kept_token(client)) and token != replacing:
            return token
        slot.held = None
        token, life_seconds = _fetch(client, deadline)
        slot.held = (token, clock.now() + timedelta(seconds=life_seconds * RENEW_AFTER))
        return token
    finally:
        slot.lock.release()


@functools.lru_cache(maxsize=MAX_KEPT_TOKENS)
def _slot(client: Client) -> _Slot:
    return _Slot()


def _fetch(client: Client, deadline: Deadline) -> tuple[str, float]:
    try:
        response = _ask(client, client.resource or client.mcp_server, deadline)
        refused = response.status_code in (400, 403) and not http.status_error(response).transient
        if refused and client.mcp_server and not client.resource:
            response = _ask(client, "", deadline)  # Microsoft Entra, for one, refuses a resource beside a scope.
        http.raise_for_status(response, secrets=client.secrets)
    except OutboundError as error:
        # Whatever became of this request, the call that wanted the token was never made.
        raise OutboundError(
            f"Could not get an OAuth2 token. {error}",
            code="unauthorized" if error.status == 400 else error.code,
            transient=error.transient,
            retry_after=error.retry_after,
            turned_away=error.turned_away or ("credential" if error.transient else ""),
        ) from None
    try:
        grant = response.json()
        life_seconds = int(float(grant.get("expires_in") or ASSUMED_LIFE_SECONDS))
        if token := grant["access_token"].strip():
            return token, min(max(life_seconds, 0), LONGEST_LIFE_SECONDS)
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError):
        pass
    raise OutboundError("The token address did not answer with an OAuth2 token. Check it.", code="bad_response")


def _ask(client: Client, resource: str, deadline: Deadline) -> httpx2.Response:
    form = {
        "grant_type": "client_credentials",
        "scope": client.scope,
        "audience": client.audience,
        "resource": resource,
    }
    headers = {"Accept": "application/json"}
    if client.in_body:
        form |= {"client_id": client.id, "client_secret": client.secret}
    else:
        headers["Authorization"] = f"Basic {client.basic}"
    given = {name: value for name, value in form.items() if value}
    return http.request("POST", client.token_url, headers=headers, form=given, timeout_seconds=deadline.seconds_left)


def _canonical(address: str) -> str:
    """An MCP server's canonical URI: scheme and host in lower case, and no fragment."""
    parts = urlsplit(address)
    return parts._replace(netloc=parts.netloc.lower(), fragment="").geturl()
