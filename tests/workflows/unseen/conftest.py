import re
from textwrap import dedent

import pytest

from tests.support.http import Reply
from tests.support.workflows import work


class Monitor:
    """A workflow that is run on lists, with a receiver that can refuse and a service that can be broken."""

    def __init__(self, publish, start, server):
        self._publish, self._start, self._server = publish, start, server
        self.told, self.refused, self.is_broken = [], [], False
        server.on("/tell", self._receive)
        server.on("/service", lambda request: Reply(400 if self.is_broken else 200))

    def _receive(self, request):
        if request.json["about"] in self.refused or "all" in self.refused:
            return Reply(400)
        self.told.append(request.json["about"])
        return Reply()

    def has(self, steps="", *, unseen="", beside=""):
        """Publish an `unseen` step over the input, and then these steps. TELL<x> and SERVICE stand for calls."""
        first = f'- {{id: new, unseen: {{items: inputs.items, key: "{{{{ item.id }}}}", {unseen}}}}}\n'
        self.is_document(f'{beside}\nsteps:\n{first}{dedent(steps)}\noutput: "{{{{ steps.new }}}}"')

    def is_document(self, text):
        text = dedent(text).replace("SERVICE", "http: {connection: helpdesk, path: /service}")
        text = text.replace("TELL<", 'http: {connection: helpdesk, method: POST, path: /tell, body: {about: "{{ ')
        self.version = self._publish(re.sub(r">(?=}|$)", ' }}"}}', text, flags=re.M))

    def start(self, items, **options):
        listed = items and [each if isinstance(each, dict) else {"id": each} for each in items]
        return self._start(self.version, inputs={"items": listed}, **options)

    def run(self, items, **options):
        started = self.start(items, **options)
        work()
        started.refresh_from_db()
        return started

    def offers(self, items, **options):
        """The ids of the items that a run is offered, however it ends."""
        run = self.run(items, **options)
        return [item["id"] for item in run.checkpoints.get(name="new").output["items"]]


@pytest.fixture
def monitor(publish, start, connect, http_server, clock):
    connect("helpdesk", "http", {"url": http_server.url}, writes_need_approval=False)
    return Monitor(publish, start, http_server)
