"""A private PostgreSQL server: one folder, one password, loopback only."""

import fcntl
import os
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

import psycopg

from synapse.local import binaries
from synapse.local.errors import CannotRun
from synapse.local.ports import LOOPBACK
from synapse.local.tether import Tethered

USER = "synapse"
DATABASE = "postgres"
PATIENCE_SECONDS = 120


@dataclass
class Postgres:
    folder: Path
    port: int
    password: str = field(repr=False)
    settings: Mapping[str, str] = field(default_factory=dict)

    @property
    def url(self) -> str:
        return f"postgres://{USER}:{quote(self.password, safe='')}@{LOOPBACK}:{self.port}/{DATABASE}"

    @property
    def log(self) -> Path:
        return self.folder.with_suffix(".log")

    @contextmanager
    def running(self) -> Iterator[Tethered]:
        """Create the database if it is new, and serve it until the block ends."""
        with self._held() as descriptor, binaries.located(self._version()) as programs, self.log.open("w") as log:
            # As root, the folder may lie under one that `nobody` cannot cross, such as /root. An inherited
            # descriptor leads straight to it, so no parent has to be opened up.
            inside = Path(f"/proc/self/fd/{descriptor}") if binaries.account() else self.folder.absolute()
            options = {
                "cwd": "/",
                "env": {"PATH": os.defpath, "LC_ALL": "C"},
                "pass_fds": [descriptor],
                "stdout": log,
                "stderr": log,
                **binaries.account(),
            }
            if not self._version():
                self._create(programs, inside, options)
            server = self._start(programs, inside, options)
            try:
                self._wait_for(server)
                yield server
            finally:
                server.ask_to_stop()
                server.reap(grace_seconds=PATIENCE_SECONDS)

    @contextmanager
    def _held(self) -> Iterator[int]:
        """Lock the folder. Every server process inherits the lock, so this waits out one that is still stopping."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor = os.open(self.folder, os.O_RDONLY)
        try:
            deadline = time.monotonic() + PATIENCE_SECONDS
            while not _try_lock(descriptor):
                if time.monotonic() > deadline:
                    raise CannotRun(f"Another PostgreSQL server is still using {self.folder}. Stop it first.")
                time.sleep(0.1)
            yield descriptor
        finally:
            os.close(descriptor)

    def _version(self) -> int | None:
        marker = self.folder / "data" / "PG_VERSION"
        return int(marker.read_text()) if marker.exists() else None

    def _create(self, programs: Path, inside: Path, options: dict[str, Any]) -> None:
        # Built aside and then renamed, so that an interrupted first start leaves no half-made database.
        shutil.rmtree(self.folder / "unfinished", ignore_errors=True)
        (self.folder / "password").write_text(self.password)
        _hand_over(self.folder, self.folder / "password")
        command = [
            f"{programs}/initdb",
            f"--pgdata={inside}/unfinished",
            f"--username={USER}",
            f"--pwfile={inside}/password",
            "--auth=scram-sha-256",
            "--encoding=UTF8",
            "--locale=C.UTF-8",
            *(["--no-sync"] if self.settings.get("fsync") == "off" else []),
        ]
        failed = subprocess.call(command, **options)
        (self.folder / "password").unlink()
        if failed:
            raise self.failure("could not create its data")
        (self.folder / "unfinished").rename(self.folder / "data")

    def _start(self, programs: Path, inside: Path, options: dict[str, Any]) -> Tethered:
        # The lock proves that no server is left. After a crash the pid in this file may be some other process's.
        (self.folder / "data" / "postmaster.pid").unlink(missing_ok=True)
        if self.folder.stat().st_uid == 0:  # Restored or copied by root.
            _hand_over(self.folder, *self.folder.rglob("*"))
        settings = {"listen_addresses": LOOPBACK, "port": self.port, "unix_socket_directories": "", **self.settings}
        flags = [f"--{name}={value}" for name, value in settings.items()]
        fast_shutdown = signal.SIGINT
        return Tethered([f"{programs}/postgres", "-D", f"{inside}/data", *flags], stop_signal=fast_shutdown, **options)

    def _wait_for(self, server: Tethered) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while server.poll() is None and time.monotonic() < deadline:
            try:
                psycopg.connect(self.url, connect_timeout=2).close()
                return
            except psycopg.OperationalError as error:
                if "password authentication failed" in str(error):
                    raise CannotRun(
                        f"The database in {self.folder} has another password. Restore the synapse.env that was made "
                        "with it, or move the folder away to start afresh."
                    ) from error
                time.sleep(0.05)
        raise self.failure("did not start")

    def failure(self, what: str) -> CannotRun:
        last_lines = self.log.read_text(errors="replace").splitlines()[-10:]
        return CannotRun("\n".join([f"PostgreSQL {what}. The end of {self.log}:", *last_lines]))


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _hand_over(*paths: Path) -> None:
    if account := binaries.account():
        for path in paths:
            os.chown(path, account["user"], account["group"], follow_symlinks=False)
