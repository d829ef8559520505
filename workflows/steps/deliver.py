from email.utils import getaddresses
from typing import Any

from synapse.outbound import Endpoint, Message, senders
from workflows import templating, writes
from workflows.definition import Step
from workflows.execution import Context
from workflows.interruptions import StepFailed
from workflows.models import Connection
from workflows.templating import values

MAX_RECIPIENTS = 500


def plan(step: Step, connection: Connection, context: Context) -> list[tuple[str, dict[str, Any]]]:
    parts = templating.render({name: step.body.get(name) for name in ("to", "subject", "body", "attachments")}, context)
    content = {
        "subject": values.text(parts["subject"]),
        "body": parts["body"] if connection.kind == Connection.Kind.WEBHOOK else values.text(parts["body"]),
        "html": templating.render(step.body.get("html", ""), context, escape="html"),
        "attachments": [
            {name: values.text(each[name]) for name in ("name", "content")} for each in parts["attachments"] or ()
        ],
    }
    recipients = _addresses(parts["to"]) if connection.kind == Connection.Kind.EMAIL else [connection.key]
    for to in recipients:
        senders.check(connection.kind, Message.from_json({**content, "to": to}))
    return [(to, content) for to in recipients]


def send(endpoint: Endpoint, write: writes.Write, timeout_seconds: float) -> Any:
    message = Message.from_json({**write.content, "to": write.to})
    return senders.send(endpoint, message, key=write.key, timeout_seconds=timeout_seconds).to_json()


def output(made: list[writes.Made]) -> Any:
    return {"deliveries": [{"id": each.delivery_id, "to": each.to} for each in made], "count": len(made)}


def _addresses(to: Any) -> list[str]:
    """One address, a list, or several in one text, each at most once. Names before addresses are dropped."""
    typed = [values.text(each).replace(";", ",").strip(", \n") for each in (to if isinstance(to, list) else [to])]
    found: dict[str, str] = {}
    for text in filter(None, typed):
        for _, address in getaddresses([text]):
            found.setdefault(address.lower(), address or text)  # What is no address is refused by the sender's check.
    if not found:
        raise StepFailed('There is no recipient: "to" is empty.', code="no_recipient")
    if len(found) > MAX_RECIPIENTS:
        raise StepFailed(f"A message can go to at most {MAX_RECIPIENTS} recipients.", code="too_many_recipients")
    return list(found.values())
