"""Helper processes, for work that may spin or fill memory: started on demand, reused, and replaced when they die.

A `Pool` starts a module of ours as a program, and that program calls `serving.serve`.
"""

import atexit
import contextlib
import os
import signal
import subprocess
import sys
import threading
from multiprocessing import Pipe
from pathlib import Path

# A helper stops itself by processor time, which a busy machine does not use up. This is for one that is frozen.
PATIENCE_SECONDS = 60


class HelperDied(Exception):
    """A helper ended, or froze and was stopped, before it had answered."""

    def __init__(self, status: int, *, was_frozen: bool = False) -> None:
        super().__init__(f"A helper process stopped (status {status}).")
        self.status = status
        self.was_frozen = was_frozen
        self.ran_out_of_time = status == -signal.SIGPROF
        self.ran_out_of_memory = status in (-signal.SIGABRT, -signal.SIGSEGV)  # How native code ends without memory.


class Helper:
    """One process, and the pipe to it."""

    def __init__(self, module: str, patience_seconds: float) -> None:
        self.patience_seconds = patience_seconds
        self.pipe, theirs = Pipe()
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-m", module, str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                cwd=Path(__file__).parents[2],
                # None of our keys or passwords: only what Python needs to start.
                env={name: os.environ[name] for name in ("LD_LIBRARY_PATH", "PYTHONPATH") if name in os.environ},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                # Ctrl-C must not fail the work of a worker that is finishing. A helper ends when its pipe closes.
                start_new_session=True,
            )

    def ask(self, request: bytes) -> bytes:
        self.pipe.send_bytes(request)
        if not self.pipe.poll(self.patience_seconds):
            raise TimeoutError
        return self.pipe.recv_bytes()

    def stop(self) -> int:
        """End the process and any that it started, and return its exit status."""
        self.pipe.close()
        if self.process.returncode is None:  # Once it has been waited for, its id may be another's.
            with contextlib.suppress(ProcessLookupError, PermissionError):  # macOS refuses to signal one that ended.
                os.killpg(self.process.pid, signal.SIGKILL)
        return self.process.wait()


class Pool:
    """Up to `size` helpers that run `module`, each lent to one thread at a time. Make one at a module's top level."""

    def __init__(self, module: str, *, size: int, patience_seconds: float = PATIENCE_SECONDS) -> None:
        self.module, self.size, self.patience_seconds = module, size, patience_seconds
        self.forget()
        os.register_at_fork(after_in_child=self.forget)
        atexit.register(self.close)

    def forget(self) -> None:
        """Start with no helpers. A forked child must not talk to its parent's."""
        self.turns = threading.Semaphore(self.size)
        self.idle: list[Helper] = []

    def ask(self, request: bytes) -> bytes:
        """Wait for a free helper, and return its reply. Raises HelperDied if it gives none."""
        with self.turns:
            helper = self._take()
            try:
                reply = helper.ask(request)
            except (EOFError, OSError) as error:
                raise HelperDied(helper.stop(), was_frozen=isinstance(error, TimeoutError)) from None
            self.idle.append(helper)
            return reply

    def start(self) -> Helper:
        return Helper(self.module, self.patience_seconds)

    def close(self) -> None:
        while self.idle:
            self.idle.pop().stop()

    def _take(self) -> Helper:
        while True:
            try:
                helper = self.idle.pop()
            except IndexError:
                return self.start()
            if helper.process.poll() is None:
                return helper
            helper.stop()
