"""The process in which templates run. It answers requests on a pipe until the pipe closes or a limit kills it."""

import json
from itertools import zip_longest
from multiprocessing.connection import Connection
from typing import Any

from synapse.formats import exact
from synapse.process import serving
from workflows.templating import engine, keeping, limits, missing_fields, numbers, values
from workflows.templating.errors import TemplateError

TIDY_SECONDS = 60
TOO_LARGE = f"The template's result is larger than {limits.RESULT_BYTES // limits.MEGABYTE} MB. Make it smaller."


def serve(pipe: Connection) -> None:
    _limit_memory(besides=0)
    serving.serve(answer, cpu_seconds=limits.CPU_SECONDS, pipe=pipe, while_idle=_tidy)


def _tidy(pipe: Connection) -> None:
    while keeping.kept.size and not pipe.poll(TIDY_SECONDS):
        keeping.kept.trim()


def _limit_memory(*, besides: int) -> None:
    """Let a template use its whole allowance, and no more, whatever is kept for others."""
    serving.limit_memory(limits.MEMORY_BYTES + besides, raisable_to=limits.MEMORY_BYTES + limits.KEPT_BYTES)


def answer(request: bytes) -> bytes:
    """Handle one JSON request, to render or to inspect. The reply has either `results` or an `error`."""
    try:
        results = _results(*request.split(b"\0"))
        reply = exact.dumps({"results": results}, ensure_ascii=False).encode()
        if len(reply) <= limits.RESULT_BYTES:
            return reply
        error = TOO_LARGE
    except MemoryError:
        error = TOO_LARGE
    except (TemplateError, RecursionError, UnicodeError) as fault:
        error = str(fault)
    return json.dumps({"error": error}).encode()


def _results(encoded: bytes, *constants: bytes) -> list[Any] | None:
    """The results, or None if the request names a constant that was neither sent with it nor kept."""
    if len(encoded) > limits.MEGABYTE:
        _make_room([])  # The request before may have left more than the bound.
    request = _decoded(encoded)
    if "inspect" in request:
        return [engine.inspect(source) for source in request["inspect"]]
    context, size = dict(request["context"].items()), len(encoded)
    named = dict.get(request, "constants", [])
    keys = [key for _, key in named]
    for (path, key), sent in zip_longest(named, constants):
        if (constant := keeping.kept.get(key)) is None:
            if sent is None:
                return None
            _make_room(keys)
            constant = keeping.keep(key, _decoded(sent), len(sent))
        size += constant.json_bytes
        holder = context[path[0]] if path[1:] else context
        holder[path[-1]] = constant.value
    if size > limits.CONTEXT_BYTES:
        raise TemplateError(limits.TOO_MUCH_TO_READ)
    _make_room(keys)
    values.Record._lacking_items = None
    return [_render(source, context, request["escape"]) for source in request["render"]]


def _render(source: str, context: dict[str, Any], escape: str) -> Any:
    with missing_fields.refused(source):
        return engine.render(source, context, escape)


def _make_room(own_keys: list[str]) -> None:
    kept_for_others = keeping.kept.trim(sparing=own_keys)
    if __name__ == "__main__":  # Any other process that calls `answer` keeps its own limits.
        _limit_memory(besides=kept_for_others)


def _decoded(encoded: bytes) -> Any:
    return exact.loads(encoded.decode(), number=numbers.Number, object_hook=missing_fields.record)


if __name__ == "__main__":
    serve(serving.pipe_to_pool())
