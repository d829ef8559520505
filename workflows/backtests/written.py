"""The writes of a past run or of a case, in one form, with what became of each."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from synapse.formats import exact
from workflows.backtests.traces import Trace, Work
from workflows.content import streaming
from workflows.engine.interruptions import Rejected, StepFailed
from workflows.models import Approval, Checkpoint, Delivery, Tool
from workflows.steps import items
from workflows.steps.agents.tools import BadArguments
from workflows.steps.http import GIVES
from workflows.steps.tool import result_in
from workflows.writes import edits
from workflows.writes.writes import Made


class Fate(StrEnum):
    SENT = "sent"  # For a case: it would have been sent, or put up for approval.
    ALREADY_SENT = "already_sent"  # By an earlier run, under the same key.
    LEFT_OUT = "left_out"
    REJECTED = "rejected"
    NOT_SENT = "not_sent"


@dataclass(frozen=True)
class Written:
    work: Work
    position: int  # Among those of its checkpoint.
    connection: str
    to: str
    content: Any  # As the workflow wrote it, before any edit. It may be packed.
    key: str | None
    fate: Fate
    edited: bool = False
    reply: Made | None = None  # Only of a past run.

    @property
    def name(self) -> str:
        return f"{self.work.name}#{self.position}"


class Hashes:
    """Tells writes apart by what their receivers would get, however their content is stored."""

    def __init__(self, organization_id: int) -> None:
        self._encoder = streaming.Encoder(organization_id)
        self._known: dict[str, str] = {}
        self._lock = threading.Lock()  # A parallel loop's turns share it.

    def of(self, connection: str, to: str, content: Any) -> tuple[str, str, str]:
        with self._lock:
            if (packed := exact.dumps(content)) not in self._known:
                top = self._encoder.reader.top(content)
                self._known[packed] = self._encoder.hash_of({name: part for name, part in top.items() if name != GIVES})
        return connection, to, self._known[packed]

    def of_write(self, write: Written) -> tuple[str, str, str]:
        return self.of(write.connection, write.to, write.content)


def by_case(trace: Trace) -> list[Written]:
    found = []
    for work in trace.walk():
        details = work.checkpoint.details
        for position, each in enumerate(details.get("rehearsed", ())):
            sent = (details["connection"], each["to"], each["content"], each["key"])
            found.append(Written(work, position, *sent, Fate(each["fate"]), each["edited"]))
    return found


def by_past_run(trace: Trace) -> list[Written]:
    plans = [(work, plan) for work in trace.walk() if (plan := _plan(trace, work))]
    keys = [each["key"] for _, plan in plans for each in plan]
    rows = Delivery.objects.filter(key__in=keys).in_bulk(field_name="key") if keys else {}
    return [write for work, plan in plans for write in _of_plan(trace, work, plan, rows)]


def is_write(trace: Trace, work: Work) -> bool:
    """Whether a tool call went the way of writes."""
    call, details = trace.call(work), work.checkpoint.details
    tool = work.version.tools.get(call.get("tool"))
    if tool is None or tool["kind"] == Tool.Kind.WORKFLOW or call.keys() <= {"tool", "arguments"}:
        return False
    return not tool["read_only"] or "deliveries" in details or "approval" in details


def _plan(trace: Trace, work: Work) -> list[dict[str, Any]]:
    if work.step.writes:
        return trace.reader.top(work.checkpoint.input) or []
    if not (work.is_call and is_write(trace, work)):
        return []
    connection = work.version.tools[trace.call(work)["tool"]]["connection"]
    made = Delivery.objects.filter(pk__in=work.checkpoint.details.get("deliveries", ()))
    return [
        {
            "item": 0,
            "key": made.values_list("key", flat=True).first(),
            "to": connection,
            "content": work.checkpoint.input,
        }
    ]


def _of_plan(trace: Trace, work: Work, plan: list[dict[str, Any]], rows: dict[str, Delivery]) -> Iterator[Written]:
    checkpoint, unedited = work.checkpoint, _before_edits(trace, work)
    noted = {fact: set(checkpoint.details.get(fact, ())) for fact in ("already_sent", "given_up")}
    for position, each in enumerate(plan):
        to, row = trace.reader.top(each["to"]), rows.get(each["key"])
        failure = _failure(trace, work, each["item"])
        fate = _fate(checkpoint, row, failure, noted)
        if row and fate in (Fate.SENT, Fate.ALREADY_SENT):
            is_kept = row.packed_content is not None
            result = row.result if is_kept else _reply_in_output(trace, work, each["item"])
            reply = Made(str(row.pk), to, result, rehearsed=row.packed_content if is_kept else each["content"])
        elif row and fate == Fate.LEFT_OUT:
            reply = Made(str(row.pk), to, None, given_up=True, left_out=row.left_out)
        else:
            reply = Made(None, to, None, failure=failure, rehearsed=each["content"])
        content, edited = unedited or each["content"], bool(edits.taken_by(checkpoint))
        yield Written(work, position, work.step.connection or to, to, content, each["key"], fate, edited, reply)


def _failure(trace: Trace, work: Work, item: int) -> StepFailed | None:
    if work.is_call and "error" in work.checkpoint.details:  # The model was told, and went on.
        return BadArguments(work.checkpoint.details["error"])
    of_item = trace.checkpoints.get(items.checkpoint_name(work.checkpoint, item)) if work.step.writes else None
    return trace.handled_failure(of_item) or trace.handled_failure(work.checkpoint)


def _fate(checkpoint: Checkpoint, row: Delivery | None, failure: StepFailed | None, noted: dict[str, set[str]]) -> Fate:
    """A delivery's row says how it stands today, which a later run may have changed. So the checkpoint comes first."""
    if isinstance(failure, Rejected):
        return Fate.REJECTED
    if row is None:
        return Fate.NOT_SENT
    if str(row.pk) in noted["given_up"] and (row.left_out or not failure):
        return Fate.LEFT_OUT
    if row.status != Delivery.Status.SENT:
        return Fate.NOT_SENT
    if (row.run_id, row.step) == (checkpoint.run_id, checkpoint.name):
        return Fate.SENT
    went_well = checkpoint.status == Checkpoint.Status.DONE and not failure
    return Fate.ALREADY_SENT if went_well or str(row.pk) in noted["already_sent"] else Fate.NOT_SENT


def _reply_in_output(trace: Trace, work: Work, item: int) -> Any:
    """A reply whose delivery has lost its content, which is kept for a time of its own."""
    output = trace.output(work.checkpoint)
    if output and work.step.writes and work.step.for_each is not None:
        output = (output["items"] or [None] * (item + 1))[item]
    if not output or work.step.kind == "agent":
        return output
    return result_in(output) if work.is_call else {k: v for k, v in output.items() if k != "error"}


def _before_edits(trace: Trace, work: Work) -> Any:
    """The message that the workflow wrote, if an approver edited it and the first approval still has its content."""
    if not edits.taken_by(work.checkpoint):
        return None
    first = Approval.objects.filter(pk__in=edits.made_in(trace.run.pk, work.name).values("replaces")[:1]).first()
    return first.packed_content[0]["content"] if first and first.packed_content else None
