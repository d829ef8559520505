"""One HTTP request to a provider, which the SDK builds and then holds until the caller has reserved its size."""

import asyncio
from collections.abc import Callable
from typing import Any, Self

import httpx2
from pydantic_ai import exceptions
from pydantic_ai.models import Model

from ledger.pricing import Usage
from synapse.outbound import Endpoint, OutboundError, http
from synapse.outbound.redaction import Redactor
from workflows.llm import translation
from workflows.llm.messages import Reply, Request

MAX_REQUEST_BYTES = 10_000_000
OVERLOADED = (503, 529)  # Turned away before any work. Behind any other 5xx, the model may have run.

Build = Callable[[Endpoint, str, httpx2.AsyncClient], Model]


class Exchange:
    """`prepare`, then `send`. The event loop stands still between them, so the caller may use the database.

    Both fail only with OutboundError, whose `maybe_accepted` says whether the provider may have billed.
    """

    def __init__(self, build: Build, endpoint: Endpoint, name: str, *, timeout_seconds: float) -> None:
        self._client = http.async_client(timeout_seconds=timeout_seconds)
        self._client.event_hooks = {"request": [self._hold], "response": [self._note]}
        self._build = lambda: build(endpoint, name, self._client)
        self._redactor = Redactor([endpoint.secret])
        self._runner = asyncio.Runner()
        self._cleared = asyncio.Event()
        self._response: httpx2.Response | None = None

    def __enter__(self) -> Self:
        self._size: asyncio.Future[int] = self._runner.get_loop().create_future()
        return self

    def __exit__(self, *exception: object) -> None:
        self._runner.close()  # It cancels a request that is still held.

    def prepare(self, request: Request) -> int:
        """The size of the request's body in bytes. Nothing has been sent."""
        self._call = self._runner.get_loop().create_task(self._make(request))
        held_or_failed: list[asyncio.Future[Any]] = [self._size, self._call]
        self._runner.run(asyncio.wait(held_or_failed, return_when=asyncio.FIRST_COMPLETED))
        if not self._size.done():
            raise self._failure(self._call.exception())
        return self._size.result()

    def send(self) -> tuple[Reply, Usage | None]:
        self._cleared.set()
        self._runner.run(asyncio.wait([self._call]))
        if error := self._call.exception():
            raise self._failure(error)
        return self._call.result()

    async def _make(self, request: Request) -> tuple[Reply, Usage | None]:
        async with self._client:
            response = await translation.send(self._build(), request)
        reply = self._redactor.value(translation.reply_of(response).to_json())
        return Reply.from_json(reply), translation.usage_of(response)

    async def _hold(self, request: httpx2.Request) -> None:
        if self._size.done():
            # A library that tries again by itself would spend without a reservation.
            raise self._refusal() or OutboundError(
                "The provider's reply was incomplete.", code="bad_response", transient=True, maybe_accepted=True
            )
        if (size := len(request.content)) > MAX_REQUEST_BYTES:
            message = f"The request to the model is {size:,} bytes; the limit is {MAX_REQUEST_BYTES:,}. Send it less."
            raise OutboundError(message, code="request_too_large")
        self._size.set_result(size)
        await self._cleared.wait()

    async def _note(self, response: httpx2.Response) -> None:
        await response.aread()
        self._response = response

    def _refusal(self) -> OutboundError | None:
        if self._response is None or self._response.is_success:
            return None
        error = http.status_error(self._response, detail=self._redactor.excerpt(self._response.text))
        error.maybe_accepted &= error.status not in OVERLOADED
        return error

    def _failure(self, error: Any) -> OutboundError:
        if refusal := self._refusal():
            # Providers send these under statuses that mean other things, such as 429 and 400.
            if isinstance(error, exceptions.ModelQuotaExceededError):
                refusal.code, refusal.transient = "provider_quota", False
            elif isinstance(error, exceptions.ModelAuthenticationError):
                refusal.code = "unauthorized"
            elif isinstance(error, exceptions.ModelContextWindowExceededError):
                refusal.code, refusal.transient = "context_too_long", False
            return refusal
        if ours := OutboundError.within(error):
            return ours
        detail = self._redactor.excerpt(str(error))
        if not self._cleared.is_set():
            return OutboundError(f"This request cannot be made of this model: {detail}", code="invalid_request")
        return OutboundError(
            f"The provider's reply is not a model's answer. Check the connection's provider and address. {detail}",
            code="bad_response",
            transient=isinstance(error, exceptions.ModelEmptyResponseError | exceptions.ModelServerError),
            maybe_accepted=True,
        )
