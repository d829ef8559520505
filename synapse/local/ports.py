"""Ports on the loopback address."""

import errno
import socket

from synapse.local.errors import CannotRun

LOOPBACK = "127.0.0.1"


def unused() -> int:
    with socket.create_server((LOOPBACK, 0)) as probe:
        return probe.getsockname()[1]


def is_free(port: int) -> bool:
    try:
        require_free(port)
    except CannotRun:
        return False
    return True


def require_free(port: int) -> None:
    if not 1 <= port <= 65535:
        raise CannotRun(f"There is no port {port}. Choose one from 1 to 65535.")
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError as error:
        problem = "is in use by another program" if error.errno == errno.EADDRINUSE else "is not open to this user"
        raise CannotRun(f"Port {port} {problem}. Choose another: `up --port N`, or `make run PORT=N`.") from error
