"""GET a public address, within the connection's `allowed_hosts`."""

import re
from collections.abc import Mapping
from typing import Any

import httpx2

from synapse.outbound import Endpoint, OutboundError, http
from synapse.outbound.redaction import Redactor
from workflows.connections.http import client
from workflows.connections.http.replies import Reply
from workflows.connections.web import hosts

SIGN_IN_HEADERS = ("authorization", "proxy-authorization", "cookie")
NO_SIGN_IN = "A “Public web” connection sends no credentials. For a site that needs them, add an “HTTP API” connection."

_WHOLE = re.compile(r"https?://[^/?#]", re.IGNORECASE)


def get(
    endpoint: Endpoint,
    address: str,
    *,
    query: Mapping[str, Any] | None = None,
    headers: Mapping[str, Any] | None = None,
    timeout_seconds: float,
    max_bytes: int = http.MAX_RESPONSE_BYTES,
) -> Reply:
    """Any status but 2xx raises."""
    url, given = locate(address, query or {}), client.checked_headers(headers or {})
    if any(name in given for name in SIGN_IN_HEADERS):
        raise OutboundError(NO_SIGN_IN, code="invalid_request")
    visited: list[str] = []

    def check(each: httpx2.URL) -> None:
        check_host(endpoint.config, each, redirected_by=visited[-1] if visited else "")
        visited.append(hosts.of(each))

    try:
        response = http.request(
            "GET", url, headers=given, timeout_seconds=timeout_seconds, max_bytes=max_bytes, check_address=check
        )
        http.raise_for_status(response)
    except OutboundError as error:
        if error.transient and visited[-1:] != visited[:1]:
            error.turned_away = "recipient"  # The host that redirected is well, and its other links may be too.
        raise
    return Reply(response, Redactor(()))


def locate(address: str, query: Mapping[str, Any]) -> httpx2.URL:
    """A whole address with the query added, and without its fragment, which is never sent."""
    address = address.strip().partition("#")[0]
    if not _WHOLE.match(address):
        shown = Redactor(()).excerpt(address[:100])
        raise OutboundError(
            f"“{shown}” is not a whole address that starts with https:// or http://.", code="invalid_path"
        )
    try:
        url = httpx2.URL(address)
        if url.userinfo:
            raise OutboundError(f"The address holds a user name. {NO_SIGN_IN}", code="invalid_path")
        return client.with_query(url, client.parameters(query), may_repeat=False)
    except (httpx2.InvalidURL, ValueError):
        raise OutboundError(client.NOT_A_URL, code="invalid_path") from None


def check_host(config: Mapping[str, Any], url: httpx2.URL, *, redirected_by: str = "") -> None:
    if not hosts.allow(config.get("allowed_hosts", []), url):
        host = hosts.of(url)[:300] or "an address with no host"
        subject = f"{redirected_by} redirected to {host}, which" if redirected_by else host
        message = f"{subject} is not among the connection's allowed hosts. An admin can add it."
        raise OutboundError(message, code="host_not_allowed")
