"""Child processes that stop when their parent goes, even by kill -9."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Sequence
from typing import Any

# The shell leaves a watcher behind and becomes the command. The watcher reads a pipe that only the parent can write
# to, so its read ends when the parent does. It shares the command's process group, so `$$` cannot have been reused.
_WATCH_THEN_EXEC = """
exec 9<&0 </dev/null
( (read -r _ <&9; kill -s "$0" $$; kill -s CONT $$) >/dev/null 2>&1 & )
exec "$@" 9<&-
"""


class Tethered(subprocess.Popen):
    """A command in a session of its own: Ctrl-C reaches only the parent, which chooses the order of stopping."""

    def __init__(self, command: Sequence[str], *, stop_signal: signal.Signals = signal.SIGTERM, **options: Any) -> None:
        self.stop_signal = stop_signal
        shell = ["/bin/sh", "-c", _WATCH_THEN_EXEC, stop_signal.name.removeprefix("SIG")]
        super().__init__([*shell, *command], stdin=subprocess.PIPE, start_new_session=True, **options)

    def ask_to_stop(self) -> None:
        self.send_signal(self.stop_signal)

    def reap(self, *, grace_seconds: float = 0) -> None:
        """Wait for the command to end, then kill whatever is left of it and of its own children."""
        assert self.stdin
        if self.stdin.closed:
            return
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.wait(grace_seconds)
        with contextlib.suppress(ProcessLookupError, PermissionError):  # macOS refuses a group of zombies
            os.killpg(self.pid, signal.SIGKILL)
        self.wait()
        self.stdin.close()
