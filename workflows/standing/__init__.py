"""How a run, delivery, approval or connection stands: the one answer that pages, filters and the API give.

The words hold no content, so every role may read them. The functions for many rows take a fixed number of queries.
"""

from workflows.standing.approvals import of as of_approval
from workflows.standing.approvals import of_many as of_approvals
from workflows.standing.deliveries import of as of_delivery
from workflows.standing.deliveries import of_many as of_deliveries
from workflows.standing.runs import of as of_run
from workflows.standing.runs import of_many as of_runs
from workflows.standing.runs import unknown_deliveries_awaited
from workflows.standing.words import RecordStanding

__all__ = [
    "RecordStanding",
    "of_approval",
    "of_approvals",
    "of_deliveries",
    "of_delivery",
    "of_run",
    "of_runs",
    "unknown_deliveries_awaited",
]
