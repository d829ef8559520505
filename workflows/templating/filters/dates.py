"""The filters for dates and times. An instant travels as ISO 8601 text, and a zone is an IANA name."""

from datetime import UTC, datetime, timedelta
from typing import Any

from dateutil.relativedelta import relativedelta
from django.core.exceptions import ValidationError

from synapse.formats import zones
from workflows.templating.filters import moments


def formatted(value: Any, format: str = "%Y-%m-%d", zone: str | None = None, locale: str | None = None) -> str:
    moment = _read(value, zone)
    if locale is not None:
        from workflows.templating.filters import locales

        format = locales.translated(format, moment, locale)
    return moment.strftime(format)


def in_zone(value: Any, zone: str) -> str:
    return _read(value, zone).isoformat()


def timestamp(value: Any) -> int:
    return int(_read(value, None).timestamp())


def shift(
    value: Any,
    *,
    months: int = 0,
    weeks: int = 0,
    days: int = 0,
    hours: int = 0,
    minutes: int = 0,
    seconds: int = 0,
    zone: str | None = None,
) -> str:
    """Move a time. Months, weeks and days follow the zone's calendar; hours, minutes and seconds are elapsed time."""
    moment = _read(value, zone)
    if months or weeks or days:
        moment += relativedelta(months=months, weeks=weeks, days=days)
    passed = timedelta(hours=hours, minutes=minutes, seconds=seconds)
    return (moment.astimezone(UTC) + passed).astimezone(moment.tzinfo).isoformat()


def start_of(value: Any, unit: str, zone: str | None = None) -> str:
    day = _read(value, zone).replace(hour=0, minute=0, second=0, microsecond=0, fold=0)
    starts = {
        "day": day,
        "week": day - timedelta(days=day.weekday()),
        "month": day.replace(day=1),
        "quarter": day.replace(month=day.month - (day.month - 1) % 3, day=1),
        "year": day.replace(month=1, day=1),
    }
    if unit not in starts:
        raise ValueError(f"start_of takes one of {', '.join(starts)}")
    # By way of UTC, since in some zones a clock change skips midnight.
    return starts[unit].astimezone(UTC).astimezone(day.tzinfo).isoformat()


def _read(value: Any, zone: str | None) -> datetime:
    """The value as a time in the zone given. One without an offset is taken as local, so a date stays the same date."""
    try:
        place = None if zone is None else zones.load(zones.canonical(zone))
    except ValidationError as error:
        raise ValueError(error.messages[0]) from None
    moment = moments.read(value)
    if moment.tzinfo is None:
        return moment.replace(tzinfo=place or UTC)
    return moment.astimezone(place) if place else moment
