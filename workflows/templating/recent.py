"""A cache that is bounded by the size of what it holds."""

import threading
import time
from collections import OrderedDict
from collections.abc import Collection
from typing import Generic, NamedTuple, TypeVar

Value = TypeVar("Value")

UNUSED_SECONDS = 300


class _Entry(NamedTuple, Generic[Value]):
    value: Value
    size: int
    used_at: float


class Recent(Generic[Value]):
    """The values that were used most recently. Threads may share it."""

    def __init__(self, most_bytes: int) -> None:
        self.most_bytes = most_bytes
        self.size = 0
        self._entries: OrderedDict[str, _Entry[Value]] = OrderedDict()
        self._lock = threading.RLock()

    def get(self, key: str) -> Value | None:
        with self._lock:
            if (entry := self._entries.get(key)) is None:
                return None
            self.put(key, entry.value, entry.size)
            return entry.value

    def put(self, key: str, value: Value, size: int) -> None:
        with self._lock:
            self.forget(key)
            self._entries[key] = _Entry(value, size, time.monotonic())
            self.size += size

    def forget(self, key: str) -> None:
        with self._lock:
            if entry := self._entries.pop(key, None):
                self.size -= entry.size

    def trim(self, *, sparing: Collection[str] = ()) -> int:
        """Drop what is over the bound or has long been unused. Returns the size of what stays, besides the spared."""
        with self._lock:
            spared = sum(self._entries[key].size for key in set(sparing) if key in self._entries)
            long_ago = time.monotonic() - UNUSED_SECONDS
            while oldest := next((key for key in self._entries if key not in sparing), None):
                if self.size <= self.most_bytes and self._entries[oldest].used_at > long_ago:
                    break
                self.forget(oldest)
            return self.size - spared
