"""Answers a run's steps from a test's `given`, and notes what the run would have sent."""

import math
from collections import Counter, deque
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Any
from uuid import NAMESPACE_OID, uuid5

from synapse.formats.documents import Path
from synapse.outbound import kinds
from workflows.content import files
from workflows.definition import Step
from workflows.definition.document import Poll
from workflows.engine.execution import Context, Execution
from workflows.engine.interruptions import StepFailed
from workflows.engine.stand_ins import StandIns
from workflows.models import Checkpoint, Connection, Run
from workflows.models.packed import Reader
from workflows.steps import http, model, unseen
from workflows.steps.base import rendered
from workflows.steps.tool import result_in
from workflows.testing import marks, memories, sent, steps
from workflows.testing.cases import Broken
from workflows.testing.given import Entry
from workflows.writes import twins, writes
from workflows.writes.writes import Made, Write

_OF_THE_WHOLE_STEP = (Run.Outcome.REJECTED, Run.Outcome.APPROVAL_EXPIRED)  # One approval covers all of its writes.


class Answers(StandIns):
    def __init__(self, given: dict[str, list[Entry]], seen: dict[str, Any]) -> None:
        self.writes: list[dict[str, Any]] = []
        self._given, self._seen = given, seen
        self._left = {name: deque(entries) for name, entries in given.items()}
        self._asked: Counter[str] = Counter()
        self._memories: set[str] = set()
        self._by_key: dict[str, Any] = {}  # The content of each write that has been made.
        self._caller = ""  # The id of the latest `tool` step. The steps of its workflow are named under it.
        self._latest = ""  # The name of the step that has read last.

    def unused(self) -> Iterator[tuple[Path, str]]:
        for name, left in self._left.items():
            if left and self._asked[name]:
                counts = f"ran {_times(self._asked[name])}, and {len(self._given[name]):,} outputs are given"
                yield left[0].path, f"Step “{name}” {counts}. Remove those from here on."
            elif left:
                yield ("given", name), f"Step “{name}” never ran, so what is given for it was not used."
        for name in self._seen.keys() - self._memories:
            yield ("seen", name), f"No “unseen” step that ran has the id or the name “{name[:100]}”."

    def read(
        self, execution: Execution, step: Step, checkpoint: Checkpoint, context: Context, live: Callable[[], Any]
    ) -> Any:
        name = self._latest = self._name(execution, step)
        if step.kind == "tool":
            if not execution.is_nested:
                self._caller = step.id
            if name not in self._given or not steps.called_by(execution.version, step):
                return live()  # Its arguments are checked, and `call` or `made` answers.
        elif steps.is_played(step) and name not in self._given:
            return self._unseen(execution, step, context, live) if step.kind == "unseen" else live()
        _render_request(step, context)
        output = self._output(execution, self._needed(name, checkpoint))
        if step.kind == "sql" and output["count"] > (most := step.body.get("max_rows", kinds.DEFAULT_MAX_ROWS)):
            raise StepFailed(kinds.too_many_rows(most), code="max_rows")
        return output

    def call(self, execution: Execution, step: Step, checkpoint: Checkpoint, live: Callable[[], Any]) -> Any:
        output = self._output(execution, self._needed(self._name(execution, step), checkpoint))
        return result_in(output)

    def has_time_left(self, poll: Poll, attempt: Checkpoint) -> bool:
        tries = int(attempt.name.rpartition("-")[2])
        return bool(self._left.get(self._latest)) and tries <= math.ceil(poll.timeout / poll.every)

    def made(
        self, execution: Execution, step: Step, checkpoint: Checkpoint, connection: Connection, planned: list[Write]
    ) -> list[Made]:
        name, reader = self._name(execution, step), Reader(execution.run.organization_id)
        items = [each["item"] for each in reader.top(checkpoint.input)] if step.writes else [0]
        by_item = groupby(zip(items, planned, strict=True), key=lambda pair: pair[0])
        answered = [(self._reply(execution, step, checkpoint), [pair[1] for pair in pairs]) for _, pairs in by_item]
        for entry, _ in answered:
            if entry.error and entry.error["code"] in _OF_THE_WHOLE_STEP:
                raise entry.failure()
        made = []
        for entry, of_item in answered:
            for write in of_item:
                content = reader.whole(write.content)
                made.append(each := self._made(execution, step, entry, write, content))
                if not (each.failure or each.given_up or write.key in self._by_key):
                    self._by_key[write.key] = content
                    self.writes.append(sent.shown(name, step, connection.key, write.to, content))
        if not writes.handles_items(step) and (failure := next((each.failure for each in made if each.failure), None)):
            raise failure
        return made

    def _made(self, execution: Execution, step: Step, entry: Entry, write: Write, content: Any) -> Made:
        if entry.error:
            return Made(None, write.to, None, failure=entry.failure())
        if self._by_key.get(write.key, content) != content and twins.are_possible():
            return Made(None, write.to, None, failure=twins.failure())
        output = self._output(execution, entry)
        left_out = write.to in (output.pop("left_out", None) or ())
        ids = {each["to"]: each["id"] for each in output.get("deliveries") or ()}
        passed_over = left_out or ("deliveries" in output and write.to not in ids)
        result = result_in(output) if output and step.kind == "tool" else output or None
        delivery_id = ids.get(write.to, str(uuid5(NAMESPACE_OID, write.key)))
        if passed_over:
            return Made(delivery_id, write.to, None, given_up=True, left_out=left_out)
        return Made(delivery_id, write.to, result, rehearsed=write.content)

    def _reply(self, execution: Execution, step: Step, checkpoint: Checkpoint) -> Entry:
        """A write succeeds unless the test says otherwise. Its reply must be given if the workflow reads that."""
        name = self._name(execution, step)
        if name in self._given or (not step.handler.sends_messages and steps.is_read(execution.definition, step)):
            return self._needed(name, checkpoint)
        return Entry((), {})

    def _needed(self, name: str, checkpoint: Checkpoint) -> Entry:
        self._asked[name] += 1
        if self._left.get(name):
            return self._left[name].popleft()
        if name not in self._given:
            raise Broken(("given",), f"Step “{name}” reaches outside, so its output must be under “given”.")
        count = len(self._given[name])
        raise Broken(
            ("given", name),
            f"Step “{name}” runs more than {_times(count)} (as {checkpoint.name}). "
            "Give a list, with an output for each time that it runs.",
        )

    def _output(self, execution: Execution, entry: Entry) -> dict[str, Any]:
        if entry.error:
            raise entry.failure()
        return marks.with_files(entry.output, lambda f: files.keep(execution.run, f.data, name=f.name, type=f.type))

    def _name(self, execution: Execution, step: Step) -> str:
        return f"{self._caller}/{step.id}" if execution.is_nested else step.id

    def _unseen(self, execution: Execution, step: Step, context: Context, live: Callable[[], Any]) -> Any:
        names = self._seen.keys() - {self._name(execution, step)} and [unseen.memory_name(step, context)]
        for name in self._seen.keys() & {self._name(execution, step), *names}:
            memories.fill(execution, unseen.memory_name(step, context), self._seen[name])
            self._memories.add(name)
        execution.run.rehearsal = False  # A rehearsal would remember nothing, and take no note at a first run.
        try:
            return live()
        finally:
            execution.run.rehearsal = True


def _render_request(step: Step, context: Context) -> None:
    """Make the request that is not sent, so that a fault in its templates fails the step as it would in a run."""
    if isinstance(step.handler, model.AskingStep):
        model.request_from(step.body, context)
    elif step.kind == "http":
        http.request_from(step.body, context)
    elif not steps.is_played(step):
        rendered(step, context)


def _times(count: int) -> str:
    return "once" if count == 1 else f"{count:,} times"
