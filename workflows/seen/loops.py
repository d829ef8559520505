"""Loops over offered items: which piece of work a turn is, and which turns failed.

A turn's item is known by its content, so the list may have been filtered or sorted.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from django.db.models import Q

from workflows.definition import Step
from workflows.engine import turns
from workflows.engine.execution import Context, Execution
from workflows.engine.holding import Claim
from workflows.engine.turns import Turn
from workflows.models import Offer, SeenItem, Tool
from workflows.seen import flows, hashes, reshaped
from workflows.seen.flows import Flow

_DEEPEST = 4  # How far within a failed turn's item to look for offered ones.


class Work(NamedTuple):
    """What the turns around a write are about."""

    ids: list[str]  # Of the pieces of work that their items were offered for.
    positions: list[int]  # Of the turns that are over something else.


class _Offered(NamedTuple):
    pk: int
    work_id: str
    key_hash: str


_Index = dict[str, list[_Offered]]  # By the hash of an item.
_indexes: WeakKeyDictionary[Claim, dict[tuple[str, str], _Index]] = WeakKeyDictionary()


def work_of(execution: Execution, around: Sequence[Turn]) -> Work:
    """It has no ids unless one of these turns is about an offered item."""
    work, above_a_source = Work([], []), set()
    others = []
    for turn in around:
        found = []
        for flow, prefix in _flows_through(execution, turn.loop, turn.name):
            index = _index(execution, flow, turn.loop, prefix)
            if offered := next(filter(None, (index.get(hashes.of(each)) for each in _itself(turn.item, flow))), None):
                found += [each.work_id for each in offered]
                above_a_source |= flow.loops_around[flow.source]
        work.ids.extend(sorted(found))
        others += [] if found else [turn]
    work.positions.extend(turn.position for turn in others if turn.loop.id not in above_a_source)
    return work


def note_failed_turns(
    execution: Execution, loop: Step, name: str, contexts: Sequence[Context], outputs: Sequence[Any]
) -> None:
    """Mark the items that a finished loop failed on, to be offered again. A rejection is no failure."""
    failed: set[int] = set()
    for flow, prefix in _flows_through(execution, loop, name) if loop.turns_have_errors else ():
        if at := [place for place, each in enumerate(outputs) if _has_failed(each) or _went_untold(flow, loop, each)]:
            failed |= _items_of_turns(execution, flow, loop, _index(execution, flow, loop, prefix), contexts, at)
    if failed:
        with execution.claim.fenced():
            SeenItem.objects.filter(pk__in=failed, offer__run=execution.run).update(turn_failed=True)


def note_handled(execution: Execution, step: Step, name: str) -> None:
    """The run goes on after this step or turn failed. Its offers then count as told only if a digest is sent."""
    own = flows.of(execution.version.pk).values()
    uses_a_workflow = any(execution.version.tools.get(key, {}).get("kind") == Tool.Kind.WORKFLOW for key in step.tools)
    if execution.run.rehearsal or not (own or uses_a_workflow):
        return
    inside, around = {each.id for each in step.walk()}, {turn.loop.id for turn in turns.enclosing()}
    offers = Offer.objects.filter(run=execution.run)
    broken_off = Q(step__startswith=f"{name}/")
    with execution.claim.fenced():
        for flow in own:
            if not (flow.loops & around or flow.source in inside):  # Neither about one item, nor around the step.
                theirs = _offers_of(flow, flow.shared_prefix(step.id, execution.prefix))
                offers.filter(theirs, interrupted=False).update(interrupted=True)
                broken_off |= theirs if flow.loops & inside else Q()
        for offer in offers.filter(broken_off):
            # A digest further on knows nothing of the items that never got through.
            within = [each for each in offer.digests if uses_a_workflow or each[1] in inside]
            offers.filter(pk=offer.pk).update(digests=within, interrupted=True)
            if not within:
                offer.items.update(turn_failed=True)


def note_passed_over(execution: Execution, step: Step) -> None:
    """This step was skipped, or had no items. If a handled failure may be why, items that only it tells of are kept."""
    for flow in () if execution.run.rehearsal else flows.of(execution.version.pk).values():
        is_all = flow.item_writes and not flow.digests and flow.item_writes <= {each.id for each in step.walk()}
        if is_all and flow.loops_around[step.id] == flow.loops_around[flow.source]:
            prefix = flow.shared_prefix(step.id, execution.prefix)
            offers = Offer.objects.filter(_offers_of(flow, prefix), run=execution.run, interrupted=True)
            with execution.claim.fenced():  # It now stands for a digest that was never sent.
                offers.update(digests=[[prefix, step.id]])


def note_rejected(execution: Execution, name: str) -> None:
    """A person has ended this turn. Whatever was offered within it is seen, though no digest is sent."""
    if flows.of(execution.version.pk):
        with execution.claim.fenced():
            Offer.objects.filter(run=execution.run, step__startswith=f"{name}/").update(digests=[])


def _items_of_turns(
    execution: Execution, flow: Flow, loop: Step, index: _Index, contexts: Sequence[Context], positions: list[int]
) -> set[int]:
    """The offered items that these turns were about, by their content or else their keys. In doubt, all that may be."""

    def held_by(context: Context) -> set[int]:
        item = context[loop.item_name]
        parts = (*_itself(item, flow), *_parts(item, _DEEPEST))
        return {each.pk for part in parts for each in index.get(hashes.of(part), ())}

    held = [held_by(contexts[position]) for position in positions]
    found = set[int]().union(*held)
    is_about_one_item = any(turn.loop.id in flow.loops for turn in turns.enclosing())
    could_lose = loop.id in flow.reshaped or any(each.id in flow.item_writes for each in loop.walk())
    if all(held) or is_about_one_item or not could_lose:
        return found
    offered = [each for same in index.values() for each in same]
    known, by_key = {each.key_hash for each in offered}, []
    for context in contexts:
        execution.check_wall_clock()
        by_key.append(reshaped.key_hash_of(flow, context, _itself(context[loop.item_name], flow), known))
        if by_key[-1] is None:  # So the field may mean something else here, and those that matched did so by chance.
            return found | ({each.pk for each in offered} - set[int]().union(*map(held_by, contexts)))
    wanted = {by_key[position] for position in positions}
    return found | {each.pk for each in offered if each.key_hash in wanted}


def _has_failed(output: dict[str, Any]) -> bool:
    return bool(output["error"]) and output["error"]["code"] != "rejected"


def _went_untold(flow: Flow, loop: Step, turn: dict[str, Any]) -> bool:
    """Whether a turn went on after a failure and made none of its writes, with no digest to tell of its item."""
    if flow.digests or turn["error"] or flow.item_writes.isdisjoint(each.id for each in loop.walk()):
        return False
    has_failed = False
    for step, output in _outputs_within(loop, turn):
        has_error = step.on_error == "continue" or (step.is_group and step.for_each is not None)
        if has_error and output["error"]:
            if not _has_failed(output):  # A person has had their say.
                return False
            has_failed = True
        elif step.id in flow.item_writes and any(value is not None for value in output.values()):
            return False
    return has_failed


def _outputs_within(group: Step, output: dict[str, Any]) -> Iterator[tuple[Step, dict[str, Any]]]:
    """Each step within a group's output or turn, with its own output. A loop comes once for each of its turns."""
    for step in group.steps:
        for each in [output[step.id]] if step.for_each is None else output[step.id]["items"] or ():
            yield step, each
            yield from _outputs_within(step, each)


def _flows_through(execution: Execution, loop: Step, name: str) -> list[tuple[Flow, str]]:
    """The flows that this loop is part of, each with its workflow's prefix. It may be around a workflow tool."""
    if execution.run.rehearsal:
        return []
    is_own = name.startswith(execution.prefix)
    version_id, prefix = (execution.version.pk, execution.prefix) if is_own else (execution.run.version_id, "")
    return [(flow, prefix) for flow in flows.of(version_id).values() if loop.id in flow.loops]


def _index(execution: Execution, flow: Flow, loop: Step, prefix: str) -> _Index:
    """The items that a loop may be over. They are read once in each of a worker's turns at the run."""
    known = _indexes.setdefault(execution.claim, {})
    prefix = flow.shared_prefix(loop.id, prefix)
    if (flow.source, prefix) not in known:
        offers = Offer.objects.filter(_offers_of(flow, prefix), run=execution.run)
        index = defaultdict(list)
        rows = SeenItem.objects.filter(offer__in=offers).values_list("pk", "item_hash", "work_id", "key_hash")
        for pk, item_hash, work_id, key_hash in rows:
            index[item_hash].append(_Offered(pk, work_id.hex if work_id else "", key_hash))
        known[flow.source, prefix] = dict(index)
    return known[flow.source, prefix]


def _offers_of(flow: Flow, prefix: str) -> Q:
    return Q(step__startswith=prefix, step__regex=rf"(^|/){flow.source}(/item-\d+)?$")


def _itself(item: Any, flow: Flow) -> Iterator[Any]:
    """A turn's item and, if that is the output of an earlier loop's turn, the item that it holds."""
    yield item
    if isinstance(item, dict) and "error" in item:
        for name in flow.item_names & item.keys():
            yield from _itself(item[name], flow)


def _parts(item: Any, depth: int) -> Iterator[Any]:
    """The mappings and lists within an item, such as the members of one of `groupby`'s groups."""
    for part in item.values() if isinstance(item, dict) else item if isinstance(item, list) else ():
        if depth and isinstance(part, dict | list):
            yield part
            yield from _parts(part, depth - 1)
