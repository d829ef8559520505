"""Tests a connection as it is typed, in its form or on its credentials page, and offers the fuller test."""

from typing import Any

from django.core.exceptions import ValidationError

from synapse.accounts.actors import Actor
from synapse.channels.base import Channel
from synapse.errors import message_of
from synapse.outbound import kinds
from synapse.web.admin import trials
from workflows.admin import verdicts
from workflows.connections import connection_checks
from workflows.connections.connection_checks import CheckResult, Verdict
from workflows.llm import model_checks
from workflows.models import Connection, LanguageModel

FULLER = "send"  # The value of the button for the test that sends a message, or asks a model.


def run(actor: Actor, connection: Connection, posted: Any, *, owner: str = "", note: str = "") -> trials.Verdict:
    """Run the test whose button was pressed."""
    is_fuller = posted.get(trials.BUTTON) == FULLER
    to = posted.get("test_to", "").replace("\x00", "").strip()
    models = LanguageModel.objects.filter(organization=actor.organization, connection=connection.pk or 0)
    try:
        if is_fuller and (model := models.filter(key=to).first()):
            model.connection = connection
            result = model_checks.run(actor, model, owner=owner)
        else:
            result = connection_checks.run(actor, connection, owner=owner, send=is_fuller, to=to if is_fuller else "")
    except ValidationError as refusal:
        result = CheckResult(False, "invalid", message_of(refusal))
    kind = kinds.of(connection.kind)
    if isinstance(kind, Channel):
        offer: dict[str, Any] = {"asks": "recipient" * kind.has_recipients, "is_email": kind.recipients_are_emails}
    else:
        offer = {"asks": "model", "models": models.order_by("key")}
    has_fuller = isinstance(kind, Channel) or models.exists()
    offered = has_fuller and (is_fuller or result.verdict == Verdict.UNPROVEN)
    return verdicts.of(result, note=note, offer={**offer, "to": to} if offered else None)
