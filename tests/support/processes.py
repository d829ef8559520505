"""Real `manage.py` processes, on the test database and the product's own settings."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from synapse.local.tether import Tethered

CHECKOUT = Path(__file__).parents[2]
PATIENCE_SECONDS = 90


def wait_until(predicate, *, timeout=PATIENCE_SECONDS, interval=0.05):
    """Return the predicate's first true value, or fail the test."""
    deadline = time.monotonic() + timeout
    while not (value := predicate()):
        if time.monotonic() > deadline:
            pytest.fail(f"Still false after {timeout} s: {predicate}")
        time.sleep(interval)
    return value


class Process(Tethered):
    """A Popen (`terminate`, `kill`, `send_signal`, `returncode`) whose output can be read while it runs."""

    def __init__(self, command, env, files):
        self._out, self._err = files.with_suffix(".out"), files.with_suffix(".err")
        with self._out.open("w") as out, self._err.open("w") as err:
            super().__init__(command, env=env, cwd=CHECKOUT, stdout=out, stderr=err)

    @property
    def printed(self):
        """Standard output alone."""
        return self._out.read_text()

    @property
    def output(self):
        """Standard output, then standard error."""
        return self.printed + self._err.read_text()

    def pause(self):
        self.send_signal(signal.SIGSTOP)

    def resume(self):
        self.send_signal(signal.SIGCONT)

    def finish(self, timeout=PATIENCE_SECONDS):
        """Wait for the exit code."""
        try:
            return self.wait(timeout)
        except subprocess.TimeoutExpired:
            pytest.fail(f"Still running after {timeout} s.")

    def wait_for_output(self, text):
        wait_until(lambda: self.poll() is not None or text in self.output)
        assert text in self.output


class Processes:
    def __init__(self, folder, database_url):
        self.folder = folder
        self.env = {"DATABASE_URL": database_url, "DJANGO_SETTINGS_MODULE": "synapse.settings", "PYTHONUNBUFFERED": "1"}
        self.started = []

    def start(self, *arguments, env=None):
        """Start `manage.py ARGUMENTS`. A value of None in `env` removes that variable."""
        return self.python("manage.py", *arguments, env=env)

    def run(self, *arguments, env=None):
        """Run `manage.py ARGUMENTS` to its end, which must be a success."""
        process = self.start(*arguments, env=env)
        assert process.finish() == 0, process.output
        return process

    def python(self, *arguments, env=None):
        merged = {**os.environ, **self.env, **(env or {})}
        process = Process(
            [sys.executable, *map(str, arguments)],
            {name: str(value) for name, value in merged.items() if value is not None},
            self.folder / str(len(self.started)),
        )
        self.started.append(process)
        return process

    def reap(self):
        for process in self.started:
            process.reap()
            print(
                f"--- {' '.join(process.args[5:])} (exit {process.returncode})\n{process.output}"
            )  # Shown on failure.


@pytest.fixture
def processes(transactional_db, database_url, tmp_path_factory):
    group = Processes(tmp_path_factory.mktemp("processes"), database_url)
    yield group
    group.reap()
