"""The production web server."""

import os
from typing import Any

from django.conf import settings
from django.core.servers.basehttp import get_internal_wsgi_application
from gunicorn.app.base import BaseApplication

THREADS = 8


class Server(BaseApplication):
    def __init__(self, *, bind: str, quiet: bool) -> None:
        self._options = {
            "bind": bind,
            "workers": os.environ.get("WEB_CONCURRENCY", "2"),
            # Threads, because a request that waits for its run to end must not hold up a whole process.
            "worker_class": "gthread",
            "threads": THREADS,
            "loglevel": "warning" if quiet else "info",
            "preload_app": True,
            "logconfig_dict": settings.LOGGING,
            # It would be made in the user's home, which a container has not got and two servers would share.
            "control_socket_disable": True,
        }
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._options.items():
            self.cfg.set(name, value)

    def load(self) -> Any:
        return get_internal_wsgi_application()
