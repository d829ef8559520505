"""The transport under every outbound HTTP request: checked address, total deadline, cap on the decoded reply."""

import asyncio
import functools
import os
import ssl
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing, asynccontextmanager, contextmanager
from pathlib import Path
from typing import Any

import certifi
import httpx2

from synapse.outbound import addresses
from synapse.outbound.errors import OutboundError


@functools.cache
def tls_context() -> ssl.SSLContext:
    """The TLS settings that every client shares. A client that would change them takes a `new_tls_context`."""
    return new_tls_context()


def new_tls_context() -> ssl.SSLContext:
    """Trusts the system's authorities, and beside them those of SSL_CERT_FILE and SSL_CERT_DIR."""
    context = httpx2.create_ssl_context(trust_env=False)  # Left to the library, either variable hides the system's.
    if directory := os.environ.get("SSL_CERT_DIR"):
        context.load_verify_locations(capath=directory)
    if file := os.environ.get("SSL_CERT_FILE"):
        try:
            context.load_verify_locations(file)
        except OSError:
            message = "SSL_CERT_FILE does not name a readable file of PEM certificates. Whoever runs Synapse sets it."
            raise OutboundError(message, code="tls_failed") from None
    return context


@contextmanager
def authorities_file() -> Iterator[str]:
    """The path of one PEM file with the authorities of `tls_context`, for libpq, which takes no more than one."""
    tls_context()  # Refuses an SSL_CERT_FILE that cannot be read.
    system = Path(ssl.get_default_verify_paths().openssl_cafile)
    paths = [system if system.is_file() else Path(certifi.where())]
    if file := os.environ.get("SSL_CERT_FILE"):
        paths.append(Path(file))
    if directory := os.environ.get("SSL_CERT_DIR"):
        paths += Path(directory).glob("????????.[0-9]")  # The names under which OpenSSL looks.
    with tempfile.NamedTemporaryFile(suffix=".pem") as bundle:
        bundle.write(b"\n".join(path.read_bytes() for path in paths if path.is_file()))
        bundle.flush()
        yield bundle.name


class GuardedTransport(httpx2.AsyncBaseTransport):
    """Fails only with OutboundError."""

    def __init__(self, *, timeout_seconds: float, max_bytes: int) -> None:
        self.timeout_seconds = timeout_seconds
        self.max_bytes = max_bytes
        # No connection is reused: a request lost on a stale one could not be told from one that arrived.
        self.network = httpx2.AsyncHTTPTransport(
            verify=tls_context(),
            limits=httpx2.Limits(max_keepalive_connections=0),
            socket_options=addresses.KEEP_ALIVE,
        )

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        return await _Exchange(self, request).begin()

    async def aclose(self) -> None:
        await self.network.aclose()


class _Exchange(httpx2.AsyncByteStream):
    """One request, and then the stream of its reply."""

    def __init__(self, transport: GuardedTransport, request: httpx2.Request) -> None:
        self.transport = transport
        self.request = request
        self.host = request.url.raw_host.decode()
        self.deadline = asyncio.get_running_loop().time() + transport.timeout_seconds
        self.sent = False

    async def begin(self) -> httpx2.Response:
        async with self._in_time():
            self.reply = await self._send()
        headers = self.reply.headers.copy()
        if headers.pop("Content-Encoding", None):  # The stream below is already decoded.
            headers.pop("Content-Length", None)
        return httpx2.Response(self.reply.status_code, headers=headers, stream=self)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async with aclosing(self.reply.aiter_bytes()) as chunks:
            while True:
                async with self._in_time():
                    chunk = await anext(chunks, None)
                if chunk is None:
                    return
                size += len(chunk)
                if size > self.transport.max_bytes:
                    message = f"The reply from {self.host} is over the limit of {self.transport.max_bytes:,} bytes."
                    raise self._error(f"{message} Ask for less at a time.", "response_too_large")
                yield chunk

    async def aclose(self) -> None:
        await self.reply.aclose()

    async def _send(self) -> httpx2.Response:
        url = self.request.url
        if url.scheme not in ("http", "https") or not self.host or (url.port or 0) > 65535:
            raise self._error("The address must be an http:// or https:// URL.", "invalid_request")
        port = url.port or (443 if url.scheme == "https" else 80)
        *others, last = await asyncio.wrap_future(addresses.lookups.submit(addresses.look_up, self.host, port))
        for address in others:
            try:
                return await self._send_to(address, connect_seconds=addresses.NEXT_ADDRESS_SECONDS)
            except (httpx2.ConnectError, httpx2.ConnectTimeout):
                continue
        return await self._send_to(last, connect_seconds=None)

    async def _send_to(self, address: str, *, connect_seconds: float | None) -> httpx2.Response:
        """Connect to the address that was checked. The Host header and the certificate still go by the name."""
        pinned = httpx2.Request(
            self.request.method,
            self.request.url.copy_with(host=address),
            headers=self.request.headers,
            stream=self.request.stream,
            extensions={"sni_hostname": self.host, "timeout": {"connect": connect_seconds}, "trace": self._note},
        )
        return await self.transport.network.handle_async_request(pinned)

    async def _note(self, event: str, details: dict[str, Any]) -> None:
        if event.endswith("send_request_headers.started"):
            self.sent = True

    @asynccontextmanager
    async def _in_time(self) -> AsyncIterator[None]:
        # The library's own messages can quote a header or a URL, so none is passed on.
        try:
            async with asyncio.timeout_at(self.deadline):
                yield
        except (TimeoutError, httpx2.TimeoutException):
            message = f"{self.host} did not answer within {self.transport.timeout_seconds:.3g} seconds."
            raise self._error(message, "timeout", transient=True) from None
        except httpx2.LocalProtocolError:
            message = "A header of the request holds a line break or another character that HTTP forbids."
            raise OutboundError(message, code="invalid_request") from None
        except httpx2.DecodingError:
            raise self._error(f"The reply from {self.host} could not be decompressed.", "bad_response") from None
        except (httpx2.TransportError, OSError) as error:
            if self.sent:
                message = f"The connection to {self.host} broke before its reply was complete."
                raise self._error(message, "connection_lost", transient=True) from None
            raise connect_error(self.host, error) from None

    def _error(self, message: str, code: str, *, transient: bool = False) -> OutboundError:
        return OutboundError(
            message,
            code=code,
            transient=transient,
            maybe_accepted=self.sent,
            turned_away="" if self.sent else "connection",
        )


def connect_error(host: str, error: BaseException) -> OutboundError:
    """Explain a failure that came before anything was sent."""
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, ssl.SSLCertVerificationError):
            return OutboundError(f"The certificate of {host} is not trusted: {cause.verify_message}", code="tls_failed")
        if isinstance(cause, ssl.SSLError) and getattr(cause, "reason", None) == "WRONG_VERSION_NUMBER":
            return OutboundError(f"{host} does not speak TLS on this port.", code="tls_failed")
        cause = cause.__cause__ or cause.__context__
    message = f"Could not connect to {host}. Check the address and port, and that the server is running."
    return OutboundError(message, code="connection_failed", transient=True, turned_away="connection")
