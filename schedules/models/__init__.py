"""The tables of schedules, calendars and planned times."""

from schedules.models.calendars import Calendar
from schedules.models.occurrences import Occurrence, RequestedTime
from schedules.models.preflights import Preflight, PreflightFault
from schedules.models.schedules import Schedule

__all__ = ["Calendar", "Occurrence", "Preflight", "PreflightFault", "RequestedTime", "Schedule"]
