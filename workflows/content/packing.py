"""Put a JSON value in the store, and give the short reference that a row keeps in its place.

Each long text becomes a blob of its own, so different messages that share an attachment share its blob. What is left of
the value becomes one more. `workflows.models.packed` reads it back.
"""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from synapse.formats import exact
from synapse.formats.exact import Stored
from workflows.content import store
from workflows.models import Blob, Run
from workflows.models.packed import Reader

LONG_TEXT = 4096  # In characters.
SMALL_VALUE = 1024  # Bytes of JSON below which one copy costs less in its own row than in the store.
SMALL_SHARED_VALUE = 100  # About the length of a reference.
_BYTES_AT_ONCE = 4 * 1024 * 1024


class Packer:
    """Packs values for one run. Get one from `packer`."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._sizes: dict[str, int] = {}
        self._unsaved: list[Blob] = []
        self._unsaved_bytes = 0
        self.stored_bytes = 0  # Of all that it has packed, counting each part once.

    def pack(self, value: Any, *, shared: bool = False) -> Any:
        """A reference to the value, or the value itself if it is small. `shared`: several rows will name it."""
        if isinstance(value, Stored):
            return value
        outer = exact.with_strings(value, lambda text: self._add(text) if len(text) >= LONG_TEXT else text)
        small = SMALL_SHARED_VALUE if shared else SMALL_VALUE
        if not exact.stored_in(outer) and len(exact.dumps(outer)) < small:
            return value
        return outer if isinstance(outer, Stored) else self._add(outer)

    def size(self, packed: Any) -> int:
        """About how many bytes of JSON a packed value stands for."""
        if not isinstance(packed, Stored):
            return len(exact.dumps(packed))
        if packed not in self._sizes:
            self._sizes[packed] = Reader(self._run.organization_id).size(packed)
        return self._sizes[packed]

    def save(self) -> None:
        if self._unsaved:
            store.keep_blobs(self._run, self._unsaved)
            self._unsaved, self._unsaved_bytes = [], 0

    def _add(self, value: Any) -> Stored:
        data = exact.dumps(value, ensure_ascii=False).encode(errors="surrogatepass")
        digest = Stored(f"json-{hashlib.sha256(data).hexdigest()}")
        if digest not in self._sizes:
            parts = exact.stored_in(value)
            size = self._sizes[digest] = len(data) + sum(self.size(part) - len(part) for part in parts)
            owner = self._run.organization_id
            self._unsaved.append(Blob(organization_id=owner, digest=digest, data=data, parts=[*{*parts}], size=size))
            self._unsaved_bytes += len(data)
            self.stored_bytes += len(data)
            if self._unsaved_bytes >= _BYTES_AT_ONCE:
                self.save()
        return digest


@contextmanager
def packer(run: Run) -> Iterator[Packer]:
    """All that is packed within is stored, and held by the run, when this ends. Use it outside any transaction."""
    made = Packer(run)
    yield made
    made.save()


def pack(run: Run, value: Any) -> Any:
    with packer(run) as one:
        return one.pack(value)
