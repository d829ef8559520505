"""A schedule's `warnings`: what is allowed, and probably not what was meant."""

from collections.abc import Collection

from schedules.lifecycle import holdups, limits, previous_outputs
from schedules.models import Schedule
from schedules.reporting import fan_outs
from schedules.timetables.faults import TimetableFault
from synapse import clock


def of(schedule: Schedule, *, quoting: bool, asking: Collection[str] = ()) -> list[str]:
    """Its warnings. With `quoting` they may hold content: tenants' attributes and parts of the workflow.

    `asking` has the ids of steps that wait for approval because of a connection or a tool, if the caller knows them.
    """
    audience = fan_outs.audience(schedule, quoting=quoting)
    try:
        about_its_times = [*limits.warnings(schedule), *lateness(schedule), *holdups.warnings(schedule, asking=asking)]
        about_its_times += previous_outputs.warnings(schedule)
    except TimetableFault as fault:
        about_its_times = [fault.message]
    if audience is None and schedule.tenant and schedule.tenant.archived:
        return [*about_its_times, "Its tenant is archived, and it still runs for them. Disable it if it should not."]
    return [*about_its_times, *(audience.warnings if audience else ())]


def lateness(schedule: Schedule) -> list[str]:
    return fan_outs.lateness(
        schedule.timetable(),
        schedule.version_to_run(),
        after=clock.now(),
        tenant_id=schedule.tenant_id,
        stale_after=schedule.stale_after,
        inputs=schedule.inputs,
    )
