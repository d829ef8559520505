"""Close the approvals and deliveries that a failed piece of work leaves open, when its run goes on without it."""

from django.db.models import Q

from workflows.engine.claims import WORKER
from workflows.engine.execution import Execution
from workflows.models import Approval, Delivery
from workflows.transitions import approvals, deliveries

Status = Delivery.Status

_NOT_SENT = "Its step failed before this was sent."


def close(execution: Execution, name: str) -> bool:
    """Close those of this checkpoint and its parts. False, and nothing changes, if a delivery of theirs is in doubt."""
    of_the_work = Q(run=execution.run) & (Q(step=name) | Q(step__startswith=f"{name}/"))
    with execution.claim.fenced(lock_root=True):
        open_ones = Delivery.objects.filter(of_the_work).exclude(status__in=[Status.SENT, Status.FAILED])
        unsent = list(open_ones.defer("content").select_for_update(no_key=True).order_by("key"))
        if any(delivery.doubted_since for delivery in unsent):
            return False
        for approval in Approval.objects.filter(of_the_work, status=Approval.Status.PENDING).defer("content"):
            approvals.close(approval, Approval.Status.CANCELLED, by=WORKER)
        for delivery in unsent:
            failed = {"failures": delivery.failures + 1, "not_before": None, "error": delivery.error or _NOT_SENT}
            deliveries.move(delivery, Status.FAILED, by=WORKER, **failed)
    return True
