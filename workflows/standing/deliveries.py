"""How a delivery stands, and who said so if a person settled it."""

from collections.abc import Iterable
from uuid import UUID

from django.db.models import Q

from synapse import clock
from workflows.models import Delivery
from workflows.standing import deciders
from workflows.standing.words import RecordStanding, moment, soon

_BY_STATUS = {
    "pending": RecordStanding("Pending", "info", "It has not been sent yet."),
    "sending": RecordStanding("Sending", "info", "It is being sent."),
    "sent": RecordStanding("Sent", "good", "The receiving system accepted it."),
    "failed": RecordStanding("Failed", "bad", "It was not sent."),
    "unknown": RecordStanding(
        "Unknown",
        "warn",
        "It may or may not have arrived, so Synapse does not send it again by itself. "
        "Check with the recipient, then say what happened.",
    ),
}


def filters() -> dict[str, tuple[str, Q]]:
    """What a list can be narrowed to: a label and a condition for each value."""
    by_status = {status: (each.label, Q(status=status, given_up_at=None)) for status, each in _BY_STATUS.items()}
    return by_status | {"given_up": ("Not to be sent", Q(given_up_at__isnull=False))}


def of(delivery: Delivery) -> RecordStanding:
    return of_many([delivery])[delivery.pk]


def of_many(deliveries: Iterable[Delivery]) -> dict[UUID, RecordStanding]:
    """Each delivery's standing, by id, in three queries at most."""
    deliveries = list(deliveries)
    settled = [each.pk for each in deliveries if each.status == Delivery.Status.SENT or each.given_up_at]
    said = deciders.of(settled, actions=("delivery.sent", "delivery.failed"))
    return {each.pk: _of(each, said.get(each.pk)) for each in deliveries}


def _of(delivery: Delivery, decider: deciders.Decider | None) -> RecordStanding:
    if delivery.given_up_at and delivery.left_out:
        who = f"{decider.name if decider else 'An approver'} left it out on {moment(delivery.given_up_at)}"
        return RecordStanding("Left out", "plain", f"{who}. No run sends it under its key.")
    if delivery.given_up_at:
        who = f"{decider.name if decider else 'A person'} said on {moment(delivery.given_up_at)}"
        sentence = f"{who} that it did not arrive, and should not be sent. No run sends it unless a person asks."
        return RecordStanding("Not to be sent", "plain", sentence)
    if decider:
        sentence = (
            f"{decider.name} said on {moment(decider.at)} that it arrived. The receiving system did not confirm it."
        )
        return RecordStanding("Said to have arrived", "good", sentence)
    if delivery.status == Delivery.Status.PENDING and delivery.not_before and delivery.not_before > clock.now():
        sentence = f"An attempt to send it failed. It can next be tried {soon(delivery.not_before)}."
        return _BY_STATUS["pending"]._replace(sentence=sentence)
    return _BY_STATUS[delivery.status]
