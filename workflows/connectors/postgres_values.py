"""Reads PostgreSQL values as JSON values. What JSON has no exact type for stays as the server's text."""

import math
import re
from typing import Any

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import AdaptersMap, Loader
from psycopg.types.string import TextLoader

from synapse.outbound import OutboundError
from workflows.connectors import exact_json

_NATIVE = ("bool", "int2", "int4", "int8", "oid")


class _Timestamp(Loader):
    def load(self, data: Buffer) -> str:
        """The session is in UTC, so "2026-03-01 08:00:00+00" becomes "2026-03-01T08:00:00+00:00"."""
        return re.sub(r"\+00$", "+00:00", bytes(data).decode().replace(" ", "T", 1))


class _Float(Loader):
    def load(self, data: Buffer) -> float | str:
        number = float(bytes(data))
        return number if math.isfinite(number) else bytes(data).decode()


class _Json(Loader):
    def load(self, data: Buffer) -> Any:
        try:
            return exact_json.loads(bytes(data))
        except (RecursionError, ValueError):
            message = f"A JSON value nests deeper than {exact_json.MAX_DEPTH} levels, or holds an enormous number."
            raise OutboundError(message, code="response_too_large") from None


_LOADERS: dict[str, type[Loader]] = {
    "timestamp": _Timestamp,
    "timestamptz": _Timestamp,
    "float4": _Float,
    "float8": _Float,
    "json": _Json,
    "jsonb": _Json,
}

ADAPTERS = AdaptersMap(psycopg.adapters)
for _type in ADAPTERS.types:
    if _type.name not in _NATIVE:
        ADAPTERS.register_loader(_type.oid, _LOADERS.get(_type.name, TextLoader))
