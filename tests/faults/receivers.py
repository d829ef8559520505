"""A model provider, two webhooks and a mail server. Each logs what it accepts, and now and then loses its reply."""

import random
import time
from contextlib import contextmanager
from email import message_from_bytes, policy

from tests.support.http import Reply
from tests.support.provider import Provider, Say
from tests.support.smtp import ACCEPT, DROP, SmtpServer

NANO_USD_PER_TOKEN = 1_000_000
MISHAP = 0.02  # The chance of a refusal, and again of a lost reply.


class _Mail(SmtpServer):
    def __init__(self, site, chance):
        super().__init__()
        self.site, self.chance = site, chance

    async def handle_DATA(self, server, session, envelope):
        if self.chance.random() < MISHAP:
            return "451 Try later"
        text = message_from_bytes(envelope.content, policy=policy.default).get_content().strip()
        organization = envelope.mail_from.partition("@")[0]
        self.site.note("received", by="mail", organization=organization, run=text.split()[0], text=text, key=None)
        return await self._play(server, DROP if self.chance.random() < MISHAP else ACCEPT)


@contextmanager
def listening(site, seed):
    chance = random.Random(seed)

    def model(request, organization):
        refused, tokens = chance.random() < MISHAP, chance.randint(80, 100)
        run, billed = request.json["messages"][-1]["content"], 0 if refused else tokens * NANO_USD_PER_TOKEN
        site.note("asked", organization=organization, run=run, nano_usd=billed)
        time.sleep(chance.uniform(0.05, 0.4))
        # No two answers are alike, so a message made from a second answer differs from the one that was approved.
        return Reply(429) if refused else Say(f"answer-{chance.getrandbits(48)}", output_tokens=tokens)

    def webhook(request, organization, name):
        if chance.random() < MISHAP:
            return Reply(429)
        text, key = request.json, request.headers["webhook-id"]
        site.note("received", by=name, organization=organization, run=text.split()[0], text=text, key=key)
        time.sleep(chance.uniform(0, 0.2))
        return Reply()

    def answer(request):
        if len(request.body) < int(request.headers["Content-Length"]):
            return None  # Its sender died halfway.
        _, organization, name, *_ = request.path.split("/")
        reply = model(request, organization) if name == "v1" else webhook(request, organization, name)
        return None if chance.random() < MISHAP else reply

    with Provider() as http, _Mail(site, chance) as mail:
        http.script(answer)
        yield http.url, mail.config
