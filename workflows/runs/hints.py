"""Wake idle workers by NOTIFY, and through Redis. A hint is optional: without one they poll Postgres a moment later."""

import logging
import time
from contextlib import suppress
from functools import cache, partial
from typing import Any

from django import db
from django.conf import settings
from django.db import transaction

logger = logging.getLogger(__name__)

CHANNEL = "synapse_wake"
MOST_PER_BATCH = 4
PATIENCE_SECONDS = 0.2
OFFER_SECONDS = 0.25
REST_SECONDS = 10  # After a failure, so that a hung Redis delays one batch and not each.

_resting_until = 0.0
_next_offer_at = 0.0


def send_after_commit(runs: int = 1) -> None:
    """Tell workers, once the transaction commits, that this many runs are ready."""
    if runs:
        transaction.on_commit(_notify)
    if settings.REDIS_URL:
        transaction.on_commit(partial(_send, min(runs, MOST_PER_BATCH)))


def offer_after_commit() -> None:
    """For runs that this worker will claim itself. Others hear of them now and then, so that idle ones get a share."""
    global _next_offer_at
    if time.monotonic() >= _next_offer_at:
        _next_offer_at = time.monotonic() + OFFER_SECONDS
        send_after_commit()


def _notify() -> None:
    """On its own: a transaction with a NOTIFY in it holds a lock for the whole server while its commit is flushed."""
    with suppress(db.Error), db.connection.cursor() as cursor:
        cursor.execute(f"NOTIFY {CHANNEL}")


def _send(count: int) -> None:
    global _resting_until
    if time.monotonic() < _resting_until:
        return
    from synapse.celery import WAKE, app  # A tick with nothing due should not pay for importing Celery.

    try:
        with _connections(settings.REDIS_URL).acquire(block=True, timeout=PATIENCE_SECONDS) as connection:
            for _ in range(count):
                app.send_task(WAKE, connection=connection, ignore_result=True, retry=False)
    except Exception as error:
        _resting_until = time.monotonic() + REST_SECONDS
        _connections.cache_clear()
        logger.warning("Redis took no hint (%s). Workers will find the runs by themselves.", type(error).__name__)


@cache
def _connections(url: str) -> Any:
    from kombu import Connection

    from synapse.process import redis_urls

    options = {"max_retries": 0, "socket_timeout": PATIENCE_SECONDS, "socket_connect_timeout": PATIENCE_SECONDS}
    checked = redis_urls.with_certificate_check(url)
    return Connection(checked, connect_timeout=PATIENCE_SECONDS, transport_options=options).Pool(4)
