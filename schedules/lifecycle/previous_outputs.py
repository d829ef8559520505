"""Warn if retention removes a run's output before the schedule's next run can read it as `previous.output`."""

from datetime import timedelta

from schedules.lifecycle import holdups
from schedules.models import Schedule
from synapse.formats import durations
from workflows.runs import previous_runs


def warnings(schedule: Schedule) -> list[str]:
    version = schedule.version_to_run()
    if version is None or not previous_runs.is_output_read_by(version):
        return []
    gap, kept_for = max(holdups.gaps_of(schedule), default=timedelta()), schedule.organization.payload_retention
    if gap < kept_for:
        return []
    return [
        f"Its workflow uses the result of the run before. Its runs are up to {durations.spell(timedelta(gap.days))} "
        f"apart, and a result is removed after {durations.spell(kept_for)}, so a run may fail for lack of it. "
        "Have the organization keep runs' content for longer."
    ]
