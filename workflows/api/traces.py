"""A run's trace in the API. It may have 50,000 entries, so it can be narrowed, and a long one is streamed."""

from collections.abc import Callable, Iterator
from typing import Any

from django.http import HttpResponseBase, StreamingHttpResponse
from rest_framework import serializers
from rest_framework.response import Response

from synapse.web import downloads
from synapse.web.api.serializers import Serializer
from workflows.api import stored_content
from workflows.models import Checkpoint, Run
from workflows.runs import traces


class TraceQuerySerializer(Serializer):
    step = serializers.CharField(required=False, help_text="Only this entry and those within it, as in `each/item-7`.")
    status = serializers.ChoiceField(Checkpoint.Status.choices, required=False)
    offset = serializers.IntegerField(min_value=0, default=0, help_text="How many entries to pass over.")
    limit = serializers.IntegerField(min_value=1, required=False, help_text="The most entries. All by default.")


def answer(run: Run, asked: dict[str, Any], shown: Callable[[list[Checkpoint]], Any]) -> HttpResponseBase:
    """`shown` serializes entries."""
    ids = traces.ids(run, step=asked.get("step", ""), status=asked.get("status", ""))
    ids = ids[asked["offset"] :][: asked.get("limit")]
    batches = map(shown, traces.in_batches(ids))
    if len(ids) <= traces.AT_ONCE:
        return Response({"run": str(run.pk), "steps": next(batches, [])})
    return StreamingHttpResponse(downloads.chunks(_pieces(run, batches)), content_type="application/json")


def _pieces(run: Run, batches: Iterator[Any]) -> Iterator[str]:
    encoder = stored_content.encoder(run.organization_id)
    yield f'{{"run":"{run.pk}","steps":['
    for place, entry in enumerate(entry for batch in batches for entry in batch):
        if place:
            yield ","
        yield from encoder.pieces(entry)
    yield "]}"
