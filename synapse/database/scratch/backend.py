"""Django's SQLite backend, with PostgreSQL's arrays, containment and COPY."""

import json
import re
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from types import SimpleNamespace
from typing import Any
from uuid import UUID, uuid4

from django.contrib.postgres.fields import ArrayField
from django.db.backends.sqlite3 import base, features
from django.db.utils import ConnectionHandler

ARRAY = "array_as_json"  # The type of a column that is an array in PostgreSQL.

_CAST = re.compile(r"::[\w ()]+\[\]|::\w+")
_COPY = re.compile(r"COPY (\w+) \((.+)\) FROM STDIN")


class _Cursor(base.SQLiteCursorWrapper):
    def execute(self, query: str, params: Any = None) -> Any:
        query = _CAST.sub("", query).replace("= ANY (%s)", "IN (SELECT value FROM json_each(%s))")
        if isinstance(params, dict):
            return super().execute(query, {name: _stored(each) for name, each in params.items()})
        return super().execute(query, params and [_stored(each) for each in params])

    @contextmanager
    def copy(self, statement: str) -> Iterator[Any]:
        table, columns = _COPY.findall(statement)[0]
        insert = f"INSERT INTO {table} ({columns}) VALUES ({re.sub(r'[a-z_]+', '%s', columns)})"
        yield SimpleNamespace(write_row=lambda row: self.execute(insert, row))


class _Features(features.DatabaseFeatures):
    supports_json_field_contains = True


class DatabaseWrapper(base.DatabaseWrapper):
    features_class = _Features

    def __init__(self) -> None:
        given = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}}
        super().__init__(ConnectionHandler(given).settings["default"])

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        connection = super().get_new_connection(conn_params)
        for name, function in _FUNCTIONS.items():
            connection.create_function(name, -1, function)
        return connection

    def create_cursor(self, name: Any = None) -> Any:
        return self.connection.cursor(factory=_Cursor)

    def discard(self) -> None:
        """`close` keeps a database that is in memory."""
        if self.connection:
            self.connection.close()


def _stored(value: Any) -> Any:
    """A parameter as Django stores it in SQLite, or an array as JSON."""
    if isinstance(value, list):
        return json.dumps(value, default=str)
    if isinstance(value, datetime):
        return value.isoformat(" ")
    return value.hex if isinstance(value, UUID) else value


def _includes(value: Any, wanted: Any) -> bool:
    if isinstance(wanted, dict):
        return isinstance(value, dict) and all(k in value and _includes(value[k], v) for k, v in wanted.items())
    if isinstance(wanted, list):
        return isinstance(value, list) and all(any(_includes(has, each) for has in value) for each in wanted)
    return bool(value == wanted) and isinstance(value, bool) == isinstance(wanted, bool)


def _as_call(function: str) -> Any:
    def as_sqlite(lookup: Any, compiler: Any, connection: Any) -> tuple[str, list[Any]]:
        left, left_params = lookup.process_lhs(compiler, connection)
        right, right_params = lookup.process_rhs(compiler, connection)
        return f"{function}({left}, {right})", [*left_params, *right_params]

    return as_sqlite


_FUNCTIONS: dict[str, Any] = {
    "json_contains": lambda value, wanted: value and _includes(json.loads(value), json.loads(wanted)),
    "jsonb_extract_path": lambda value, name: json.dumps(json.loads(value).get(name)),
    "overlap": lambda one, other: one and any(each in json.loads(one) for each in json.loads(other)),
    "gen_random_uuid": lambda: uuid4().hex,
    # With one thread, there is nobody to lock out.
    "hashtextextended": lambda *_: 0,
    "pg_advisory_xact_lock": lambda _: None,
}

sqlite3.register_converter(ARRAY, json.loads)
_LOOKUPS: dict[str, Any] = ArrayField.get_lookups()
_LOOKUPS["contains"].as_sqlite = _as_call("json_contains")
_LOOKUPS["overlap"].as_sqlite = _as_call("overlap")
