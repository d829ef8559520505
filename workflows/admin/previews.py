"""A write as its recipient will see it, for approvals, deliveries and rehearsals."""

import logging
from collections.abc import Container
from typing import Any, NamedTuple

from django.db.models import OuterRef, Subquery
from django.http import Http404, HttpRequest, HttpResponse

from synapse.channels import attachments
from synapse.formats import exact
from synapse.outbound import Attachment, kinds
from synapse.web import downloads
from synapse.web.admin.membership import actor_of
from workflows.definition.kinds import step_kind_named
from workflows.models import Checkpoint, Connection
from workflows.models.packed import ContentRemoved, Reader
from workflows.steps import http
from workflows.steps.base import WriteStep
from workflows.steps.http import GIVES
from workflows.steps.previews import Preview, as_json, by_field
from workflows.writes import labels

logger = logging.getLogger(__name__)

# To annotate an approval or a delivery with the kind of step that it belongs to.
STEP_KIND = Subquery(Checkpoint.objects.filter(run=OuterRef("run"), name=OuterRef("step")).values("kind"))

_SHAPES = {
    "deliver": {"subject", "body", "html", "attachments"},
    "http": {"method", "path", "query", "headers", "body"},
    "tool": {"tool", "arguments"},
}
_PREPARED = {"request", "sql", "mcp", "workflow"}  # What a kind of tool adds to a call.


class Message(NamedTuple):
    """The writes that have the same content."""

    number: int  # The first one's place among the writes.
    content: Any  # It may be packed.
    to: list[str]
    positions: list[int]  # Of all of them.


def of(
    writes: list[dict[str, Any]], connection_kind: str, *, step_kind: str | None = None, left_out: Container[int] = ()
) -> list[Preview]:
    """One for each different content, with all of its recipients. The content is whole, not packed."""
    return [_of_whole(message, connection_kind, step_kind) for message in messages(writes, left_out=left_out)]


def messages(writes: list[dict[str, Any]], *, left_out: Container[int] = ()) -> list[Message]:
    """Group writes by their content, without reading any that is packed. `left_out` are places among the writes."""
    found: dict[str, Message] = {}
    for number, write in enumerate(writes):
        if number not in left_out:
            message = found.setdefault(exact.dumps(write["content"]), Message(number, write["content"], [], []))
            message.positions.append(number)
            message.to.extend(filter(None, [write["to"]]))
    return list(found.values())


def of_messages(shown: list[Message], reader: Reader, connection_kind: str, step_kind: str | None) -> list[Preview]:
    """Read the content of these messages, and preview it. There are none if it has just been removed."""
    try:
        whole = [message._replace(content=reader.whole(message.content)) for message in shown]
    except ContentRemoved:
        return []
    return [_of_whole(message, connection_kind, step_kind) for message in whole]


def _of_whole(message: Message, connection_kind: str, step_kind: str | None) -> Preview:
    write = {"to": message.to[0] if message.to else "", "content": message.content}
    preview = _preview(write, connection_kind, step_kind or "")
    preview.number, preview.to = message.number, [*preview.to, *message.to]
    return preview


def address_of(connection: Connection | None, revision: int | None) -> tuple[str, str] | None:
    """Who a message is from, or where a request goes. Unknown once the connection has changed."""
    is_current = connection is not None and connection.revision == revision
    return labelled(labels.address_of(connection), connection) if is_current else None


def labelled(address: str, connection: Connection | None) -> tuple[str, str] | None:
    """The address that a record has kept, under its heading."""
    if not (address and connection):
        return None
    return kinds.of(connection.kind).address_label, address


def attachment(request: HttpRequest, writes: list[dict[str, Any]]) -> HttpResponse:
    """The download of the attachment that the request's `write` and `file` point at. The content may be packed."""
    try:
        content = Reader(actor_of(request).organization.pk).whole(writes[int(request.GET.get("write", 0))]["content"])
        found = content["attachments"][int(request.GET.get("file", 0))]
        file = attachments.as_sent(Attachment(found["name"], found["content"]))
    except (LookupError, ValueError, TypeError, ContentRemoved):
        raise Http404 from None
    return downloads.file(file.name, file.content)


def _preview(write: dict[str, Any], connection_kind: str, step_kind: str) -> Preview:
    content = write["content"]
    step_kind = step_kind or _kind_by_shape(content)
    if not write["to"] and list(content) == [step_kind]:
        return by_field("Permission to go on", content[step_kind], title=f"Before this {step_kind} step runs")
    kind = step_kind_named(step_kind)
    if isinstance(kind, WriteStep):
        try:
            return kind.preview(content, connection_kind)
        except Exception:  # The content may be an earlier release's of its plug-in, and must still be shown.
            logger.exception("The step %s could not preview a write.", step_kind)
    elif kind.tool_fields:
        return _tool_call(content)
    return by_field(step_kind or "Write", content)


def _kind_by_shape(content: dict[str, Any]) -> str:
    """The built-in kind that makes such content, for a write whose checkpoint is not saved yet, or no longer."""
    if len(content) == 1 and all(isinstance(body, dict) for body in content.values()):
        return next(iter(content))
    return next((kind for kind, fields in _SHAPES.items() if fields == set(content) - _PREPARED - {GIVES}), "")


def _tool_call(content: dict[str, Any]) -> Preview:
    data = [("Arguments", as_json(content["arguments"]))]
    if request := content.get("request"):
        data += [("Request", f"{request['method']} {request['path']}"), *http.shown_parts(request)]
    return Preview("Tool call", content["tool"], data=data)
