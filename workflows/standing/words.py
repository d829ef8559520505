"""The words in which a standing is told."""

from datetime import datetime
from typing import NamedTuple

from django.utils import dateformat, timezone

from synapse import clock


class RecordStanding(NamedTuple):
    """How a run, an approval or a delivery stands, as a badge and a sentence."""

    label: str  # For a badge: "All 9 failed".
    tone: str  # "good", "info", "plain", "warn" or "bad"
    sentence: str


def moment(instant: datetime) -> str:
    """An instant as the sentences spell it, in the reader's time zone."""
    return dateformat.format(timezone.localtime(instant), "D j M Y, H:i T")


def soon(instant: datetime) -> str:
    """An instant that may be seconds away: "at 03:04:30 CET" if it is today, and else with its day."""
    local = timezone.localtime(instant)
    is_today = local.date() == timezone.localtime(clock.now()).date()
    return f"at {dateformat.format(local, 'H:i:s T')}" if is_today else f"on {moment(instant)}"
