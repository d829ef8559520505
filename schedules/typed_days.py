"""A calendar's weekdays, dates and country as people type them."""

import difflib
import re
from contextlib import suppress
from datetime import date, datetime

import holidays
from django.core.exceptions import ValidationError
from holidays.registry import COUNTRIES

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
# With commas and ordinal endings dropped, and every separator made a space.
SPELLINGS = ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
YEARS = range(1970, 2200)


def weekday(text: str) -> int:
    """Monday is 0. Numbers are refused, because cron, ISO and Python each count from a different start."""
    typed = text.strip().lower()
    for number, name in enumerate(WEEKDAYS):
        if len(typed) >= 2 and name.startswith(typed):
            return number
    raise ValidationError(f"“{text[:50]}” is not a day of the week. Write its name, such as Saturday.")


def day(text: str) -> date:
    typed = text.strip()[:50]
    words = " ".join(re.sub(r"(?<=\d)(?:st|nd|rd|th)|[-/.,]", " ", typed.lower()).split())
    readings = set()
    for spelling in SPELLINGS:
        with suppress(ValueError):
            readings.add(datetime.strptime(words, spelling).date())  # noqa: DTZ007
    if len(readings) > 1:
        first, second = sorted(readings)
        raise ValidationError(f"“{typed}” could be {first:%-d %B} or {second:%-d %B}. Write {first} or {second}.")
    if not readings or min(readings).year not in YEARS:
        raise ValidationError(f"“{typed}” is not a date. Write it with its year, like 2027-12-24 or 24 Dec 2027.")
    return readings.pop()


def days(text: str) -> list[date]:
    """Dates on lines of their own, or with commas or semicolons between them."""
    # A comma before a bare year is part of a date: "Dec 24, 2027".
    parts = re.split(r"[\n;\t]|,(?!\s*\d{4}\s*(?:[,;\n]|$))", text)
    return [day(part) for part in parts if part.strip()]


def country(text: str) -> str:
    """The ISO 3166 code for "us", "United States", "USA" or "ca_on"."""
    if not text.strip():
        return ""
    known = {_squeezed(alias): entry[1] for entry in COUNTRIES.values() for alias in entry if isinstance(alias, str)}
    known["UK"] = "GB"
    if code := known.get(_squeezed(text)):
        return code
    name, _, region = re.sub(r"[\s_/,-]+", "-", text.strip()).partition("-")
    if not (code := known.get(_squeezed(name))):
        close = difflib.get_close_matches(_squeezed(text), known, n=1, cutoff=0.8)
        advice = f"Did you mean {known[close[0]]}?" if close else "Write a code such as US, or CA-ON for a region."
        raise ValidationError(f"No public holidays are known for “{text[:50]}”. {advice}")
    place = holidays.country_holidays(code)
    regions = {_squeezed(each): each for each in place.subdivisions}
    regions |= {_squeezed(alias): each for alias, each in place.subdivisions_aliases.items()}
    if _squeezed(region) not in regions:
        advice = f"Its regions are {', '.join(place.subdivisions)}." if regions else f"Write just {code}."
        raise ValidationError(f"{code} has no region “{region[:50]}”. {advice}")
    return f"{code}-{regions[_squeezed(region)]}"


def _squeezed(text: str) -> str:
    return re.sub(r"[\W_]", "", text).upper()
