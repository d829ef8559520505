"""A schedule's `alerts`: its own channels and thresholds."""

from collections.abc import Collection, Mapping
from datetime import timedelta
from typing import Any, NamedTuple
from uuid import UUID

from django.conf import settings
from django.core.exceptions import ValidationError
from django.utils.module_loading import import_string

from synapse.alerts.models import AlertChannel, Kind
from synapse.formats import durations

MAX_NAMES = 50
DURATIONS = {
    "expected_over": (timedelta(minutes=30), timedelta(days=35)),
    "deferred_after": (timedelta(minutes=1), timedelta(days=35)),
    "approval_after": (timedelta(0), timedelta(days=35)),
    "preflight": (timedelta(minutes=15), timedelta(days=35)),
}
OFF = ("off", "no", "never", "none", "false")  # How people turn `preflight` off.
COUNTS = {"missing_allowed": (0, 100_000), "empty_in_a_row": (1, 1000)}
MUTABLE = (
    Kind.RUN_FAILED,
    Kind.STEPS_FAILED,
    Kind.SCHEDULE_DISABLED,
    Kind.SCHEDULE_SET_ASIDE,
    Kind.SCHEDULE_STOPPED,
    Kind.RUNS_MISSING,
    Kind.PREFLIGHT_FAILED,
    Kind.TENANT_MISSED,
    Kind.DEFERRED_TOO_LONG,
    Kind.EMPTY_DESPITE_ACTIVITY,
    Kind.EMPTY_IN_A_ROW,
    Kind.DELIVERY_UNKNOWN,
    Kind.APPROVAL_WAITING,
)


class Preferences(NamedTuple):
    channels: Collection[str] = ()
    mute: Collection[str] = ()
    expected_over: timedelta = timedelta(hours=26)
    missing_allowed: int = 0
    deferred_after: timedelta = timedelta(hours=1)
    approval_after: timedelta = timedelta(hours=1)
    empty_in_a_row: int | None = None
    name: str = ""  # The schedule's.
    preflight: timedelta | None = None  # How long before a planned time its needs are first tried.


DEFAULTS = Preferences()
SETTINGS = ("channels", "mute", *DURATIONS, *COUNTS)


def read(stored: Mapping[str, Any], *, name: str = "") -> Preferences:
    """A schedule's alert preferences, from what `clean` returned."""
    values: dict[str, Any] = {key: stored[key] for key in SETTINGS if key in stored}
    values |= {key: durations.parse(stored[key]) for key in DURATIONS if key in stored}
    return Preferences(name=name, **values)


def of(schedule_ids: Collection[UUID | None]) -> dict[UUID | None, Preferences]:
    """The alert preferences of these schedules, by id. One that has been deleted is left out."""
    wanted = [schedule_id for schedule_id in schedule_ids if schedule_id]
    return import_string(settings.WATCHDOG["preferences"])(wanted) if wanted else {}


def clean(organization_id: int, given: object) -> dict[str, Any]:
    """Check alert settings and spell them one way. An empty value means the default."""
    if not isinstance(given, Mapping):
        raise ValidationError('Alert settings are names with values, such as {"channels": ["ops"]}.')
    cleaned, faults = {}, []
    for key, value in given.items():
        try:
            if key not in SETTINGS:
                raise ValidationError(f"There is no such alert setting. Use {', '.join(SETTINGS)}.")
            is_off = key == "preflight" and str(value).strip().lower() in OFF
            if value not in (None, "", []) and not is_off:
                cleaned[key] = _clean_value(organization_id, key, value)
        except ValidationError as error:
            faults.append(f"{str(key)[:50]}: {error.messages[0]}")
    if faults:
        raise ValidationError(faults)
    return cleaned


def _clean_value(organization_id: int, key: str, value: Any) -> Any:
    if key in DURATIONS:
        shortest, longest = DURATIONS[key]
        if not shortest <= (duration := durations.parse(str(value))) <= longest:
            raise ValidationError(
                f"Give a length of time from {durations.spell(shortest)} to {durations.spell(longest)}."
            )
        return durations.spell(duration)
    if key in COUNTS:
        least, most = COUNTS[key]
        text = str(value).strip()
        if not (text.isdecimal() and len(text) < 10 and least <= int(text) <= most):
            raise ValidationError(f"Give a whole number from {least} to {most:,}.")
        return int(text)
    if key == "mute":
        return _names(value, [str(kind) for kind in MUTABLE], "kind of alert that a schedule can mute")
    keys = AlertChannel.objects.filter(organization_id=organization_id).order_by("key").values_list("key", flat=True)
    return _names(value, list(keys), "alert channel")


def _names(value: Any, known: list[str], what: str) -> list[str]:
    names = value.replace(",", " ").replace(";", " ").split() if isinstance(value, str) else value
    if not isinstance(names, list) or len(names) > MAX_NAMES or not all(isinstance(name, str) for name in names):
        raise ValidationError(f"Give a list of at most {MAX_NAMES} names.")
    spelling = {name.lower(): name for name in known}
    found = set()
    for name in map(str.strip, names):
        if name.lower() not in spelling:
            choices = f"Choose from {', '.join(known[:MAX_NAMES])}." if known else "Add one first."
            raise ValidationError(f'"{name[:50]}" is no {what}. {choices}')
        found.add(name if name in known else spelling[name.lower()])
    return sorted(found)
