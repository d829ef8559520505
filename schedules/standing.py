"""How a schedule stands at this moment, in a word and a sentence."""

from dataclasses import dataclass
from zoneinfo import ZoneInfoNotFoundError

from django.core.exceptions import ValidationError

from schedules import cron, wording
from schedules.models import Schedule
from schedules.models.schedules import BREAKER
from synapse import zones
from synapse.errors import Conflict

UNREADABLE = "Its cron expression or time zone can no longer be read. Edit it."


@dataclass(frozen=True)
class Standing:
    label: str
    tone: str  # "good", "warn", "bad" or "plain"
    sentence: str = ""


def of(schedule: Schedule) -> Standing:
    if not is_readable(schedule):
        return Standing("Broken", "bad", UNREADABLE)
    if schedule.set_aside_at:
        return Standing("Set aside", "bad", f"The clock could not handle it. {schedule.set_aside_error}")
    if not schedule.enabled_at:
        return Standing("Awaiting review", "warn", "Nothing runs until it has been reviewed and enabled.")
    if not schedule.enabled and schedule.disabled_by == BREAKER:
        return Standing("Disabled itself", "bad", schedule.disabled_reason)
    if not schedule.enabled:
        return Standing("Disabled", "plain", schedule.disabled_reason)
    if schedule.deferred_reason:
        return Standing("Held back", "warn", f"A run is waiting because {wording.OBSTACLES[schedule.deferred_reason]}.")
    if schedule.next_run_at is None:
        return Standing("Ended", "plain", "Its last planned time has passed.")
    if failures := schedule.consecutive_failures:
        runs = "run" if failures == 1 else f"{failures} runs"
        return Standing("Failing", "bad", f"Its last {runs} failed. It disables itself at {schedule.max_failures + 1}.")
    return Standing("Enabled", "good")


def require_readable(schedule: Schedule) -> None:
    if not is_readable(schedule):
        raise Conflict(UNREADABLE, code="needs_editing")


def is_readable(schedule: Schedule) -> bool:
    """False for a damaged row, or a zone that tzdata has dropped. Lists and pages must still show such a schedule."""
    try:
        cron.parse(schedule.cron)
        zones.load(schedule.timezone)
    except (ValidationError, ZoneInfoNotFoundError, ValueError):
        return False
    return True
