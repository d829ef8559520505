"""A budget's period, as days of the organization's calendar."""

from datetime import date, datetime, timedelta

from django.db import models

from synapse import zones
from synapse.accounts.models import Organization


class Period(models.TextChoices):
    DAY = "day", "Each day"
    MONTH = "month", "Each month"
    TOTAL = "total", "In total"


def day_of(organization: Organization, at: datetime) -> date:
    return at.astimezone(zones.load(organization.timezone)).date()


def around(period: str, day: date) -> tuple[date, date]:
    """The first and the last day of the period that holds this day."""
    if period == Period.DAY:
        return day, day
    if period == Period.MONTH:
        first = day.replace(day=1)
        return first, (first + timedelta(days=31)).replace(day=1) - timedelta(days=1)
    return date.min, date.max
