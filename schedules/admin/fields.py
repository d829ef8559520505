"""Form fields of the schedule pages."""

from datetime import UTC, datetime
from typing import Any
from zoneinfo import ZoneInfo

from django import forms
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.utils.dateparse import parse_datetime
from unfold import widgets

from schedules.typed_days import YEARS


def text_box(input_type: str = "text", **attrs: Any) -> forms.Widget:
    return widgets.UnfoldAdminTextInputWidget(attrs={"type": input_type, **attrs})


class Paragraph(forms.CharField):
    """Text kept as typed. Browsers send every line break as CRLF, which is no change."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**{"strip": False, "widget": widgets.UnfoldAdminTextareaWidget({"rows": 3}), **kwargs})

    def to_python(self, value: Any) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")

    def has_changed(self, initial: Any, data: Any) -> bool:
        return self.to_python(initial) != self.to_python(data)


class WallTime(forms.CharField):
    """A date and time on a wall clock. `in_zone` makes an instant of it, once the form knows the zone."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(widget=text_box("datetime-local"), **kwargs)

    def clean(self, value: Any) -> datetime | None:
        if not (text := super().clean(value)):
            return None
        try:
            wall = parse_datetime(text)
        except ValueError:
            wall = None
        if wall is None or wall.year not in YEARS:
            raise ValidationError(f"Give a date and time from {YEARS[0]} to {YEARS[-1]}, like 2027-03-01 09:00.")
        return wall


def in_zone(wall: datetime, zone: str) -> datetime:
    return wall.replace(tzinfo=wall.tzinfo or ZoneInfo(zone)).astimezone(UTC)


def on_the_wall(instant: datetime, zone: str) -> str:
    return f"{instant.astimezone(ZoneInfo(zone)):%Y-%m-%dT%H:%M}"


class KeyBox(forms.ModelChoiceField):
    """A row named by its key, where there may be too many for a list. The browser suggests the first few hundred."""

    SUGGESTED = 300

    def __init__(self, rows: QuerySet, name: str) -> None:
        missing = {"invalid_choice": f"No {rows.model._meta.verbose_name} has the key “%(value)s”."}
        box = text_box(list=f"{name}-keys", autocomplete="off")
        super().__init__(rows, to_field_name="key", required=False, widget=box, error_messages=missing)
        self.suggestions = rows.order_by("key").values_list("key", "name")[: self.SUGGESTED]

    def to_python(self, value: Any) -> Any:
        return super().to_python(value and value.strip())
