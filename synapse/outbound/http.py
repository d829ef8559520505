"""The one HTTP client. Everything Synapse sends over HTTP goes through this module."""

import logging
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from datetime import UTC
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import quote

import httpx2

from synapse import clock
from synapse.outbound import charsets
from synapse.outbound.deadline import Deadline
from synapse.outbound.errors import OutboundError
from synapse.outbound.exchanges import Exchange
from synapse.outbound.lines import Reuse
from synapse.outbound.redaction import Redactor
from synapse.outbound.transport import GuardedTransport

MAX_RESPONSE_BYTES = 10_000_000
MAX_REDIRECTS = 5
MAX_RETRY_AFTER_SECONDS = 3600
READ_METHODS = ("GET", "HEAD")

_STATUS_CODES = {401: "unauthorized", 403: "forbidden", 404: "not_found", 429: "rate_limited"}
# Refusals that are final, unless the reply names a time to come back. GitHub's rate limits answer 403.
_PASSING_WITH_A_WAIT = (403, 409, 413, 420, 423)

# These libraries log URLs and headers, and the URL of a Slack or Teams webhook is a secret.
for _library in ("httpx2", "httpcore2"):
    logging.getLogger(_library).setLevel(logging.WARNING)


def async_client(
    *, timeout_seconds: float = 600, max_bytes: int = MAX_RESPONSE_BYTES, headers: Mapping[str, str] | None = None
) -> httpx2.AsyncClient:
    """A guarded client for an SDK, good for one event loop. It follows no redirect.

    `timeout_seconds` bounds each request as a whole. `OutboundError.within` finds a failure that the SDK has wrapped.
    """
    return httpx2.AsyncClient(
        transport=GuardedTransport(timeout_seconds=timeout_seconds, max_bytes=max_bytes),
        headers={"User-Agent": "Synapse", **(headers or {})},
        timeout=timeout_seconds,
        trust_env=False,
    )


class HandingClient(httpx2.AsyncClient):
    """A client for an SDK that hands each request to `carry`. It keeps no cookie, so it may be used again."""

    carry: Callable[[httpx2.Request], Awaitable[httpx2.Response]]

    def __init__(self) -> None:
        nowhere = httpx2.AsyncBaseTransport()
        super().__init__(transport=nowhere, headers={"User-Agent": "Synapse"}, timeout=600, trust_env=False)

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        return await self.carry(request)


def ask_a_model(prepared: httpx2.Request, *, timeout_seconds: float) -> httpx2.Response:
    """Send, once, a request that a provider's SDK has built, and read its whole reply."""
    limits: dict[str, Any] = {"timeout_seconds": timeout_seconds, "max_bytes": MAX_RESPONSE_BYTES}
    return Exchange(prepared, reusing=Reuse.WHILE_FRESH, **limits).whole()


def request(
    method: str,
    url: str | httpx2.URL,
    *,
    timeout_seconds: float,
    headers: Mapping[str, str] | None = None,
    content: bytes | Iterator[bytes] | None = None,
    json: Any = None,
    form: Mapping[str, str] | None = None,
    max_bytes: int = MAX_RESPONSE_BYTES,
    check_address: Callable[[httpx2.URL], None] | None = None,
) -> httpx2.Response:
    """Send a request and read its whole reply, whatever the status. Only GET and HEAD follow redirects.

    The body is one of `content`, `json` and `form`. Headers hold only ASCII. `check_address` is called before the first
    request and before each redirect is followed, and raises to refuse it.
    """
    try:
        all_headers = httpx2.Headers({"User-Agent": "Synapse", "Accept": "*/*", "Accept-Encoding": "gzip"})
        all_headers.update(headers)
        first = httpx2.Request(method, url, headers=all_headers, content=content, json=json, data=form)
    except (httpx2.InvalidURL, ValueError):
        message = "The request's address, headers or body hold a character that cannot be sent."
        raise OutboundError(message, code="invalid_request") from None
    return _follow(first, Deadline(timeout_seconds), max_bytes, check_address)


def url_under(base: str, *parts: str) -> str:
    """`base`, with each part added as one segment of its path. No part can lead out of it, whatever it holds."""
    if wrong := [part for part in parts if part in ("", ".", "..")]:
        raise OutboundError(f"“{wrong[0]}” cannot be a part of an address.", code="invalid_request")
    url = httpx2.URL(base)
    path, mark, query = url.raw_path.decode().partition("?")
    path = "/".join([path.rstrip("/"), *(quote(part, safe="") for part in parts)])
    return str(url.copy_with(raw_path=f"{path}{mark}{query}".encode()))


def reach(address: str, *, timeout_seconds: float) -> None:
    """Connect to a URL's server and check its certificate, without making a request to that URL."""
    root = httpx2.Request("HEAD", httpx2.URL(address).copy_with(raw_path=b"/"))
    Exchange(root, timeout_seconds=timeout_seconds, max_bytes=0).reach()


def text_of(response: httpx2.Response) -> str:
    """A reply's body for quoting, in which a byte that cannot be read becomes U+FFFD."""
    return charsets.decode(response)[1]


def raise_for_status(response: httpx2.Response, *, secrets: Iterable[str] = ()) -> None:
    """Turn any reply but a success into an OutboundError that quotes it, without the secrets."""
    if not response.is_success:
        raise status_error(response, detail=Redactor(secrets).excerpt(text_of(response)))


def status_error(response: httpx2.Response, *, detail: str = "") -> OutboundError:
    """The error that a reply's status stands for: whether it may pass, and whether a write may have arrived."""
    status = response.status_code
    wait = retry_after(response.headers)
    if wait is None and status in (403, 429):
        wait = _rate_limit_reset(response.headers)
    postponed = wait is not None and status in _PASSING_WITH_A_WAIT
    code = _STATUS_CODES.get(status, "server_error" if response.is_server_error else "http_error")
    if response.has_redirect_location:
        method = response.request.method
        detail = f"Synapse follows no redirect of this {method} request. Give the connection the final address."
    # A gateway can answer 500, 502, 503 or 504 after the server behind it has acted, and 302 or 303 often follows a
    # write that worked. A 503 that names a time to come back is a deliberate refusal.
    refused = response.is_client_error or status in (301, 307, 308, 501, 505) or (status == 503 and wait is not None)
    answer = f"{response.request.url.host} answered {status} {httpx2.codes.get_reason_phrase(status)}".strip()
    return OutboundError(
        f"{answer}: {detail}" if detail else f"{answer}.",
        code="rate_limited" if postponed and status == 403 else code,
        transient=postponed or status in (408, 425, 429) or (response.is_server_error and status not in (501, 505)),
        maybe_accepted=not refused,
        retry_after=wait,
        status=status,
        turned_away="credential" if postponed or status in (429, 503, 529) else "",
    )


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that a Retry-After header asks for, whether it gives a number or a date."""
    value = headers.get("retry-after", "")
    try:
        if ":" not in value:
            return _bounded(float(value))
        moment = parsedate_to_datetime(value)  # HTTP's dates are in UTC, even in the form that does not say so.
        return _bounded((moment.replace(tzinfo=moment.tzinfo or UTC) - clock.now()).total_seconds())
    except (ValueError, TypeError, OverflowError):
        return None


def _rate_limit_reset(headers: Mapping[str, str]) -> float | None:
    """The seconds until a used-up allowance is renewed. Some APIs give those, and others a Unix time."""
    reset = headers.get("x-ratelimit-reset", "")
    if headers.get("x-ratelimit-remaining") != "0" or not reset.isdecimal():
        return None
    seconds = float(reset)
    return _bounded(seconds - clock.now().timestamp() if seconds > 1e9 else seconds)


def _bounded(seconds: float) -> float:
    return min(max(0.0, seconds), MAX_RETRY_AFTER_SECONDS)


def _follow(
    outgoing: httpx2.Request, deadline: Deadline, max_bytes: int, check_address: Callable[[httpx2.URL], None] | None
) -> httpx2.Response:
    for _ in range(MAX_REDIRECTS + 1):
        if check_address:
            check_address(outgoing.url)
        reusing = Reuse.FREELY if outgoing.method in READ_METHODS else Reuse.NEVER
        response = Exchange(
            outgoing, timeout_seconds=deadline.seconds_left, max_bytes=max_bytes, reusing=reusing
        ).whole()
        if not (response.has_redirect_location and outgoing.method in READ_METHODS):
            return response
        outgoing = _redirected(outgoing, response.headers["Location"])
    raise OutboundError(f"The request was redirected more than {MAX_REDIRECTS} times.", code="too_many_redirects")


def _redirected(previous: httpx2.Request, location: str) -> httpx2.Request:
    try:
        url = previous.url.join(location)
        same_origin = url.origin == previous.url.origin
    except (httpx2.InvalidURL, ValueError):
        raise OutboundError(f"{previous.url.host} redirected to an invalid address.", code="bad_response") from None
    # Any header might be a credential, so another origin gets only the ones known to be harmless.
    kept = set(previous.headers) - {"content-length"} if same_origin else {"user-agent", "accept", "accept-encoding"}
    return httpx2.Request(previous.method, url, headers={name: previous.headers[name] for name in kept})
