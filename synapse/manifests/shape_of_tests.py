"""The fields of a document of `kind: test`, as JSON Schema, for editors and for `workflows.testing`."""

from typing import Any

_TEXT: dict[str, Any] = {"type": "string"}
_KEY: dict[str, Any] = {"type": ["string", "integer"]}


def _mapping(about: str, *, also: tuple[str, ...] = (), **properties: Any) -> dict[str, Any]:
    closed = {"properties": properties, "additionalProperties": False} if properties else {}
    return {"type": ["object", *also], "description": about, **closed}


_WINDOW = _mapping(
    "The time that the run covers, such as {start: 2027-03-01, end: 2027-03-08}.", start=_TEXT, end=_TEXT
)
_OWN = {"key": _KEY, "name": _TEXT, "attributes": {"type": "object"}}
_OPTIONAL_TEXT: Any = {"type": ["string", "null"]}

FIELDS: dict[str, Any] = {
    "kind": True,
    "key": _KEY | {"description": "The test's name."},
    "description": _TEXT,
    "workflow": _KEY | {"description": "The key of the workflow to play."},
    "inputs": _mapping("The run's inputs."),
    "task": _TEXT,
    "window": _WINDOW | {"required": ["start", "end"]},
    "tenant": _mapping("A tenant's key, or its fields.", also=("string", "integer"), **_OWN, timezone=_TEXT),
    "user": _mapping("An end user's key, or their fields.", also=("string", "integer"), **_OWN),
    "run": _mapping(
        "What templates see as run.",
        id=_TEXT | {"format": "uuid"},
        version={"type": "integer"},
        rehearsal={"type": "boolean"},
        started_at=_TEXT,
        **dict.fromkeys(("schedule", "intended_at", "local_date"), _OPTIONAL_TEXT),
    ),
    "previous": _mapping(
        "The output and window of the run before.",
        output={},
        not_kept=_OPTIONAL_TEXT | {"description": "In place of output: why that is no longer there."},
        window=_mapping("The time that it covered.", start=_OPTIONAL_TEXT, end=_OPTIONAL_TEXT),
    ),
    "seen": _mapping(
        "For each unseen step, a list of the keys that it has seen, or their values by key.", also=("array",)
    )
    | {"additionalProperties": {"type": ["array", "object"]}},
    "given": _mapping("For each step that reaches outside, its output. In a loop, a list of them."),
    "expected": {"description": "Any data, which expressions see as expected."},
    "expect": {"type": ["array", "string"], "description": "Expressions that must all be true."},
}
SCHEMA = {"properties": FIELDS, "required": ["key", "workflow", "expect"], "additionalProperties": False}
