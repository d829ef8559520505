"""A run's steps on a time axis. Their inputs and outputs, which may be large, are loaded when one is opened."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal

from ledger import pricing, reports
from workflows.admin.runs import tool_calls
from workflows.definition import Definition
from workflows.models import Checkpoint, Run
from workflows.runs import traces
from workflows.steps.previews import as_text

STATES = {
    "done": ("Done", "good"),
    "skipped": ("Skipped", "plain"),
    "waiting": ("Waiting", "warn"),
    "failed": ("Failed", "bad"),
}
OPEN_SHARE = 0.15  # Of the axis, kept for a step that has not ended.


@dataclass(frozen=True)
class Row:
    name: str
    kind: str
    state: str
    tone: str = "plain"
    entry: Checkpoint | None = None  # None for a step of which nothing is recorded yet.
    left: float = 0  # Percentages of the axis.
    width: float = 0
    took: str = ""
    usage: str = ""
    tool: str = ""  # The one that it called.
    connection: str = ""
    problem: str = ""  # Why it failed.

    @property
    def depth(self) -> int:
        return self.name.count("/")

    @property
    def passed_over(self) -> list[dict[str, str]]:
        """The models that did not answer this request, each with `model` and `why`."""
        return self.entry.details.get("passed_over", []) if self.entry else []

    @property
    def label(self) -> str:
        own = self.name.rpartition("/")[2]
        if self.kind == "fan_out":
            return "Choose tenants"
        return self.tool if self.tool and own.startswith("call-") else own

    @property
    def about(self) -> str:
        """Such as "tool, through helpdesk"."""
        kind = "" if self.kind == "fan_out" else self.kind
        named = f"{kind} {self.tool}" if self.tool and self.tool != self.label else kind
        return f"{named}, through {self.connection}" if self.connection else named


def of(run: Run) -> list[Row]:
    entries = traces.of(run, without=("input", "output"))
    steps = list(Definition.from_json(run.version.definition).walk())
    rows = _recorded(run, entries, {step.id: step.connection or "" for step in steps}) if entries else []
    if run.purged or (run.version.fans_out and not run.parent_id):
        return rows
    # A step is recorded when it ends or waits, so the one at work is the first that has no record.
    recorded = {entry.name for entry in entries}
    busy = run.status == Run.Status.RUNNING and all(entry.finished_at for entry in entries)
    ahead = "Not yet" if run.is_active else "Not reached"
    for step in steps:
        if step.id not in recorded:
            inner = next((place for place, row in enumerate(rows) if row.name.startswith(f"{step.id}/")), len(rows))
            rows.insert(inner, Row(step.id, step.kind, *(("Running", "info") if busy else (ahead,))))
            busy = False
    return rows


def length(span: timedelta) -> str:
    seconds = max(span.total_seconds(), 0)
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 60:
        return f"{seconds:.1f} s"
    hours, minutes = divmod(int(seconds) // 60, 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min {int(seconds) % 60} s"


def _recorded(run: Run, entries: list[Checkpoint], connections: dict[str, str]) -> list[Row]:
    calls = tool_calls.of(run, entries)
    withheld = {str(pk) for pk in run.withholdings.values_list("delivery", flat=True)}
    written_off = reports.written_off_of_run(run.pk) if any(each.details.get("estimated") for each in entries) else {}
    start = min(entry.started_at for entry in entries)
    span = max(entry.finished_at or entry.started_at for entry in entries) - start
    whole = 100 if all(entry.finished_at for entry in entries) else 100 * (1 - OPEN_SHARE)

    def place(instant: datetime | None) -> float:
        return 100 if instant is None else round((instant - start) / span * whole, 2) if span else 0

    def row(entry: Checkpoint) -> Row:
        call = calls.get(entry.name) or tool_calls.Call("", connections.get(entry.name, ""), "")
        state, tone = STATES["failed"] if call.error else _state(run, entry, withheld)
        left, right = place(entry.started_at), place(entry.finished_at)
        took = length(entry.finished_at - entry.started_at) if entry.finished_at else ""
        about = {
            "tool": as_text(call.tool),
            "connection": call.connection,
            "problem": as_text(call.error),
        }
        usage = _usage(entry, written_off)
        return Row(entry.name, entry.kind, state, tone, entry, left, right - left, took, usage, **about)

    return [row(entry) for entry in entries]


def _state(run: Run, entry: Checkpoint, withheld: set[str]) -> tuple[str, str]:
    """A step that is done, but made none of its writes itself, does not look as if it had."""
    if not (entry.finished_at or run.is_active):
        return "Stopped", "plain"
    if entry.status == Checkpoint.Status.DONE:
        writes, given_up = (set(entry.details.get(name, ())) for name in ("deliveries", "given_up"))
        if writes and writes <= withheld:
            return "Already sent", "plain"
        if entry.details.get("rehearsed") or (writes and writes <= withheld | given_up):
            return "Not sent", "plain"
    return STATES[entry.status]


def _usage(entry: Checkpoint, written_off: dict[str, Decimal]) -> str:
    used = entry.details
    if "cost_usd" not in used:
        return ""
    charged = Decimal(used["cost_usd"])
    cost = pricing.spell(charged) + (" (estimated)" if used["estimated"] else "")
    if less := sum(written_off.get(each, 0) for each in used.get("reservations", ())):
        cost = f"{pricing.spell(charged - less)} after a write-off (at first {pricing.spell(charged)})"
    return f"{used['model']}, {used['input_tokens']:,} tokens in and {used['output_tokens']:,} out, {cost}"
