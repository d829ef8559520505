"""Hold a race open at its worst moment, on two connections, and run it again with its locks taken away."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from django.db import connection
from django.db.models import QuerySet

from tests.support.processes import wait_until

both_ways = pytest.mark.parametrize("locked", [True, False], ids=["with its lock", "control without it"])


def unlock(monkeypatch):
    monkeypatch.setattr(QuerySet, "select_for_update", lambda rows, **options: rows)
    monkeypatch.setattr("workflows.engine.holding._ROOT_FIRST", "")
    monkeypatch.setattr("workflows.runs.runs.LOCK", "SELECT %(id)s::uuid")


def overtaken(monkeypatch, first, *, at, by):
    """Start `first` and stop it just before it calls `at`. Let `by` go as far as it can, then let both finish."""
    arrived, released = Event(), Event()
    call = getattr(*at)

    def gate(*arguments, **options):
        if not arrived.is_set():
            arrived.set()
            assert released.wait(60)
        return call(*arguments, **options)

    def on_its_own_connection(work):
        try:
            return work()
        finally:
            connection.close()

    monkeypatch.setattr(*at, gate)
    with ThreadPoolExecutor(2) as threads:
        try:
            held = threads.submit(on_its_own_connection, first)
            wait_until(lambda: arrived.is_set() or held.done(), interval=0.01)
            other = threads.submit(on_its_own_connection, by)
            wait_until(lambda: other.done() or someone_waits(), interval=0.01)
        finally:
            released.set()
    held.result()
    return other


def someone_waits():
    """Whether any session waits for a lock."""
    with connection.cursor() as database:
        return database.execute("SELECT FROM pg_locks WHERE NOT granted").rowcount
