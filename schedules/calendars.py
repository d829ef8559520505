"""Saving a calendar, which moves the cursors of the schedules that use it, or sends them back for review."""

from django.core.exceptions import ValidationError
from django.db import transaction

from schedules import standing, switch, typed_days
from schedules.lifecycle import review
from schedules.models import Calendar, Schedule
from synapse import clock
from synapse.accounts import changes
from synapse.accounts.actors import Actor
from synapse.errors import under_field

MOST_DATES = 2000


@transaction.atomic
def save(actor: Actor, calendar: Calendar) -> None:
    _tidy(calendar)
    before = Calendar.objects.select_for_update(no_key=True).filter(pk=calendar.pk).first()
    changes.save(actor, calendar)
    if before is None or before.days_off() == calendar.days_off():
        return
    needs_review = review.needs_second_reviewer(calendar.organization_id)
    # Disabled ones are locked too: one being enabled at this moment may have read the old days.
    for schedule in calendar.schedules.select_for_update(no_key=True).order_by("pk"):
        if needs_review:
            schedule.calendar = before  # The times that are due belong to the old days.
            _count_as_an_edit(actor, schedule, calendar)
        elif standing.is_readable(schedule):
            switch.replan(schedule)


def check_size(dates: int) -> None:
    if dates > MOST_DATES:
        raise ValidationError({"dates": f"A calendar holds at most {MOST_DATES:,} dates."})


def _count_as_an_edit(actor: Actor, schedule: Schedule, calendar: Calendar) -> None:
    """Or one person could move, add or stop the runs that two had agreed on."""
    reason = f"The days off in “{calendar.key}” changed, so it needs a new review."
    review.reopen(actor, schedule, reason, calendar=calendar.pk)
    schedule.edited_at, schedule.edited_by = clock.now(), actor.user
    schedule.save(update_fields=["edited_at", "edited_by"])


def _tidy(calendar: Calendar) -> None:
    calendar.weekend, calendar.dates = sorted(set(calendar.weekend)), sorted(set(calendar.dates))
    if len(calendar.weekend) == 7:
        raise ValidationError({"weekend": "Leave at least one working day in the week."})
    check_size(len(calendar.dates))
    with under_field("country"):
        calendar.country = typed_days.country(calendar.country)
