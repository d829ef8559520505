"""A TCP proxy in front of Postgres that can stop forwarding, while its connections stay open.

processes.start("worker", env={"DATABASE_URL": stalling_proxy.url})
stalling_proxy.stall()      # nothing passes, and new connections are accepted and ignored
stalling_proxy.recover()    # new connections work; those that were stalled stay open and silent for good
"""

import selectors
import socket
import threading
from contextlib import suppress
from urllib.parse import urlsplit

import pytest

from synapse.local.ports import LOOPBACK


class StallingProxy:
    def __init__(self, database_url):
        target = urlsplit(database_url)
        self._target = (target.hostname, target.port)
        self._listener = socket.create_server((LOOPBACK, 0))
        self.port = self._listener.getsockname()[1]
        self.url = database_url.replace(f":{target.port}/", f":{self.port}/")
        self._stalls = 0
        self._is_stalled = False
        self._closed = threading.Event()

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._closed.set()
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def stall(self):
        self._is_stalled = True
        self._stalls += 1

    def recover(self):
        self._is_stalled = False

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._carry, args=[self._listener.accept()[0]], daemon=True).start()

    def _carry(self, client):
        stalls = self._stalls
        with client, suppress(OSError):
            if self._is_stalled:
                self._closed.wait()
                return
            with socket.create_connection(self._target) as server, selectors.DefaultSelector() as selector:
                for source, sink in ((client, server), (server, client)):
                    source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    selector.register(source, selectors.EVENT_READ, sink)
                while not self._closed.is_set():
                    for key, _ in selector.select(0.2):
                        if stalls != self._stalls:
                            self._closed.wait()
                            return
                        if not (data := key.fileobj.recv(65536)):
                            return
                        key.data.sendall(data)


@pytest.fixture
def stalling_proxy(database_url):
    with StallingProxy(database_url) as proxy:
        yield proxy
