"""Rate limits as services keep them, for a scripted server. Each answers 429 with a true Retry-After in whole seconds.

limited = FixedWindow(60, per=60)
http_server.on("/hook", limited.before(Reply(body="ok")))
limited.accepted, limited.refused
"""

import math
import threading

from synapse import clock
from tests.support.http import Reply


class Limiter:
    def __init__(self, calls, *, per):
        self.calls, self.per = calls, per
        self.accepted, self.refused = [], []  # The times of the requests, in seconds.
        self._lock = threading.Lock()

    def before(self, reply):
        def answer(request):
            with self._lock:
                now = clock.now().timestamp()
                if (wait := self.wait_at(now)) <= 0:
                    self.accepted.append(now)
                    return reply(request)
                self.refused.append(now)
            error = {"type": "requests", "code": "rate_limit_exceeded", "message": "Rate limit reached."}
            return Reply(429, json={"error": error}, headers={"Retry-After": math.ceil(wait)})

        return answer

    def least_seconds(self, count):
        """From the first request to the last, for a client that knew the limit."""
        return (math.ceil(count / self.calls) - 1) * self.per


class FixedWindow(Limiter):
    """So many calls in each period, counted from the first."""

    def wait_at(self, now):
        start = now - (now - self.accepted[0]) % self.per if self.accepted else now
        used = sum(at >= start - 1e-6 for at in self.accepted[-self.calls :])
        return start + self.per - now if used >= self.calls else 0


class SlidingWindow(Limiter):
    """So many calls in any period."""

    def wait_at(self, now):
        return self.accepted[-self.calls] + self.per - now if len(self.accepted) >= self.calls else 0


class Bucket(Limiter):
    """An allowance that fills at an even rate, up to `holds` calls."""

    def __init__(self, calls, *, per, holds=None):
        super().__init__(calls, per=per)
        self.holds, self._gap, self._full_at = holds or calls, per / calls, 0

    def wait_at(self, now):
        wait = self._full_at - (self.holds - 1) * self._gap - now
        if wait <= 0:
            self._full_at = max(self._full_at, now) + self._gap
        return wait

    def least_seconds(self, count):
        return (count - self.holds) * self._gap
