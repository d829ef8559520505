"""A run that a person retries obeys its schedule's overlap rule, and its new end counts for the breaker."""

from schedules.models import Schedule
from schedules.reactions.retry_admission import RetryAdmission
from synapse.errors import Conflict
from workflows.models import Run


def readmit(run: Run) -> None:
    """Lock the run's schedule and let the run in again, or raise Conflict if it has no place free."""
    assert run.schedule_id
    # The lock keeps a tick from admitting a run between this count and the retry.
    schedule = Schedule.objects.select_for_update(no_key=True).filter(pk=run.schedule_id).first()
    if schedule is None:
        return
    admission = RetryAdmission()
    # A fan-out's overlap is judged for each tenant, by the retry itself.
    if not run.version.fans_out and admission.free_places([schedule.pk])[schedule.pk] + run.is_active <= 0:
        raise Conflict("Another run of this schedule is active. Retry when it has ended.", code="overlap")
    admission.review_again([run.root_id])
