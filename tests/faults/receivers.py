"""A model provider, a help desk, two webhooks and a mail server.

Each logs what it accepts, and now and then refuses a call or loses its reply.
"""

import random
import time
from contextlib import contextmanager
from email import message_from_bytes, policy

from tests.faults.services import Service
from tests.support.http import HttpServer, Reply
from tests.support.provider import Provider, Say
from tests.support.smtp import ACCEPT, DROP, SmtpServer

NANO_USD_PER_TOKEN = 1_000_000
MISHAP = 0.02  # The chance of a refusal, and again of a lost reply.


class _Mail(SmtpServer):
    def __init__(self, site, chance):
        super().__init__()
        self.site, self.chance, self.service = site, chance, Service(site, "mail")

    async def handle_MAIL(self, *arguments):
        return "421 Shutting down" if self.service.trouble else await super().handle_MAIL(*arguments)

    async def handle_DATA(self, server, session, envelope):
        if self.chance.random() < MISHAP:
            return "451 Try later"
        text = message_from_bytes(envelope.content, policy=policy.default).get_content().strip()
        organization = envelope.mail_from.partition("@")[0]
        self.site.note("received", by="mail", organization=organization, run=text.split()[0], text=text, key=None)
        return await self._play(server, DROP if self.chance.random() < MISHAP else ACCEPT)


class _Http:
    def __init__(self, service, chance):
        self.site, self.service, self.chance = service.site, service, chance

    def __call__(self, request):
        if len(request.body) < int(request.headers.get("Content-Length", 0)):
            return None  # Its sender died halfway.
        _, organization, name, *_ = request.path.split("/")
        run = self.run_of(request, name)
        refusal = self.service.refusal() or (Reply(429) if self.chance.random() < MISHAP else None)
        if refusal:
            self.service.note_failure(run, str(refusal.status))
        reply = self.answer(request, name, refusal, {"organization": organization, "run": run})
        if self.chance.random() < MISHAP:
            self.service.note_failure(run, "lost reply")
            return None
        return reply


class _Model(_Http):
    def run_of(self, request, name):
        return _said_by("user", request)[0]

    def answer(self, request, name, refusal, caller):
        tokens, told = self.chance.randint(80, 100), _said_by("tool", request)
        self.site.note("asked", nano_usd=0 if refusal else tokens * NANO_USD_PER_TOKEN, told=told, **caller)
        time.sleep(self.chance.uniform(0.05, 0.4))
        # No two answers are alike, so a message made from a second answer differs from the one that was approved.
        text = f"answer-{self.chance.getrandbits(48)}"
        calls = _next_calls(caller["run"], told, text) if request.json.get("tools") else []
        return refusal or Say("" if calls else text, calls, output_tokens=tokens)


def _said_by(role, request):
    return [each["content"] for each in request.json["messages"] if each["role"] == role]


def _next_calls(run, told, text):
    """An agent reads two tickets, then writes a comment, then answers."""
    if not told:
        return [("lookup", {"id": 1}), ("lookup", {"id": 2})]
    return [("comment", {"text": f"{run} {text}"})] if len(told) == 2 else []


class _Web(_Http):
    def run_of(self, request, name):
        return request.query["run"] if request.method == "GET" else _text(request, name).split()[0]

    def answer(self, request, name, refusal, caller):
        if refusal:
            return refusal
        if request.method == "GET":
            self.site.note("read", **caller)
            return Reply(body=f"ticket {request.query['id']} for {caller['run']}")
        key = request.headers["Idempotency-Key" if name == "desk" else "webhook-id"]
        self.site.note("received", by=name, text=_text(request, name), key=key, **caller)
        time.sleep(self.chance.uniform(0, 0.2))
        return Reply()


def _text(request, name):
    return request.json["text"] if name == "desk" else request.json


@contextmanager
def listening(site, seed):
    """Yields the services by name, and their addresses."""
    chance = random.Random(seed)
    with Provider() as provider, HttpServer() as http, _Mail(site, chance) as mail:
        model, web = Service(site, "model", provider), Service(site, "web", http)
        provider.script(_Model(model, chance))
        http.on("*", _Web(web, chance))
        yield {"model": model, "web": web, "mail": mail.service}, (provider.url, http.url, mail.config)
