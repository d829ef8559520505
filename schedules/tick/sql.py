"""The tick's SQL is raw, because model instances would cost it more than everything else it does."""

from typing import Any

import psycopg
from django.db import connection

# Django's own loader is written in Python, to relabel the zone. The session's zone is UTC already.
_TIMESTAMPTZ = psycopg.adapters.types["timestamptz"].oid
_NATIVE_LOADER = psycopg.adapters.get_loader(_TIMESTAMPTZ, psycopg.pq.Format.TEXT)


def rows(query: str, **parameters: object) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        cursor.adapters.register_loader(_TIMESTAMPTZ, _NATIVE_LOADER)
        cursor.execute(query, parameters)
        return cursor.fetchall()


def execute(statement: str, **parameters: object) -> None:
    with connection.cursor() as cursor:
        cursor.execute(statement, parameters)
