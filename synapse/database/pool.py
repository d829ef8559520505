"""A process's pool of connections, which a worker's many threads share."""

from django import db


def release() -> None:
    """Give this thread's connection back before waiting on the outside, unless it is in a transaction."""
    if not db.connection.in_atomic_block:
        db.connection.close()
