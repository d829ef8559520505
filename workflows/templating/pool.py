"""Asks the helper processes that render templates."""

from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from typing import Any
from uuid import UUID

from synapse.formats import exact
from synapse.process import helpers as processes
from workflows.templating import limits
from workflows.templating.errors import TemplateError

SIZE = 4


class Pool(processes.Pool):
    """The helpers that render templates. The death of one is a TemplateError."""

    def __init__(self) -> None:
        super().__init__("workflows.templating.helper", size=SIZE)

    def ask(self, request: bytes) -> bytes:
        try:
            return super().ask(request)
        except processes.HelperDied as death:
            raise TemplateError(_cause_of(death)) from None


helpers = Pool()


def ask(request: dict[str, Any], *, constants: Sequence[Any] = ()) -> Any:
    """Send a request to a helper and return its results. Raises TemplateError if it fails, or the helper dies.

    `constants` are the values of those that the request names. Without them, the results are None if it lacks one.
    """
    encoded = b"\0".join(map(encode, (request, *constants)))  # JSON has no NUL of its own.
    if len(encoded) > limits.CONTEXT_BYTES:
        raise TemplateError(limits.TOO_MUCH_TO_READ)
    reply = exact.loads(helpers.ask(encoded).decode())
    if "error" in reply:
        raise TemplateError(reply["error"])
    return reply["results"]


def encode(value: Any) -> bytes:
    return exact.dumps(value, default=_as_text).encode()


def _as_text(value: object) -> str:
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Decimal | UUID):
        return str(value)
    raise TypeError(f"Templates take JSON values, not {type(value).__name__}.")


def _cause_of(death: processes.HelperDied) -> str:
    if death.ran_out_of_time:
        return f"The template was stopped after {limits.CPU_SECONDS} seconds of work. Make its loops smaller."
    if death.ran_out_of_memory:
        return "The template ran out of memory. Make what it builds smaller, or less deeply nested."
    return f"The process that renders templates stopped (status {death.status}). The template may need too much memory."
