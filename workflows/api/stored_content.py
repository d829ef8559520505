"""Answers that hold stored content. Serializers give it packed, and it is written out as the answer is sent."""

import json
from itertools import chain
from typing import Any

from django.http import HttpResponseBase, StreamingHttpResponse
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.encoders import JSONEncoder

from synapse.formats import exact
from synapse.web import downloads
from synapse.web.api.viewsets import ReadOnlyViewSet
from workflows.content import streaming

STREAMED_ABOVE = 1_000_000  # Characters. A shorter answer is sent whole, with its length.


class ContentViewSet(ReadOnlyViewSet):
    """Holds a few parts in memory at a time, although its answer repeats a message for each recipient."""

    def get_object(self) -> Any:
        with self.looking_in_history():
            return super().get_object()

    def finalize_response(self, request: Request, response: Any, *args: Any, **kwargs: Any) -> Any:
        response = super().finalize_response(request, response, *args, **kwargs)
        return self._written_out(response) if exact.stored_in(getattr(response, "data", None)) else response

    def _written_out(self, response: Response) -> HttpResponseBase:
        pieces = encoder(self.actor.organization.pk).pieces(response.data)
        start, is_all = streaming.start_of(pieces, STREAMED_ABOVE)
        if is_all:
            response.data = json.loads(start)
            return response
        headers = {**response.headers, "Content-Type": "application/json"}
        return StreamingHttpResponse(
            downloads.chunks(chain([start], pieces)), status=response.status_code, headers=headers
        )


def encoder(organization_id: int) -> streaming.Encoder:
    return streaming.Encoder(organization_id, _dumps, removed="null")


def _dumps(value: Any) -> str:
    return json.dumps(value, cls=JSONEncoder, separators=(",", ":"))
