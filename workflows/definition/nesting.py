"""Faults in how a document's groups and loops are put together."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from synapse.formats.documents import Path
from workflows import templating
from workflows.definition import grammar, outline
from workflows.definition.document import Step
from workflows.definition.kinds import GROUP, Found
from workflows.templating import syntax

_PART_OF_A_STEP = re.compile(r"(item|try|page|turn|call)-\d+")  # As checkpoints are named.
_NOT_ON_A_GROUP = {
    "key": "A group takes no “key”. Put it on the step inside that writes.",
    "approval": "A group takes no “approval”. Put it on the step inside that should wait for a person.",
    "poll": "A group takes no “poll”. Put it on the step inside that reads.",
}
_ONLY_ON_A_LOOP = {
    "as": "“as” names the items of a loop. Add “for_each”, or remove it.",
    "max_concurrent": "“max_concurrent” says how many items of a loop work at once. Add “for_each”, or remove it.",
}
_TAKEN = (syntax.CONTEXT_NAMES | {"result", "error"}) - {"item"}


def faults(document: dict[str, Any]) -> Found:
    yield from _too_many(document)
    for path, entry, around in islice(_each(document, (), ()), grammar.MOST_STEPS):
        found = [*_settings(entry, around)]
        if step := outline.step(entry, path):
            found += [*_id(step, around), *_item_name(step, around), *_key(step, around)]
        yield from (((*path, name), message) for name, message in found)


def _each(holder: dict[str, Any], path: Path, around: tuple[Step, ...]) -> Iterator[tuple[Path, Any, tuple[Step, ...]]]:
    """Each step as it is written, with its path and the groups around it, the outermost first."""
    for at, entry in outline.within(holder, path):
        yield at, entry, around
        if GROUP in entry and (group := outline.step(entry, at)):
            yield from _each(entry, at, (*around, group))


def _too_many(document: dict[str, Any]) -> Found:
    if past := next(islice(_each(document, (), ()), grammar.MOST_STEPS, None), None):
        message = (
            f"A workflow can have at most {grammar.MOST_STEPS} steps, counting groups and the steps in them. "
            "This is the first one too many. Move some to another workflow."
        )
        yield past[0], message


def _settings(entry: dict[str, Any], around: tuple[Step, ...]) -> Iterator[tuple[str, str]]:
    if GROUP in entry:
        yield from ((name, message) for name, message in _NOT_ON_A_GROUP.items() if name in entry)
        if len(around) == grammar.DEEPEST_GROUP:
            yield GROUP, f"Groups can be at most {grammar.DEEPEST_GROUP} levels deep. Move these steps up a level."
    if "for_each" not in entry:
        yield from ((name, message) for name, message in _ONLY_ON_A_LOOP.items() if name in entry)


def _id(step: Step, around: tuple[Step, ...]) -> Iterator[tuple[str, str]]:
    """An inner step's id is a field of its group's output, and a part of checkpoints' names."""
    group = around[-1] if around else None
    is_in_a_loop = group is not None and group.for_each is not None
    if (group or step.is_group) and _PART_OF_A_STEP.fullmatch(step.id):
        yield "id", f"A run uses names such as “{step.id}” for the parts of a step. Give this step another id."
    elif group and step.id == "error" and (is_in_a_loop or group.on_error == "continue"):
        yield "id", f"The group “{group.id}” gives its own failure as “error”. Give this step another id."
    elif group and is_in_a_loop and step.id == group.item_name == "item":
        yield "id", f"Each turn of “{group.id}” gives its item as “item”. Give this step another id."


def _item_name(step: Step, around: tuple[Step, ...]) -> Iterator[tuple[str, str]]:
    name = step.item_name
    if step.for_each is None or name == "item":
        return
    outer = next((loop for loop in _loops(around) if loop.item_name == name), None)
    if name in _TAKEN or name in step.handler.expression_names:
        why = f"Templates already use the name “{name}”."
    elif name in syntax.WORDS or name.startswith("_"):
        why = f"The template language keeps “{name}” for itself."
    elif outer:
        why = f"The loop “{outer.id}” around this one already calls its item “{name}”."
    elif name in _ids_within(step):
        why = f"A step in this loop is also called “{name}”."
    else:
        return
    yield "as", f"{why} Choose another name for the item."


def _key(step: Step, around: tuple[Step, ...]) -> Iterator[tuple[str, str]]:
    """A key that is the same in each turn of a loop would let only the first turn's write go."""
    loops = _loops(around)
    if step.key is None or step.is_group or not loops:
        return
    read = templating.references(step.key, also=[loop.item_name for loop in loops])
    names = {each.partition(".")[0] for each in read}
    steps = {each.split(".")[1] for each in read if each.startswith("steps.")}
    for position, loop in enumerate(loops):
        is_hidden = any(inner.item_name == loop.item_name for inner in _loops((*loops[position + 1 :], step)))
        if steps & _ids_within(loop) or (loop.item_name in names and not is_hidden):
            continue
        if is_hidden:
            fix = f"“{loop.item_name}” is the inner loop's here, so name the item of “{loop.id}” with “as”, and add it."
        else:
            fix = f"Add the item to it, as in {{{{ {loop.item_name}.id }}}}, or what a step of that loop gives."
        yield "key", f"This key does not tell the items of “{loop.id}” apart, so some would get no write. {fix}"


def _loops(steps: tuple[Step, ...]) -> tuple[Step, ...]:
    return tuple(step for step in steps if step.for_each is not None)


def _ids_within(group: Step) -> set[str]:
    return {each.id for inner in group.steps for each in inner.walk()}
