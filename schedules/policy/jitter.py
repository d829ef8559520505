"""Spread the starts of runs that are planned for the same instant."""

import hashlib
from datetime import datetime, timedelta
from uuid import UUID


def delay(schedule_id: UUID, planned: datetime, jitter: timedelta) -> timedelta:
    """Somewhere in [0, jitter), and the same whichever tick asks."""
    key = schedule_id.bytes + int(planned.timestamp()).to_bytes(8)
    return jitter * int.from_bytes(hashlib.sha256(key).digest()[:2]) // 2**16
