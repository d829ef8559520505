"""A result as people read it."""

import difflib
import json
from collections.abc import Iterator
from typing import Any

from synapse.manifests import kinds
from synapse.manifests.applying import Change, Result

_SIGNS = {"created": "+", "changed": "~", "deleted": "-"}


def lines(result: Result) -> Iterator[str]:
    for change in result.changes:
        yield f"{_SIGNS[change.action]} {change.kind} {change.key}"
        yield from (f"    {line}" for line in details(change))
    yield from (f"Note: {note}" for note in result.notes)
    yield from (f"Disables {sentence}" for sentence in result.stopped)
    yield summary(result)


def summary(result: Result) -> str:
    counts = ", ".join(f"{result.count(action):,} {action}" for action in _SIGNS)
    return f"{counts}, {result.unchanged:,} unchanged."


def details(change: Change) -> Iterator[str]:
    for name, (old, new) in change.fields.items():
        yield from _field(kinds.in_file(name), old, new, created=change.action == "created")


def _field(name: str, old: Any, new: Any, *, created: bool) -> Iterator[str]:
    if isinstance(new, dict) and isinstance(old, dict):
        for part in old | new:
            if part not in old or part not in new or not kinds.same(old[part], new[part]):
                yield from _field(f"{name}.{part}", old.get(part), new.get(part), created=created)
    elif isinstance(new, str) and "\n" in f"{old}{new}":
        yield f"{name}:"
        hunks = list(difflib.unified_diff(str(old or "").splitlines(), new.splitlines(), n=2, lineterm=""))
        yield from ("  …" if line.startswith("@@") else f"  {line[0]} {line[1:]}" for line in hunks[3:])
    else:
        yield f"{name}: {_text(new)}" if created else f"{name}: {_text(old)} → {_text(new)}"


def _text(value: Any) -> str:
    if value is None or value == "":
        return "(none)"
    return value if isinstance(value, str) and value.isprintable() else json.dumps(value, ensure_ascii=False)
