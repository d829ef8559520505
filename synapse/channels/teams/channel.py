"""A Teams webhook, sent an Adaptive Card. Text goes in text runs, which unlike text blocks are not Markdown."""

import json
import re
from typing import Any

from synapse.channels.chat import base as chat
from synapse.outbound.endpoint import Endpoint
from synapse.outbound.errors import OutboundError
from synapse.outbound.message import Message, Receipt
from synapse.outbound.probing import Unproven
from synapse.outbound.redaction import Redactor

# Teams takes about 28 KB, counting what it adds itself, and a workflow answers 202 before it finds a card too big.
MAX_BYTES = 20_000


class Config(chat.ChatConfig):
    secret_help = "From a Teams workflow that starts when a webhook request is received."


class TeamsChannel(chat.ChatChannel):
    title = "Microsoft Teams"
    summary = "Post messages to a Teams channel or chat."
    form = Config
    test_accepted = Unproven("The test message was accepted, but Teams answers before it posts. Look in the channel.")

    def check(self, message: Message) -> None:
        chat.require_text(message)
        if (size := len(json.dumps(_payload(message), ensure_ascii=False, separators=(",", ":")).encode())) > MAX_BYTES:
            raise OutboundError(
                f"The message makes a card of {size:,} bytes; the limit for Teams is {MAX_BYTES:,}. "
                "Shorten it or send it by email.",
                code="message_too_large",
            )

    def send(self, endpoint: Endpoint, message: Message, *, key: str, timeout_seconds: float) -> Receipt:
        response = chat.post(endpoint, _payload(message), timeout_seconds=timeout_seconds)
        # The older connector webhooks report a failure in the text of a 200 reply.
        if failure := re.search(r"returned HTTP error (\d{3})|delivery failed(?!.*HTTP error \d)", response.text):
            status = int(failure[1] or 500)
            raise OutboundError(
                f"Teams did not confirm the message: {Redactor(chat.secrets(endpoint)).excerpt(response.text)}",
                code="rate_limited" if status == 429 else "refused",
                transient=status == 429 or status >= 500,
                maybe_accepted=status >= 500,
                turned_away="credential" if status == 429 else "",
            )
        return Receipt("", response.status_code)


def _payload(message: Message) -> dict[str, Any]:
    blocks = [_line(message.title, "Default", weight="Bolder", size="Medium")] if message.title else []
    spacing = "Default"
    for line in message.text.splitlines():
        if line.strip():
            blocks.append(_line(line, spacing))
        spacing = "None" if line.strip() else "Default"
    card = {"type": "AdaptiveCard", "version": "1.2", "body": blocks, "msteams": {"width": "Full"}}
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "content": card}
    return {"type": "message", "attachments": [attachment]}


def _line(text: str, spacing: str, **style: str) -> dict[str, Any]:
    # A run still expands {{DATE(…)}} and reads <at>…</at>, unless the opening is split over two runs.
    runs = [{"type": "TextRun", "text": piece, **style} for piece in re.split(r"(?<=\{)(?=\{)|(?<=<)(?=/?at>)", text)]
    return {"type": "RichTextBlock", "spacing": spacing, "inlines": runs}
