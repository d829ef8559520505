"""The `http` kind of connection: its settings and its test."""

from typing import Any

from django import forms

from synapse.outbound import Endpoint, OutboundError, http, probing
from synapse.outbound.config import Entries, Url
from synapse.outbound.deadline import Deadline
from synapse.outbound.probing import Unproven
from workflows.connections import auth
from workflows.connections.http import client, read_paths
from workflows.connections.http.base import Request, SpeaksHttp
from workflows.connections.http.replies import Reply


class Config(auth.AuthConfig):
    url = Url(label="Base address", help_text="Steps add their path to it, such as https://api.example.com/v2.")
    test_path = forms.CharField(
        label="Path to test", required=False, max_length=500, help_text="A page that needs the sign-in, such as /me."
    )
    read_paths = Entries(
        read_paths.entry,
        label="Paths where a POST only reads",
        help_text="Such as /search, /databases/*/query. Steps POST to these without approval, even in rehearsals.",
    )


class Http(SpeaksHttp):
    title = "HTTP API"
    summary = "Read from or write to a web service, such as a helpdesk or a CRM."
    form = Config
    secret_decides_destination = False
    sends_idempotency_key = True
    tools_can_write = True

    def read(self, endpoint: Endpoint, request: Request, *, timeout_seconds: float, max_bytes: int) -> Reply:
        if request["method"] not in http.READ_METHODS:
            read_paths.check(endpoint.config, request)
        return client.exchange(endpoint, **request, timeout_seconds=timeout_seconds, max_bytes=max_bytes)

    def probe(self, endpoint: Endpoint, *, timeout_seconds: float) -> str:
        path, deadline = endpoint.config.get("test_path", ""), Deadline(timeout_seconds)
        advice = "Set “Path to test” to a page of the API that needs the sign-in, such as /me."

        def read(through: Endpoint) -> dict[str, Any]:
            return client.call(through, path=path, timeout_seconds=deadline.seconds_left)

        def is_page(reply: dict[str, Any]) -> bool:
            return probing.is_web_page(reply.get("text", ""))

        try:
            reply = read(endpoint)
        except OutboundError as error:
            if path or error.status not in (404, 405):  # Few APIs have a page at their base address.
                raise
            return Unproven(
                f"The server is there, but answered {error.status} at the base address, "
                f"so the address and the secret may both be wrong. {advice}"
            )
        answered = f"The server answered {reply['status']}"
        if is_page(reply):
            return Unproven(
                f"{answered} with a web page, not data. It may be a sign-in page. Check the address. {advice}"
            )
        if doubt := probing.doubt_about_sign_in(endpoint, lambda unsigned: not is_page(read(unsigned))):
            return Unproven(f"{answered}. {doubt} {advice}")
        return f"{answered}."
