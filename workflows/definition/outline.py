"""As much of a document's steps as can be made out, so that one fault does not hide the others."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from synapse.formats.documents import Path
from workflows.definition import grammar
from workflows.definition.document import Step
from workflows.definition.kinds import GROUP, STEPS


def entries(document: dict[str, Any]) -> list[tuple[Path, dict[str, Any]]]:
    """Each step as it is written, with its path. It is to a draft what `Definition.walk` is to a version."""
    return list(islice(_all_within(document, ()), grammar.MOST_STEPS))


def _all_within(holder: dict[str, Any], path: Path) -> Iterator[tuple[Path, dict[str, Any]]]:
    for inner_path, entry in within(holder, path):
        yield inner_path, entry
        yield from _all_within(entry, inner_path)


def within(holder: dict[str, Any], path: Path = ()) -> list[tuple[Path, dict[str, Any]]]:
    """The steps directly in a document, or in the group at this path."""
    listed = holder.get(GROUP)
    if not isinstance(listed, list) or len(path) > 2 * grammar.DEEPEST_GROUP:
        return []
    return [
        ((*path, GROUP, at), entry) for at, entry in enumerate(listed[: grammar.MOST_STEPS]) if isinstance(entry, dict)
    ]


def step(entry: dict[str, Any], path: Path = (GROUP, 0)) -> Step | None:
    """The step, if its kind is clear. The values in its body may still be of any sort."""
    kinds = [kind for kind in (*STEPS, GROUP) if kind in entry]
    if len(kinds) != 1 or not isinstance(body := entry[kinds[0]], list if kinds == [GROUP] else dict):
        return None
    inner = (step(each, at) or Step(str(each.get("id")), "", {}) for at, each in within(entry, path))
    return Step(
        str(entry.get("id")),
        kinds[0],
        STEPS[kinds[0]].normalize(body) if isinstance(body, dict) else {},
        for_each=str(entry["for_each"]) if "for_each" in entry else None,
        item_name=str(entry.get("as", "item")),
        on_error=str(entry.get("on_error", "fail")),
        steps=tuple(inner),
    )


def steps(document: dict[str, Any]) -> list[tuple[Path, Step]]:
    """Each step whose kind is clear, with the path of its body."""
    return [((*path, found.kind), found) for path, entry in entries(document) if (found := step(entry, path))]
