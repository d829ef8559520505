"""Which gates a call must pass, and which of them a failure closes."""

from dataclasses import dataclass

from synapse.outbound import OutboundError, kinds
from workflows.models import Connection, Gate

WHOLE_CONNECTION = ""
OWN_LIMIT = "own limit"


@dataclass(frozen=True)
class Route:
    """The way that one call takes."""

    connection: Connection
    owner_id: int | None = None  # The tenant or end user whose own credential it carries.
    part: str = ""  # Such as "model main" or "host example.com".
    costly: bool = False  # Whether a call that fails may still be billed, or leave a delivery in doubt.

    @property
    def narrow_key(self) -> str:
        """The key of the gate for this credential and this part alone."""
        owner = "" if self.owner_id is None else f"{self.connection.scope} {self.owner_id}"
        return ", ".join(filter(None, (owner, self.part)))

    @property
    def keys(self) -> list[str]:
        """The keys of the gates that a service's refusals may have closed, the widest first."""
        return list(dict.fromkeys((WHOLE_CONNECTION, self.narrow_key)))

    def key_closed_by(self, error: OutboundError) -> str:
        """As narrow as the cause. Only a service that cannot be reached is paused for every credential and model."""
        kind = kinds.of(self.connection.kind)
        own_address = kind.is_public or (self.owner_id is not None and kind.secret_decides_destination)
        return WHOLE_CONNECTION if error.turned_away == "connection" and not own_address else self.narrow_key


def cause_of(error: OutboundError) -> Gate.Cause | None:
    """Why this error pauses other calls. None if it says nothing about them."""
    if not error.transient or error.turned_away == "recipient":
        return None
    if error.maybe_accepted:
        return Gate.Cause.FAILING
    if not error.turned_away:
        return None
    return Gate.Cause.THROTTLED if error.status == 429 or error.code == "rate_limited" else Gate.Cause.DOWN
