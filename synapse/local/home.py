"""SYNAPSE_HOME: the folder that holds one local installation's keys, sign-in and database."""

import fcntl
import json
import os
import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from synapse.local.errors import CannotRun

_HEADING = "# Every synapse command reads this file; the environment wins over it. Back it up with the database."


@dataclass(frozen=True)
class Home:
    folder: Path

    @property
    def settings_file(self) -> Path:
        return self.folder / "synapse.env"

    @property
    def sign_in_file(self) -> Path:
        return self.folder / "sign-in.json"

    def sign_in(self) -> dict[str, str]:
        """The generated sign-in, which is kept only until its password is changed."""
        return json.loads(self.sign_in_file.read_text()) if self.sign_in_file.exists() else {}

    def save_sign_in(self, **facts: str) -> None:
        self._write(self.sign_in_file, json.dumps(facts, indent=2))

    @contextmanager
    def held(self, *, url: str) -> Iterator[None]:
        """Keep every other `up` out, and leave it word of where this one is."""
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            lock = (self.folder / "up.lock").open("a+")
        except OSError as error:
            raise CannotRun(
                f"Synapse cannot keep its data in {self.folder}: {error.strerror}. "
                "Set SYNAPSE_HOME to a folder that you can write to."
            ) from error
        with lock:
            lock.seek(0)
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise CannotRun(
                    f"Synapse is already running from {self.folder}: {lock.read()}. "
                    "Stop that one, or set SYNAPSE_HOME to another folder for a second installation."
                ) from None
            lock.truncate()
            lock.write(f"{url} (process {os.getpid()})")
            lock.flush()
            yield

    def remember(self, settings: Mapping[str, str]) -> None:
        """Set these in the settings file, and keep whatever else a person has written there."""
        lines = self.settings_file.read_text().splitlines() if self.settings_file.exists() else [_HEADING]
        kept = [line for line in lines if not any(re.match(f"(export )?{name}=", line) for name in settings)]
        added = [f"{name}={value}" for name, value in settings.items()]
        self._write(self.settings_file, "\n".join([*kept, *added, ""]))

    def _write(self, path: Path, text: str) -> None:
        """Replace a file whole, readable by its owner alone: a torn write would lose the keys."""
        with tempfile.NamedTemporaryFile("w", dir=self.folder, delete=False) as draft:
            draft.write(text)
            draft.flush()
            os.fsync(draft.fileno())
        Path(draft.name).replace(path)
