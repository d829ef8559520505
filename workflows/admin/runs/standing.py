"""Why a run is in its state, in a plain sentence that holds no content."""

from typing import NamedTuple

from workflows.models import Run


class Standing(NamedTuple):
    label: str
    tone: str
    sentence: str


_ENDED = {
    "ok": Standing("Completed", "good", "It ran to its end."),
    "empty": Standing("Nothing to send", "plain", "It ran to its end, and had nothing to send."),
    "partial": Standing("Partly failed", "warn", "It failed for some tenants. Retry runs those again, and no others."),
    "error": Standing("Failed", "bad", "It failed, and does not run again by itself."),
    "budget_denied": Standing("Over budget", "bad", "A budget had no room for its next model request."),
    "approval_expired": Standing("Approval expired", "bad", "Nobody approved it in time. Retry asks again."),
    "rejected": Standing("Rejected", "plain", "An approver rejected it, so it went no further."),
    "replaced": Standing("Replaced", "plain", "A newer run of its schedule took its place before it sent anything."),
    "skipped": Standing("Skipped", "plain", "It was too late to be useful, or this tenant's last run was still going."),
    "cancelled": Standing("Cancelled", "plain", "Someone cancelled it."),
}
_WAITING = {
    "approval": Standing("Needs approval", "warn", "It is waiting for someone to approve its next step."),
    "retry": Standing("Will try again", "warn", "A call failed in a way that may pass. It tries again by itself."),
    "children": Standing("Running", "info", "It is waiting for its tenants' runs to end."),
    "delivery": Standing("Needs a check", "warn", "A delivery may or may not have arrived. Someone must say which."),
    "freeze": Standing("Held", "warn", "The organization is frozen, so it sends nothing until the freeze ends."),
    "earlier_run": Standing("Waiting", "info", "It starts when this tenant's earlier run has ended."),
    "budget": Standing("Waiting", "info", "Other requests hold what is left of a budget. It goes on when they end."),
    "connection": Standing("Waiting", "info", "A connection is at its limit of calls. It goes on when one ends."),
}


def of(run: Run) -> Standing:
    if run.error_code == "empty_despite_activity":
        return Standing("Nothing to send", "warn", "It saw activity, yet had nothing to send. Check its steps.")
    if not run.is_active:
        return _ENDED[run.outcome or {"completed": "ok", "failed": "error"}.get(run.status, "cancelled")]
    if run.stop_requested:
        return Standing("Stopping", "warn", "It stops when its current call ends.")
    if run.status == Run.Status.WAITING:
        return _WAITING[run.waiting_for]
    if run.status == Run.Status.RUNNING:
        return Standing("Running", "info", "A worker is running it.")
    if run.runnable_at is None:
        return Standing("Queued", "info", "It starts when its turn among the tenants comes.")
    return Standing("Queued", "info", "It is waiting for a worker to take it.")
