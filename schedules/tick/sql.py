"""The tick's SQL is raw, because model instances would cost it more than everything else it does."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
from django.db import connection, transaction

# Django's own loader is written in Python, to relabel the zone. The session's zone is UTC already.
_TIMESTAMPTZ = psycopg.adapters.types["timestamptz"].oid
_NATIVE_LOADER = psycopg.adapters.get_loader(_TIMESTAMPTZ, psycopg.pq.Format.TEXT)

_UNWANTED = ("enable_seqscan", "enable_hashjoin", "enable_mergejoin", "jit")


@contextmanager
def by_index() -> Iterator[None]:
    """A transaction of lookups by key.

    A burst outdates the planner's statistics in seconds. It would then scan a table for each batch, or spend longer
    compiling a statement than running it.
    """
    with transaction.atomic():
        execute("".join(f"SET LOCAL {feature} = off;" for feature in _UNWANTED))
        yield


def rows(query: str, **parameters: Any) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        cursor.adapters.register_loader(_TIMESTAMPTZ, _NATIVE_LOADER)
        cursor.execute(query, parameters)
        return cursor.fetchall()


def execute(statement: str, **parameters: Any) -> None:
    with connection.cursor() as cursor:
        cursor.execute(statement, parameters)
