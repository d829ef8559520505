"""Write out the JSON of a packed value piece by piece, so that it can be hashed or sent however large it is."""

import hashlib
import json
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import Any
from uuid import uuid4

from synapse.formats import exact
from synapse.formats.exact import Stored
from workflows.models.packed import ContentRemoved, Reader

Dumps = Callable[[Any], str]

compact: Dumps = partial(json.dumps, separators=(",", ":"))

_CACHED_PARTS = 4  # The recipients of a message follow one another, and most messages have no more parts than this.


class Encoder:
    """Gives the very text that `dumps` would give for the whole value, if `dumps` does not indent."""

    def __init__(self, organization_id: int, dumps: Dumps = compact, *, removed: str | None = None) -> None:
        """`removed` is written in place of a part that is no longer stored. Without it, that raises ContentRemoved."""
        self.reader = Reader(organization_id)
        self._dumps, self._removed = dumps, removed
        self._split_part = lru_cache(_CACHED_PARTS)(lambda part: self._split(self.reader.top(part)))

    def pieces(self, packed: Any) -> Iterator[str]:
        return self._written_out(self._split(packed))

    def hash_of(self, packed: Any) -> str:
        """What `approvals.hash_of` gives for the whole value."""
        digest = hashlib.sha256()
        for piece in self.pieces(packed):
            digest.update(piece.encode())
        return digest.hexdigest()

    def _split(self, value: Any) -> list[str]:
        """A value's JSON, cut wherever it names a part: text, a digest, text, and so on."""
        cut = uuid4().hex
        text = self._dumps(exact.with_strings(value, lambda each: cut if type(each) is Stored else each))
        first, *others = text.split(f'"{cut}"')
        return [first, *(each for pair in zip(exact.stored_in(value), others, strict=True) for each in pair)]

    def _written_out(self, split: list[str]) -> Iterator[str]:
        for piece in split:
            if not isinstance(piece, Stored):
                yield piece
                continue
            try:
                part = self._split_part(piece)
            except ContentRemoved:
                if self._removed is None:
                    raise
                part = [self._removed]
            yield from self._written_out(part)


def start_of(pieces: Iterator[str], characters: int) -> tuple[str, bool]:
    """Take pieces until they are longer than this. Return them, and whether that was all of them."""
    taken = []
    for piece in pieces:
        taken.append(piece)
        if (characters := characters - len(piece)) < 0:
            return "".join(taken), False
    return "".join(taken), True
