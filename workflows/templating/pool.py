"""The helper processes of this process: started on demand, lent to one thread at a time, replaced when they die."""

import atexit
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from multiprocessing import Pipe
from pathlib import Path
from typing import Any
from uuid import UUID

from synapse.formats import exact
from workflows.templating import limits
from workflows.templating.errors import TemplateError

SIZE = 4
# A helper stops itself by processor time, which a busy machine does not use up. This is for one that is frozen.
PATIENCE_SECONDS = 60


class Helper:
    """One process that renders templates, and the pipe to it."""

    def __init__(self) -> None:
        self.pipe, theirs = Pipe()
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "workflows.templating.helper", str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                cwd=Path(__file__).parents[2],
                # None of our keys or passwords: only what Python needs to start.
                env={name: os.environ[name] for name in ("LD_LIBRARY_PATH", "PYTHONPATH") if name in os.environ},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                # Ctrl-C must not fail the renders of a worker that is finishing. A helper ends when its pipe closes.
                start_new_session=True,
            )

    def ask(self, request: bytes) -> bytes:
        self.pipe.send_bytes(request)
        if not self.pipe.poll(PATIENCE_SECONDS):
            raise TimeoutError
        return self.pipe.recv_bytes()

    def stop(self) -> int:
        self.pipe.close()
        self.process.kill()
        return self.process.wait()


class Pool:
    """Up to `SIZE` helpers, shared by this process's threads."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        """Start with no helpers. A forked child must not talk to its parent's."""
        self.turns = threading.Semaphore(SIZE)
        self.idle: list[Helper] = []

    def ask(self, request: bytes) -> bytes:
        with self.turns:
            helper = self._take()
            try:
                reply = helper.ask(request)
            except (EOFError, OSError):
                raise TemplateError(_cause_of_death(helper.stop())) from None
            self.idle.append(helper)
            return reply

    def close(self) -> None:
        while self.idle:
            self.idle.pop().stop()

    def _take(self) -> Helper:
        while True:
            try:
                helper = self.idle.pop()
            except IndexError:
                return Helper()
            if helper.process.poll() is None:
                return helper
            helper.stop()


helpers = Pool()
os.register_at_fork(after_in_child=helpers.forget)
atexit.register(helpers.close)


def ask(request: dict[str, Any], *, constants: Sequence[Any] = ()) -> Any:
    """Send a request to a helper and return its results. Raises TemplateError if it fails, or the helper dies.

    `constants` are the values of those that the request names. Without them, the results are None if it lacks one.
    """
    encoded = b"\0".join(map(encode, (request, *constants)))  # JSON has no NUL of its own.
    if len(encoded) > limits.CONTEXT_BYTES:
        raise TemplateError(limits.TOO_MUCH_TO_READ)
    reply = exact.loads(helpers.ask(encoded).decode())
    if "error" in reply:
        raise TemplateError(reply["error"])
    return reply["results"]


def encode(value: Any) -> bytes:
    return exact.dumps(value, default=_as_text).encode()


def _as_text(value: object) -> str:
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Decimal | UUID):
        return str(value)
    raise TypeError(f"Templates take JSON values, not {type(value).__name__}.")


def _cause_of_death(status: int) -> str:
    if status == -signal.SIGPROF:
        return f"The template was stopped after {limits.CPU_SECONDS} seconds of work. Make its loops smaller."
    if status in (-signal.SIGABRT, -signal.SIGSEGV):
        return "The template ran out of memory. Make what it builds smaller, or less deeply nested."
    return f"The process that renders templates stopped (status {status}). The template may need too much memory."
