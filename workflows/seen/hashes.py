"""The hashes by which keys, values and items are compared. They are stored, so the recipe is fixed."""

import hashlib
import json
from typing import Any


def of(value: Any) -> str:
    """The same for equal JSON values, whatever the order of their fields, and for 1 and 1.0."""
    return hashlib.sha256(as_text(value).encode()).hexdigest()[:32]


def as_text(value: Any) -> str:
    return json.dumps(_with_whole_numbers(value), sort_keys=True)


def _with_whole_numbers(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _with_whole_numbers(part) for name, part in value.items()}
    if isinstance(value, list):
        return [_with_whole_numbers(part) for part in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def as_key(key: Any) -> str:
    """As text, so that 7 and "7" are one key. Empty if there is none."""
    if key is None or key in ([], {}):
        return ""
    return str(key).strip() if isinstance(key, str) else as_text(key)
