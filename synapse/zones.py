"""Time zone names: which ones Synapse accepts, and how each is spelt."""

import difflib
import re
import zoneinfo
from functools import cache

from django.core.exceptions import ValidationError

MAX_LENGTH = 100
UTC_SPELLINGS = {"utc", "gmt", "z", "uct", "zulu", "universal"}
OFFSET = re.compile(r"(?:utc|gmt)?_?[+\-\N{MINUS SIGN}]_?\d{1,2}(?::?\d\d)?")

# A place, the abbreviations people use for it, and its name in Windows.
FAMILIAR = {
    "America/New_York": ("et est edt est5edt", "Eastern"),
    "America/Chicago": ("ct cst cdt cst6cdt", "Central"),
    "America/Denver": ("mt mst mdt mst7mdt", "Mountain"),
    "America/Phoenix": ("", "US Mountain"),
    "America/Los_Angeles": ("pt pst pdt pst8pdt", "Pacific"),
    "America/Anchorage": ("akst akdt", "Alaskan"),
    "America/Halifax": ("ast adt", "Atlantic"),
    "America/Sao_Paulo": ("brt", "E. South America"),
    "Pacific/Honolulu": ("hst", "Hawaiian"),
    "Europe/London": ("bst", "GMT"),
    "Europe/Lisbon": ("wet west", ""),
    "Europe/Berlin": ("cet cest met", "W. Europe"),
    "Europe/Paris": ("", "Romance"),
    "Europe/Budapest": ("", "Central Europe"),
    "Europe/Warsaw": ("", "Central European"),
    "Europe/Athens": ("eet eest", "GTB"),
    "Europe/Moscow": ("msk", "Russian"),
    "Africa/Johannesburg": ("sast", "South Africa"),
    "Asia/Dubai": ("gst", "Arabian"),
    "Asia/Kolkata": ("ist", "India"),
    "Asia/Singapore": ("sgt", "Singapore"),
    "Asia/Shanghai": ("", "China"),
    "Asia/Hong_Kong": ("hkt", ""),
    "Asia/Seoul": ("kst", "Korea"),
    "Asia/Tokyo": ("jst", "Tokyo"),
    "Australia/Sydney": ("aet aest aedt", "AUS Eastern"),
    "Pacific/Auckland": ("nzst nzdt", "New Zealand"),
}
ABBREVIATIONS = {short: place for place, (shorts, _) in FAMILIAR.items() for short in shorts.split()}
WINDOWS_NAMES = {name.lower().replace(" ", "_"): place for place, (_, name) in FAMILIAR.items() if name}
WINDOWS_SUFFIX = re.compile(r"_(?:(?:standard|daylight|summer)_)?time$")


@cache
def load(name: str) -> zoneinfo.ZoneInfo:
    """zoneinfo itself keeps only the last eight zones, and reads any other from disk again."""
    return zoneinfo.ZoneInfo(name)


@cache
def names() -> tuple[str, ...]:
    """The zones to offer in a list: UTC, then every Area/Place name in order."""
    return ("UTC", *sorted(name for name in _spellings().values() if "/" in name and not name.startswith("Etc/")))


def canonical(text: str) -> str:
    """The IANA spelling of a zone typed in any letter case, with or without stray spaces."""
    if len(text) > MAX_LENGTH:
        raise ValidationError(f"A time zone's name has at most {MAX_LENGTH} characters, like America/New_York.")
    key = "/".join("_".join(part.split()) for part in text.lower().replace("\\", "/").split("/"))
    if key in UTC_SPELLINGS:
        return "UTC"
    if key in ABBREVIATIONS or OFFSET.fullmatch(key) or key not in _spellings():
        raise ValidationError(_refusal(text.strip(), key), code="unknown_zone")
    return _spellings()[key]


@cache
def _spellings() -> dict[str, str]:
    return {name.lower(): name for name in zoneinfo.available_timezones() - {"Factory", "localtime"}}


def _refusal(typed: str, key: str) -> str:
    if not key:
        return "Name a time zone, such as America/New_York or UTC."
    if key in ABBREVIATIONS:
        return (
            f"“{typed}” is an abbreviation, which does not say when the clocks change. "
            f"Name a place: try {ABBREVIATIONS[key]}."
        )
    if OFFSET.fullmatch(key):
        return f"“{typed}” is an offset, which does not follow clock changes. Name a place, like Europe/Paris, or UTC."
    if WINDOWS_SUFFIX.search(key) or key.startswith("(utc"):
        place = WINDOWS_NAMES.get(WINDOWS_SUFFIX.sub("", key))
        advice = f"try {place}" if place else "name an area and a city, like Europe/Paris"
        return f"“{typed}” is a Windows zone name. Synapse uses IANA names: {advice}."
    if nearest := _nearest(key):
        return f"“{typed}” is not a known time zone. Did you mean {nearest}?"
    return f"“{typed}” is not a known time zone. Name an area and a city, like America/New_York, or UTC."


def _nearest(key: str) -> str | None:
    """The zone meant by a misspelt name, a city alone, or a city under the wrong area."""
    cities = {name.rpartition("/")[2].lower(): name for name in reversed(names())}
    close = difflib.get_close_matches(key.rpartition("/")[2], cities, n=1, cutoff=0.8)
    return cities[close[0]] if close else None
