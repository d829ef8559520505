"""Keeps a few named processes running, with their output on one terminal."""

import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import IO

from synapse.local.errors import CannotRun
from synapse.local.tether import Tethered

GRACE_SECONDS = 45
# A process that stops this often in this long will not be cured by starting it again.
MAX_STOPS = 3
STOPS_WINDOW_SECONDS = 60


@dataclass
class _Child:
    name: str
    command: Sequence[str]
    env: Mapping[str, str]
    stopped_at: list[float] = field(default_factory=list)

    def start(self) -> None:
        self.process = Tethered(self.command, env=self.env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        self._relay = threading.Thread(target=_relay, args=(self.name, self.process.stdout), daemon=True)
        self._relay.start()

    def reap(self, *, grace_seconds: float = 0) -> None:
        self.process.reap(grace_seconds=grace_seconds)
        self._relay.join(timeout=1)  # Its last words say why it stopped.

    def restart(self) -> None:
        self.reap()
        now = time.monotonic()
        self.stopped_at = [*(at for at in self.stopped_at if now - at < STOPS_WINDOW_SECONDS), now]
        if len(self.stopped_at) >= MAX_STOPS:
            raise CannotRun(f"The {self.name} process keeps stopping. Its output, above, says why.")
        say(f"The {self.name} process stopped (exit code {self.process.returncode}). Starting it again.")
        self.start()


class Supervisor:
    def __init__(self, env: Mapping[str, str]) -> None:
        self._env = env
        self._children: list[_Child] = []

    def __enter__(self) -> "Supervisor":
        return self

    def __exit__(self, *_: object) -> None:
        """Ask all to stop at once, then kill those that outstay the grace period or a second Ctrl-C."""
        deadline = time.monotonic() + GRACE_SECONDS
        try:
            for child in self._children:
                child.process.ask_to_stop()
            for child in self._children:
                child.reap(grace_seconds=max(0, deadline - time.monotonic()))
        finally:
            for child in self._children:
                child.reap()

    def complete(self, name: str, command: Sequence[str]) -> None:
        """Run a command to its end, which must be a success."""
        self.start(name, command)
        self._children[-1].process.wait()
        child = self._children.pop()
        child.reap()
        if child.process.returncode:
            raise CannotRun(f"The {name} step failed. Its output, above, says why.")

    def start(self, name: str, command: Sequence[str]) -> None:
        child = _Child(name, command, self._env)
        child.start()
        self._children.append(child)

    def restart_stopped(self) -> None:
        for child in self._children:
            if child.process.poll() is not None:
                child.restart()


def say(text: str) -> None:
    # One write, so that lines from several threads do not run into each other.
    sys.stdout.write(f"{text}\n")
    sys.stdout.flush()


def _relay(name: str, output: IO[bytes]) -> None:
    with output:
        for line in output:
            say(f"{name:8} | {line.decode(errors='replace').rstrip()}")
