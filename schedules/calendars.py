"""Saving a calendar, which moves the cursors of the schedules that use it."""

from django.core.exceptions import ValidationError
from django.db import transaction

from schedules import switch, typed_days
from schedules.models import Calendar
from synapse.accounts import changes
from synapse.accounts.actors import Actor

MOST_DATES = 2000


@transaction.atomic
def save(actor: Actor, calendar: Calendar) -> None:
    _tidy(calendar)
    changes.save(actor, calendar)
    # Disabled ones are locked too: one being enabled at this moment may have read the old days.
    for schedule in calendar.schedules.select_for_update(no_key=True).order_by("pk"):
        switch.replan(schedule)


def check_size(dates: int) -> None:
    if dates > MOST_DATES:
        raise ValidationError({"dates": f"A calendar holds at most {MOST_DATES:,} dates."})


def _tidy(calendar: Calendar) -> None:
    calendar.weekend, calendar.dates = sorted(set(calendar.weekend)), sorted(set(calendar.dates))
    if len(calendar.weekend) == 7:
        raise ValidationError({"weekend": "Leave at least one working day in the week."})
    check_size(len(calendar.dates))
    try:
        calendar.country = typed_days.country(calendar.country)
    except ValidationError as error:
        raise ValidationError({"country": error.messages}) from None
