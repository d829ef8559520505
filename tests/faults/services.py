"""A scripted service that can be down or keep a rate limit. It logs each such outage itself, for the checker."""

import math
import socket
import threading
import time
from contextlib import contextmanager

from tests.support.http import Reply
from tests.support.limiters import SlidingWindow

CALLS, PER_SECONDS = 2, 20  # The rate limit, while there is one.


class Service:
    def __init__(self, site, name, server=None):
        self.site, self.name, self._server = site, name, server
        self.trouble = ""  # A status, "no connection" or "rate limit".
        self._limit, self._lock = SlidingWindow(CALLS, per=PER_SECONDS), threading.Lock()

    def suffer(self, trouble, seconds):
        """Have this trouble for so many seconds of the trial's clock."""
        since, self.trouble = self.site.now().timestamp(), trouble
        if trouble == "no connection":
            with _not_listening(self._server):
                time.sleep(seconds / self.site.speed)
        else:
            time.sleep(seconds / self.site.speed)
        self.trouble = ""
        self.site.note("outages", service=self.name, trouble=trouble, since=since, until=self.site.now().timestamp())

    def refusal(self):
        """What an HTTP request gets in place of its answer, if anything."""
        if not (trouble := self.trouble):
            return None
        # A request that got in just before the port closed finds the service shutting down.
        return self._over_the_limit() if trouble == "rate limit" else Reply(502 if trouble == "502" else 503)

    def note_failure(self, run, how):
        self.site.note("failed", service=self.name, run=run, how=how, when=self.site.now().timestamp())

    def _over_the_limit(self):
        with self._lock:
            now = self.site.now().timestamp()
            if (wait := self._limit.wait_at(now)) > 0:
                return Reply(429, headers={"Retry-After": math.ceil(wait)})
            self._limit.accepted.append(now)
            return None


@contextmanager
def _not_listening(server):
    """Connections are refused. The port stays bound, so that nothing else takes it."""
    server.shutdown()
    server.socket.close()
    server.socket = socket.socket()
    server.server_bind()
    try:
        yield
    finally:
        server.server_activate()
        server.__enter__()
