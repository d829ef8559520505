"""Time-ordered UUIDs (version 7), which keep inserts at the end of an index."""

import os
import time
from collections.abc import Iterable
from uuid import UUID


def new() -> UUID:
    milliseconds, nanoseconds = divmod(time.time_ns(), 1_000_000)
    fraction = nanoseconds * 4096 // 1_000_000
    random = int.from_bytes(os.urandom(8)) >> 2
    return UUID(int=milliseconds << 80 | 7 << 76 | fraction << 64 | 2 << 62 | random)


def array(ids: Iterable[UUID]) -> str:
    """A parameter for `%s::uuid[]`, which the driver sends several times faster than a list."""
    return "{" + ",".join([each.hex for each in ids]) + "}"
