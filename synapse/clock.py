"""The time of every decision and record. Call it as `clock.now()`, so that a test can replace it."""

from datetime import UTC, datetime


def now() -> datetime:
    return datetime.now(UTC)
