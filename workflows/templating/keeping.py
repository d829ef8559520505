"""The large constants that a helper keeps between requests. Only the helper process imports this.

A template is given only the values that its own request names, by keys that no template can see or choose.
"""

import sys
from collections.abc import Callable
from typing import Any, NamedTuple

from workflows.templating import limits
from workflows.templating.recent import Recent


class Kept(NamedTuple):
    value: Any
    json_bytes: int


kept: Recent[Kept] = Recent(limits.KEPT_BYTES)


class _List(list):
    """A list that is forgotten if a template changes it, as with `.pop()`, so that the next gets it as it was."""

    __slots__ = ("_key",)
    _key: str


def _forgetting(method: Callable[..., Any]) -> Callable[..., Any]:
    def change(self: _List, /, *arguments: Any, **options: Any) -> Any:
        kept.forget(self._key)
        return method(self, *arguments, **options)

    return change


# A mapping needs none of this, since it shows templates no methods.
for _name in ("append", "clear", "extend", "insert", "pop", "remove", "reverse", "sort"):
    setattr(_List, _name, _forgetting(getattr(list, _name)))
_List.__name__ = "list"  # As Python's own messages call it.


def keep(key: str, value: Any, json_bytes: int) -> Kept:
    """Keep a value that has just been decoded, and return it as templates are to be given it."""
    memory = 0

    def watched(part: Any) -> Any:
        nonlocal memory
        memory += sys.getsizeof(part)
        if isinstance(part, dict):
            for name, inner in dict.items(part):
                memory += sys.getsizeof(name) if len(part) > 100 else 0  # Rows share their columns' names.
                part[name] = watched(inner)
        elif isinstance(part, list):
            part = _List(map(watched, part))
            part._key = key
        return part

    entry = Kept(watched(value), json_bytes)
    kept.put(key, entry, max(memory, json_bytes))
    return entry
