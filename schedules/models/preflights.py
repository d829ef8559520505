"""What preflight last found for each schedule. These tables are apart, so that the watchdog never locks a schedule."""

from django.db import models

from schedules.models.schedules import Schedule
from synapse import clock


class Preflight(models.Model):
    """A schedule whose `alerts` ask for preflight. The watchdog deletes the row once there is nothing to try."""

    schedule = models.OneToOneField(Schedule, models.CASCADE, primary_key=True, related_name="+", db_constraint=False)
    due_at = models.DateTimeField(db_index=True)  # Of the watchdog's next look. It claims a row by putting this off.
    checked_at = models.DateTimeField(null=True)
    planned_at = models.DateTimeField(null=True)  # The time that was next, then.
    revision = models.PositiveIntegerField(null=True)  # The schedule's, then.
    results = models.JSONField(default=list)  # Each is a `Result.stored()`.

    def __str__(self) -> str:
        return f"Preflight of {self.pk}"

    @classmethod
    def wake(cls, schedule: Schedule) -> None:
        """Have the watchdog look at a schedule whose times or alert settings have changed."""
        row = cls(schedule_id=schedule.pk, due_at=clock.now())
        cls._default_manager.bulk_create(
            [row], update_conflicts=True, unique_fields=["schedule"], update_fields=["due_at"]
        )


class PreflightFault(models.Model):
    """One fault in one schedule's way. Rows with the same thing, owner and audience make one alert."""

    preflight = models.ForeignKey(Preflight, models.CASCADE, related_name="faults")
    organization_id = models.BigIntegerField()
    thing = models.TextField()
    owner = models.TextField()
    audience = models.TextField()  # A hash of whom the schedule's alert settings would tell.
    summary = models.TextField()
    path = models.TextField()
    tenant_id = models.BigIntegerField(null=True)
    period = models.TextField()
    ending = models.TextField(default="")  # A `How`, from when the fault is gone until its alert has ended.

    def __str__(self) -> str:
        return self.summary
