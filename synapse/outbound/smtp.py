"""An SMTP session under the address guard and a total deadline, which knows whether the message left."""

import base64
import smtplib
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from synapse.outbound import addresses, transport
from synapse.outbound.deadline import Deadline
from synapse.outbound.endpoint import Endpoint
from synapse.outbound.errors import OutboundError
from synapse.outbound.redaction import Redactor

PORTS = {"starttls": 587, "tls": 465, "none": 25}


@contextmanager
def session(endpoint: Endpoint, *, timeout_seconds: float) -> Iterator[smtplib.SMTP]:
    """Connect, secure and sign in. Any failure, also inside the block, comes out as an OutboundError."""
    with ExitStack() as cleanup:
        client = _Client(endpoint, Deadline(timeout_seconds), cleanup)
        try:
            client.open()
            yield client
        except OSError as error:  # smtplib's errors are OSErrors too
            raise client.explain(error) from None
        with suppress(OSError):  # The message is accepted, however the goodbye goes.
            client.putcmd("quit")


class _Client(smtplib.SMTP):
    def __init__(self, endpoint: Endpoint, deadline: Deadline, cleanup: ExitStack) -> None:
        super().__init__(local_hostname=socket.gethostname())  # The default asks DNS, with no timeout.
        self._host = endpoint.config["host"]  # The name that STARTTLS checks the certificate against.
        self.security = endpoint.config.get("security", "starttls")
        self.endpoint = endpoint
        self.deadline = deadline
        self.cleanup = cleanup
        self.handed_over = False
        cleanup.callback(self.close)

    def open(self) -> None:
        code, greeting = self.connect(self._host, self.endpoint.config.get("port") or PORTS[self.security])
        if code != 220:
            raise smtplib.SMTPConnectError(code, greeting)
        if self.security == "starttls":
            self.starttls(context=transport.tls_context())
        self.ehlo_or_helo_if_needed()
        if username := self.endpoint.config.get("username"):
            if not (username + self.endpoint.secret).isascii():
                raise OutboundError("The mail user name and password must be ASCII.", code="unauthorized")
            self.login(username, self.endpoint.secret)

    def _get_socket(self, host: str, port: int, timeout: float) -> socket.socket:
        connection = addresses.connect(host, port, self.deadline)
        connection.settimeout(None)
        self.cleanup.enter_context(self.deadline.cutting(connection.fileno()))
        if self.security == "tls":
            return transport.tls_context().wrap_socket(connection, server_hostname=host)
        return connection

    def send(self, s: Any) -> None:
        if self.deadline.passed:  # In a process that wakes from a freeze, this thread may outrun the deadline's timer.
            raise TimeoutError
        super().send(s)
        # A server accepts nothing before the lone dot that ends a message.
        if isinstance(s, bytes) and s.endswith(b"\r\n.\r\n"):
            self.handed_over = True

    def explain(self, error: OSError) -> OutboundError:
        if isinstance(error, smtplib.SMTPRecipientsRefused):
            return self._refusal("recipient_refused", *next(iter(error.recipients.values())))
        if isinstance(error, smtplib.SMTPAuthenticationError):
            return self._refusal("unauthorized", error.smtp_code, error.smtp_error)
        # smtplib makes up a 500 of its own for a reply it cannot read.
        if (
            isinstance(error, smtplib.SMTPResponseException)
            and error.smtp_code >= 400
            and isinstance(error.smtp_error, bytes)
        ):
            return self._refusal("refused", error.smtp_code, error.smtp_error)
        if self.deadline.passed:
            message = f"{self._host} did not answer in time."
            return OutboundError(message, code="timeout", transient=True, maybe_accepted=self.handed_over)
        if self.handed_over:
            message = f"The connection to {self._host} broke after the message was sent and before it was confirmed."
            return OutboundError(message, code="connection_lost", transient=True, maybe_accepted=True)
        if type(error) in (smtplib.SMTPNotSupportedError, smtplib.SMTPException):
            return OutboundError(f"{self._host}: {error} Check the connection's security setting.", code="refused")
        return transport.connect_error(self._host, error)

    def _refusal(self, code: str, status: int, reply: bytes | str) -> OutboundError:
        password = self.endpoint.secret
        as_sent = (password, f"\0{self.endpoint.config.get('username')}\0{password}") if password else ()
        redactor = Redactor([password, *(base64.b64encode(text.encode()).decode() for text in as_sent)])
        detail = redactor.excerpt(reply.decode(errors="replace") if isinstance(reply, bytes) else reply)
        return OutboundError(f"{self._host} answered {status}: {detail}", code=code, transient=status < 500)
