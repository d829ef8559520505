"""Five-field cron: what an expression means on a wall clock. `schedules.timetable` places it in a zone."""

from schedules.cron.expression import Cron
from schedules.cron.grammar import parse

__all__ = ["Cron", "parse"]
