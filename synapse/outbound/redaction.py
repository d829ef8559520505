"""Makes what a server said fit to store: no echoed secret, and no character that Postgres refuses."""

import html
import json
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote, quote_plus

from synapse.formats import storable

MASK = "[redacted]"
# Masking a shorter secret would garble ordinary words and numbers, and so give the secret away.
SHORTEST_SECRET = 6
EXCERPT_CHARACTERS = 300


class Redactor:
    def __init__(self, secrets: Iterable[str]) -> None:
        spellings = {spelling for secret in secrets if len(secret) >= SHORTEST_SECRET for spelling in _spell(secret)}
        self._spellings = sorted(spellings, key=len, reverse=True)

    def finds(self, text: str) -> bool:
        return any(spelling in text for spelling in self._spellings)

    @property
    def has_secrets(self) -> bool:
        return bool(self._spellings)

    def text(self, text: str) -> str:
        for spelling in self._spellings:
            text = text.replace(spelling, MASK)
        return storable.text(text)

    def value(self, value: Any) -> Any:
        """Redact every string of a JSON value, keys too."""
        if isinstance(value, str):
            masked = self.text(value)
            return value if masked == value else masked  # The same object, so that an exact number stays one.
        if isinstance(value, list):
            return [self.value(item) for item in value]
        if isinstance(value, dict):
            return {self.text(key): self.value(item) for key, item in value.items()}
        return value

    def excerpt(self, text: str) -> str:
        """One short line for an error message. It is cut after masking, so that no half of a secret is left."""
        line = " ".join(self.text(text).split())
        return line if len(line) <= EXCERPT_CHARACTERS else f"{line[:EXCERPT_CHARACTERS]}…"


def _spell(secret: str) -> set[str]:
    """A secret as it looks inside JSON, a URL, a form or a page."""
    in_json = json.dumps(secret)[1:-1]
    in_url = {quote(secret), quote(secret, safe=""), quote_plus(secret)}
    return {secret, in_json, in_json.replace("/", "\\/"), html.escape(secret), *in_url}
