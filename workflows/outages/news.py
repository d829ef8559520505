"""What this process has lately heard from each connection, which its threads know sooner than the gates do."""

import threading
import time
from dataclasses import dataclass, field

FRESH_SECONDS = 60
HEAD_START_SECONDS = 1  # A service that turns calls away says so sooner than this.


@dataclass
class _News:
    at: float  # Of the latest outcome or, until there is one, of the first call. All on the monotonic clock.
    has_come: threading.Event = field(default_factory=threading.Event)
    failed_at: float = 0


_by_connection: dict[int, _News] = {}
_lock = threading.Lock()


def let_one_go_first(connection_id: int) -> None:
    """After a quiet spell, hold all calls but one for a moment: at 03:00 a crowd of them would meet the same outage."""
    now = time.monotonic()
    with _lock:
        news = _by_connection.get(connection_id)
        if news is None or now - news.at > FRESH_SECONDS:
            _by_connection[connection_id] = _News(now)
            return
    news.has_come.wait(max(0, news.at + HEAD_START_SECONDS - now))


def tell(connection_id: int, *, failed: bool) -> None:
    now = time.monotonic()
    with _lock:
        news = _by_connection.setdefault(connection_id, _News(now))
        news.at, news.failed_at = now, now if failed else news.failed_at
    news.has_come.set()


def has_failed_since(connection_id: int, moment: float) -> bool:
    news = _by_connection.get(connection_id)
    return news is not None and news.failed_at >= moment
