"""Locks on things that have no row to lock."""

from django.db import connection


def hold(name: str) -> None:
    """Wait for any transaction that holds this name, then hold it until this one ends."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_xact_lock(hashtextextended(%s, 0))", [name])
