"""`format: data`: the value in JSON, JSON Lines or XML."""

import json
from collections.abc import Sequence
from typing import Any

from synapse.formats import exact_json
from workflows.extraction import xml_values
from workflows.extraction.errors import PastLimit, Unreadable
from workflows.extraction.sources import Kind, Source

_WANTED = "JSON, JSON Lines or XML"


def read(source: Source, *, lists: Sequence[str] = ()) -> dict[str, Any]:
    if source.kind in (Kind.XML, Kind.FEED):
        return {"data": xml_values.read(source.text(), lists)}
    if source.kind not in (Kind.JSON, Kind.PLAIN):
        raise source.is_not(_WANTED)
    text = source.text().replace("\r\n", "\n").replace("\r", "\n")
    try:
        return {"data": _lines(text) if _is_declared_as_lines(source) else _json(text)}
    except json.JSONDecodeError as error:
        if not text.lstrip().startswith(("{", "[")):
            raise source.is_not(_WANTED) from None
        raise Unreadable(f"This is not valid JSON: {error.msg} (line {error.lineno}, column {error.colno}).") from None
    except RecursionError:
        raise PastLimit(f"This JSON nests deeper than the limit of {exact_json.MAX_DEPTH} levels.") from None


def _is_declared_as_lines(source: Source) -> bool:
    """Only the name or the type tells a file of one line from a plain JSON value."""
    return source.name.lower().endswith((".jsonl", ".ndjson")) or source.media_type.endswith(
        ("ndjson", "jsonl", "jsonlines")
    )


def _json(text: str) -> Any:
    try:
        return exact_json.loads(text)
    except json.JSONDecodeError as error:
        if error.msg != "Extra data" or "\n" in text[: error.pos].strip():
            raise
    return _lines(text)


def _lines(text: str) -> list[Any]:
    values = []
    for number, line in enumerate(text.split("\n"), 1):
        try:
            if line.strip():
                values.append(exact_json.loads(line))
        except json.JSONDecodeError as error:
            error.lineno = number
            raise
    return values
