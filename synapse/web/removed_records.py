"""What to say to someone who asks for a run, an approval, a delivery or an event that is no longer there."""

from django.utils import dateformat

from audit import looking_back
from synapse.accounts.models import Organization
from synapse.formats import zones


def explanation(organization: Organization) -> str | None:
    """None if the organization has never removed any history. Nothing is left to tell that an id was once real."""
    if (horizon := looking_back.horizon(organization.pk)) is None:
        return None
    day = dateformat.format(horizon.astimezone(zones.load(organization.timezone)), "D j M Y")
    return f"This record has been removed, or was never here. History from before {day} is no longer kept."
