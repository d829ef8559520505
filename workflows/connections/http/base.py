"""What the `http` step needs of a connection."""

from abc import ABC, abstractmethod
from typing import Any

from synapse.outbound import Endpoint
from synapse.outbound.kinds import ConnectionKind
from workflows.connections.http.replies import Reply

Request = dict[str, Any]  # {method, path, query, headers, body}, rendered.


class SpeaksHttp(ConnectionKind, ABC):
    """A kind that `http` steps can read through."""

    @abstractmethod
    def read(self, endpoint: Endpoint, request: Request, *, timeout_seconds: float, max_bytes: int) -> Reply:
        """Make a request that changes nothing. Raise OutboundError if this one might, and for any status but 2xx."""

    def part_called(self, request: Request) -> str:
        """What a refusal of this request pauses, such as "host example.com". Empty for the whole connection."""
        return ""
