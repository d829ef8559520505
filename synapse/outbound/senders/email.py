"""Composes an email for one recipient. The secret is the SMTP password."""

import hashlib
import mimetypes
import re
from email import policy
from email.header import Header
from email.headerregistry import Address
from email.message import EmailMessage
from email.utils import format_datetime

from django.core.exceptions import ValidationError
from django.core.validators import validate_email

from synapse import clock
from synapse.outbound import smtp
from synapse.outbound.endpoint import Endpoint
from synapse.outbound.errors import OutboundError
from synapse.outbound.message import Message, Receipt

MAX_BYTES = 15_000_000  # Encoding adds a third, and common mail services stop at 25 MB.
MAX_ATTACHMENTS = 20
MAX_SUBJECT_CHARACTERS = 998
MAX_FILE_NAME_CHARACTERS = 200

_POLICY = policy.SMTP.clone(cte_type="7bit", refold_source="none")
_MAILBOX = re.compile(r'(?:"(?P<quoted>[^"]*)" ?|(?P<name>[^<>@"]*))<(?P<inner>[^<>]+)>|(?P<bare>[^<>]+)')


def check(message: Message) -> None:
    mailbox(message.to)
    if len(message.title) > MAX_SUBJECT_CHARACTERS:
        raise OutboundError(f"The subject is over {MAX_SUBJECT_CHARACTERS} characters.", code="message_too_large")
    if len(message.attachments) > MAX_ATTACHMENTS:
        raise OutboundError(f"An email can have at most {MAX_ATTACHMENTS} attachments.", code="message_too_large")
    for attachment in message.attachments:
        name = attachment.name
        if (
            not (name.strip() and name.isprintable())
            or len(name) > MAX_FILE_NAME_CHARACTERS
            or re.search(r"[/\\]|=\?", name)
        ):
            raise OutboundError(
                f"{name[:80]!r} cannot name an attachment. Use a plain file name such as orders.csv.",
                code="invalid_message",
            )
    texts = (message.title, message.text, message.html, *(attachment.content for attachment in message.attachments))
    if (size := sum(len(text.encode()) for text in texts)) > MAX_BYTES:
        raise OutboundError(f"The email is {size:,} bytes; the limit is {MAX_BYTES:,}.", code="message_too_large")


def send(endpoint: Endpoint, message: Message, *, key: str, timeout_seconds: float) -> Receipt:
    sender, recipient = mailbox(endpoint.config["from"]), mailbox(message.to)
    message_id = f"<{hashlib.sha256(key.encode()).hexdigest()[:32]}@{sender.domain}>"
    mail = _compose(message)
    mail["From"], mail["To"] = sender, recipient
    if reply_to := endpoint.config.get("reply_to"):
        mail["Reply-To"] = mailbox(reply_to)
    mail["Date"] = format_datetime(clock.now())
    mail.set_raw("Message-ID", message_id)
    mail["Auto-Submitted"] = "auto-generated"  # Keeps out-of-office replies away.
    with smtp.session(endpoint, timeout_seconds=timeout_seconds) as server:
        server.sendmail(sender.addr_spec, [recipient.addr_spec], mail.as_bytes())
    return Receipt(message_id, 250)


def mailbox(text: str) -> Address:
    """Read exactly one `ada@example.com` or `Ada Lovelace <ada@example.com>`."""
    tidy = " ".join(text.split())
    try:
        if len(tidy) > 500 or "=?" in tidy or not tidy.isprintable() or not (match := _MAILBOX.fullmatch(tidy)):
            raise ValueError
        address = (match["inner"] or match["bare"]).strip()
        validate_email(address)
        username, _, domain = address.rpartition("@")
        if not username.isascii() or '"' in username:
            raise ValueError
        return Address((match["quoted"] or match["name"] or "").strip(), username, domain.encode("idna").decode())
    except (ValueError, ValidationError):
        message = f"{text[:80]!r} is not one email address. Write it like ada@example.com, and several as a list."
        raise OutboundError(message, code="invalid_recipient") from None


def _compose(message: Message) -> EmailMessage:
    mail = EmailMessage(_POLICY)
    # Set raw: the library would decode a subject that looks like an encoded word, line breaks and all.
    plain = message.title.isascii() and message.title.isprintable() and "=?" not in message.title
    short = len(message.title) < 900
    mail.set_raw(
        "Subject", Header(message.title, "ascii" if plain and short else "utf-8", header_name="Subject").encode()
    )
    if message.html and not message.text:
        mail.set_content(message.html, subtype="html")
    else:
        mail.set_content(message.text)
        if message.html:
            mail.add_alternative(message.html, subtype="html")
    for attachment in message.attachments:
        media_type = mimetypes.guess_type(attachment.name)[0] or "application/octet-stream"
        maintype, subtype = media_type.replace("message/", "application/").split("/")
        mail.add_attachment(
            attachment.content.encode(),
            maintype,
            subtype,
            filename=attachment.name,
            params={"charset": "utf-8"} if maintype == "text" else {},
        )
    return mail
