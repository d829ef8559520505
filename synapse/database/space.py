"""What this process knows of the database's disk: whether it has just been found full, and whether it has room now."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import psycopg
from django import db
from django.db import connection, transaction

REMEMBERED_SECONDS = 15

_full_until = 0.0
_unstored: set[object] = set()


def is_named_in(message: str) -> bool:
    """Whether a refusal to connect, which has no error code, is for lack of space. A new session may write a cache."""
    return "No space left on device" in message or "could not write init file" in message


def note_full() -> None:
    global _full_until
    _full_until = time.monotonic() + REMEMBERED_SECONDS


def is_full() -> bool:
    """Whether a write has just failed for lack of space, or one that failed so is still waiting. It asks nobody."""
    return bool(_unstored) or time.monotonic() < _full_until


@contextmanager
def awaited() -> Iterator[None]:
    """Count the disk as full for the length of the block, whatever `require_room` finds."""
    _unstored.add(token := object())
    try:
        yield
    finally:
        _unstored.discard(token)


def require_room() -> None:
    """Write a megabyte and take it back. Raises OperationalError if it does not fit.

    A small write proves nothing, since it may fit into a gap in a file that cannot grow.
    """
    global _full_until
    try:
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute(_WRITE_A_MEGABYTE)
            transaction.set_rollback(True)
    except db.ProgrammingError as error:
        # A role that may not make temporary tables finds out by trying its real work.
        if not isinstance(error.__cause__, psycopg.errors.InsufficientPrivilege):
            raise
    _full_until = 0


_WRITE_A_MEGABYTE = "CREATE TEMPORARY TABLE synapse_room AS SELECT repeat('x', 1000) FROM generate_series(1, 1000)"
