"""The `web` kind of connection: its settings and its test."""

from synapse.outbound import Endpoint
from synapse.outbound.config import ConfigForm, Entries, Url
from synapse.outbound.probing import Unproven
from workflows.connections.http.base import Request, SpeaksHttp
from workflows.connections.http.replies import Reply
from workflows.connections.web import client, hosts


class Config(ConfigForm):
    takes_secret = False
    address_fields = ()

    allowed_hosts = Entries(
        hosts.entry,
        label="Allowed hosts",
        help_text=(
            "Such as example.com, *.example.org. Redirects must stay within them too. Leave empty to allow any public "
            "site, unless a model has a say in what is asked for."
        ),
    )
    test_url = Url(label="Page to test", required=False, help_text="The whole address of a page or feed that you read.")


class Web(SpeaksHttp):
    title = "Public web"
    summary = "Read public pages, feeds and files from any site, with no sign-in."
    form = Config
    can_be_scoped = False
    steps_can_write = False
    is_public = True

    def part_called(self, request: Request) -> str:
        return f"host {hosts.of(client.locate(request['path'], {}))[:300]}"

    def read(self, endpoint: Endpoint, request: Request, *, timeout_seconds: float, max_bytes: int) -> Reply:
        path, query, headers = request["path"], request["query"], request["headers"]
        return client.get(
            endpoint, path, query=query, headers=headers, timeout_seconds=timeout_seconds, max_bytes=max_bytes
        )

    def probe(self, endpoint: Endpoint, *, timeout_seconds: float) -> str:
        if not (address := endpoint.config.get("test_url")):
            return Unproven("It has no address of its own, so nothing was tried. Set “Page to test” to try one.")
        response = client.get(endpoint, address, timeout_seconds=timeout_seconds).response
        return f"{response.url.host} answered {response.status_code}. No other site was tried."
