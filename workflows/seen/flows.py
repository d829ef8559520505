"""Where a document takes the items of its `unseen` steps: through which loops, and into which digests.

A digest is a write that tells of all the items at once. It reads them, and comes after every loop over them.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from workflows import templating
from workflows.definition import Step
from workflows.engine import turns
from workflows.engine.execution import published

KIND = "unseen"

_MAPS = re.compile(r"\|\s*map\b")
_ABOUT_FAILURES = ("error", "failed")


@dataclass
class Flow:
    """That of one `unseen` step."""

    source: str  # The step's id.
    key: Any = None  # Its template.
    loops: set[str] = field(default_factory=set)
    item_names: set[str] = field(default_factory=set)  # What those of the loops that are groups call their item.
    reshaped: set[str] = field(default_factory=set)  # The loops whose items were made from them, and are not they.
    digests: list[str] = field(default_factory=list)
    item_writes: set[str] = field(default_factory=set)  # The steps that write for each item.
    loops_around: dict[str, set[str]] = field(default_factory=dict)  # For each step of the document.

    def shared_prefix(self, step_id: str, prefix: str) -> str:
        """What the checkpoints of the `unseen` step and of this one both start with, in the turns in hand.

        `prefix` is that of their workflow.
        """
        shared = self.loops_around[self.source] & self.loops_around[step_id]
        own = [turn for turn in turns.enclosing() if turn.name.startswith(prefix) and turn.loop.id in shared]
        return f"{own[-1].name}/" if own else prefix


@lru_cache(maxsize=256)
def of(version_id: int) -> dict[str, Flow]:
    """By the id of each `unseen` step of a version."""
    version, definition = published(version_id)
    return within(definition.steps, version.tools)


def within(steps: Sequence[Step], tools: dict[str, Any]) -> dict[str, Flow]:
    """As `of`, for the steps of any document."""
    placed = list(_placed(steps, ()))
    return {step.id: _follow(step, placed, tools) for step, _ in placed if step.kind == KIND}


def _placed(steps: Sequence[Step], around: tuple[Step, ...]) -> Iterator[tuple[Step, tuple[Step, ...]]]:
    for step in steps:
        yield step, around
        yield from _placed(step.steps, (*around, step))


def _follow(source: Step, placed: list[tuple[Step, tuple[Step, ...]]], tools: dict[str, Any]) -> Flow:
    flow = Flow(source.id, source.body.get("key"))
    flow.loops_around = {step.id: {each.id for each in around if each.for_each} for step, around in placed}
    branches = {step.id for step, _ in placed if step.is_group and step.for_each is None}
    carrying: set[str] = set()  # The steps whose output may hold the items.
    keeping = {source.id}  # Those of them that hold the items as they were.
    counting: set[str] = set()  # Those that may only know whether there are any.
    announcements: list[str] = []  # The writes that know no more than that.
    has_told = False
    for step, around in placed:
        is_in_loop = bool(flow.loops & flow.loops_around[step.id])
        is_loop = _carries(_reads([step.for_each], [], branches), carrying)
        body = _reads(list(step.expressions.values()), step.templates, branches)
        carries = step is source or is_loop or is_in_loop or _carries(body, carrying)
        conditions = _reads([each.condition for each in (*around, step)], [], branches)
        counts = any(name in carrying | counting | {""} for name, _ in body | conditions)
        if is_loop:
            lists = {name for name, _ in _reads([step.for_each], [], branches)} & carrying
            if not is_in_loop and (not lists & keeping or _MAPS.search(step.for_each or "")):
                flow.reshaped.add(step.id)
            elif step.is_group:
                keeping.add(step.id)
            flow.loops.add(step.id)
            flow.item_names |= {step.item_name} if step.is_group else set()
            flow.digests.clear()
            announcements.clear()
        if _writes(step, tools):
            has_told |= carries
            if is_loop or is_in_loop:
                flow.item_writes.add(step.id)
            if carries and not (is_loop or is_in_loop):
                flow.digests.append(step.id)
            elif counts and carrying:
                announcements.append(step.id)
        elif carries:
            carrying.update(each.id for each in (*around, step))
        elif counts:
            counting.update(each.id for each in (*around, step))
    if not has_told:  # "Something has changed" is then all that anyone is told.
        flow.digests = announcements
    return flow


def _reads(expressions: list[str | None], templates: object, branches: set[str]) -> set[tuple[str, str]]:
    """Each step and field that these read, but for what they read of failures. Either is empty where it may be any."""
    names = templating.references(templates).union(*(templating.expression_references(e) for e in expressions if e))
    found = set()
    for root, *path in (name.split(".") for name in names):
        while len(path) > 1 and path[0] in branches:
            del path[0]
        step_id, name = (*path, "", "")[:2]
        if root == "steps" and not {step_id, name} & set(_ABOUT_FAILURES):
            found.add((step_id, name))
    return found


def _carries(reads: set[tuple[str, str]], carrying: set[str]) -> bool:
    return bool(carrying) and any(step_id in carrying | {""} and name != "count" for step_id, name in reads)


def _writes(step: Step, tools: dict[str, Any]) -> bool:
    """Whether it always writes. An agent may or may not."""
    calls_a_writer = any(not tools.get(key, {}).get("read_only", True) for key in step.tools)
    return step.writes or (calls_a_writer and not step.models)
