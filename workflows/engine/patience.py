"""How long a run waits for a service that turns it away: its `retry_for`."""

from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from workflows import scheduling
from workflows.models import Checkpoint

if TYPE_CHECKING:
    from workflows.engine.execution import Execution

DEFAULT = timedelta(hours=1)
# A run gives up this long before its schedule's next planned time, so as not to be in that run's way.
BEFORE_THE_NEXT_RUN = timedelta(seconds=15)


def ends_at(execution: "Execution", checkpoint: Checkpoint, now: datetime) -> datetime | None:
    """When a wait that begins now would end. None if the run does not wait, and makes three quick attempts."""
    run = execution.run
    if run.rehearsal:
        return None
    if (given := execution.retry_for(checkpoint.name)) is not None:
        return now + given if given else None
    if run.triggered_by != "schedule" or run.schedule_id is None:
        return None
    # A schedule with `local_hour` ticks all day, but comes back to this tenant only tomorrow.
    planned = None if run.local_date else scheduling.scheduler().next_planned_time(run.schedule_id)
    if planned is None:
        return now + DEFAULT
    end = min(now + DEFAULT, planned - BEFORE_THE_NEXT_RUN)
    return end if end > now + BEFORE_THE_NEXT_RUN else None
