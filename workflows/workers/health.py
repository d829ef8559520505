"""A worker's signs of life, for a probe over HTTP and for systemd's watchdog.

Alive means that the dispatcher's loop turns. It does so while the database is away, since a restart would not help,
and would lose the answers that the worker is keeping.
"""

import json
import os
import socket
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

STUCK_SECONDS = 120  # Well over the longest that one turn waits for a database that is silent or away.
NOTIFY_SECONDS = 5


class Health:
    def __init__(self) -> None:
        self.trouble = ""  # Why the worker takes no runs: "no_database" or "disk_full".
        self._turned_at = time.monotonic()
        self._notified_at = 0.0

    def turned(self) -> None:
        self._turned_at = now = time.monotonic()
        if now - self._notified_at > NOTIFY_SECONDS:
            self._notified_at = now
            _notify_systemd()

    def status(self, *, readiness: bool) -> str:
        if time.monotonic() - self._turned_at > STUCK_SECONDS:
            return "stuck"
        return (readiness and self.trouble) or "ok"

    def serve(self, host: str, port: int) -> ThreadingHTTPServer:
        """Answer /healthz and /readyz from a thread of their own. Raises OSError if the address cannot be had."""
        health = self

        class Probe(BaseHTTPRequestHandler):
            timeout = 5

            def do_GET(self) -> None:
                if self.path not in ("/healthz", "/readyz"):
                    self.send_error(404)
                    return
                status = health.status(readiness=self.path == "/readyz")
                self.send_response(200 if status == "ok" else 503)
                self.send_header("Content-Type", "application/json")
                self.end_headers()
                self.wfile.write(json.dumps({"status": status}).encode())

            def log_message(self, *args: object) -> None:
                """A probe comes every few seconds, and is not worth a line."""

        class Server(ThreadingHTTPServer):
            address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

        server = Server((host, port), Probe)
        os.register_at_fork(after_in_child=server.socket.close)  # A child that outlives us must not hold the port.
        threading.Thread(target=server.serve_forever, name="health", daemon=True).start()
        return server


def _notify_systemd() -> None:
    """The protocol of sd_notify(3). A name that starts with @ is in the abstract namespace."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
            systemd.setblocking(False)
            systemd.sendto(b"WATCHDOG=1", "\0" + address[1:] if address.startswith("@") else address)
