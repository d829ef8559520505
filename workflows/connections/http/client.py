"""An HTTP API under one base address."""

import json
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote, urlencode

import httpx2

from synapse.outbound import Endpoint, OutboundError, http
from synapse.outbound.deadline import Deadline
from synapse.outbound.redaction import Redactor
from workflows.connections import auth
from workflows.connections.http import replies

MAX_BODY_BYTES = 10_000_000
# Set by the client. `Host` could also steer the credential to another site behind the same address.
RESERVED_HEADERS = {"host", "content-length", "transfer-encoding", "connection", "upgrade", "accept-encoding"}
NOT_A_URL = "The path or query is too long, or holds a line break or another character that a URL cannot."


def call(
    endpoint: Endpoint,
    *,
    method: str = "GET",
    path: str = "",
    query: Mapping[str, Any] | None = None,
    headers: Mapping[str, Any] | None = None,
    body: Any = None,
    timeout_seconds: float,
    idempotency_key: str | None = None,
) -> dict[str, Any]:
    """Make one request, and return the reply as `replies.result` gives it. Any status but 2xx raises."""
    request: dict[str, Any] = {"method": method, "path": path, "query": query, "headers": headers, "body": body}
    reply = exchange(endpoint, **request, timeout_seconds=timeout_seconds, idempotency_key=idempotency_key)
    return replies.result(*reply)


def exchange(
    endpoint: Endpoint,
    *,
    method: str = "GET",
    path: str = "",
    query: Mapping[str, Any] | None = None,
    headers: Mapping[str, Any] | None = None,
    body: Any = None,
    timeout_seconds: float,
    idempotency_key: str | None = None,
    max_bytes: int = http.MAX_RESPONSE_BYTES,
) -> replies.Reply:
    """As `call`, but return the reply as it came."""
    deadline = Deadline(timeout_seconds)
    url = locate(endpoint.config["url"], path, query or {})
    given = {"accept": "application/json, */*;q=0.8", **checked_headers(headers or {})}
    content = _content(body, given)
    if idempotency_key:
        given["idempotency-key"] = idempotency_key

    def attempt(sign_in: auth.SignIn) -> replies.Reply:
        signed = given | {name.lower(): value for name, value in sign_in.headers.items()}
        response = http.request(
            method.upper(),
            url,
            headers=signed,
            content=content,
            timeout_seconds=deadline.seconds_left,
            max_bytes=max_bytes,
        )
        http.raise_for_status(response, secrets=sign_in.secrets)
        return replies.Reply(response, Redactor(sign_in.secrets))

    return auth.signed_in(endpoint, deadline, attempt)


def locate(base_url: str, path: str, query: Mapping[str, Any]) -> httpx2.URL:
    """`path` goes under the base address. A whole URL, such as a next page's, must be on the same origin."""
    base = httpx2.URL(base_url)
    location, _, own_query = path.partition("?")
    if ".." in re.split(r"[/\\;]", unquote(unquote(location))):
        raise OutboundError("A path cannot contain `..`.", code="invalid_path")
    if "#" in path:
        raise OutboundError("A path cannot contain `#`. Write it as %23.", code="invalid_path")
    whole = re.match(r"https?://", path, re.IGNORECASE)
    try:
        if whole:
            url = httpx2.URL(path)
        else:
            root = str(base.copy_with(query=None, fragment=None))
            # A server's own link to its next page, such as /v2/tickets?page=2, repeats the base address's path.
            location = location.removeprefix(f"{base.path.rstrip('/')}/")
            under = f"{root.rstrip('/')}/{location.lstrip('/')}" if location else root
            url = httpx2.URL(f"{under}?{own_query}" if own_query else under)
        if url.origin != base.origin or url.userinfo:
            raise OutboundError(f"The URL is not on this connection's server, {base.host}.", code="invalid_path")
        return with_query(url, base.params.merge(parameters(query)), may_repeat=bool(whole))
    except (httpx2.InvalidURL, ValueError):
        raise OutboundError(NOT_A_URL, code="invalid_path") from None


def parameters(query: Mapping[str, Any]) -> httpx2.QueryParams:
    return httpx2.QueryParams({name: _query_values(value) for name, value in query.items() if value is not None})


def with_query(url: httpx2.URL, added: httpx2.QueryParams, *, may_repeat: bool) -> httpx2.URL:
    """What the URL already says stays byte for byte: a next page's cursor may be signed."""
    if not may_repeat and (twice := sorted(set(added) & set(url.params))):
        raise OutboundError(f"The query parameter {twice[0]} is also in the path. Give it once.", code="invalid_path")
    pairs = [(name, value) for name, value in added.multi_items() if name not in url.params]
    return url.copy_with(query=b"&".join(filter(None, [url.query, urlencode(pairs).encode()])) or None)


def _query_values(value: Any) -> list[str]:
    return [_text(item) for item in (value if isinstance(value, list) else [value])]


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, sort_keys=True)


def checked_headers(headers: Mapping[str, Any]) -> dict[str, str]:
    given = {name.lower(): _text(value).strip() for name, value in headers.items() if value is not None}
    for name, value in given.items():
        if name in RESERVED_HEADERS or not re.match(auth.HEADER_NAME, name):
            raise OutboundError(f"A step cannot set the header {name!r}.", code="invalid_request")
        if not (value.isascii() and value.isprintable()):
            raise OutboundError(f"The header {name} must be one line of ASCII text.", code="invalid_request")
    return given


def _content(body: Any, headers: dict[str, str]) -> bytes | None:
    """Text is sent as it is. Anything else is JSON, or a form if the Content-Type says so."""
    if body is None:
        return None
    media_type = headers.setdefault(
        "content-type", "text/plain; charset=utf-8" if isinstance(body, str) else "application/json"
    )
    if isinstance(body, dict) and "x-www-form-urlencoded" in media_type:
        body = urlencode({name: _query_values(value) for name, value in body.items() if value is not None}, doseq=True)
    content = _text(body).encode(errors="replace")
    if len(content) > MAX_BODY_BYTES:
        raise OutboundError(
            f"The request's body is over the limit of {MAX_BODY_BYTES:,} bytes.", code="request_too_large"
        )
    return content
