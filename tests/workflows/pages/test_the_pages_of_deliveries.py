import html
import re

import pytest

from synapse.accounts.models import Tenant
from tests.support.smtp import ACCEPT, DROP
from tests.support.workflows import approve_all, state, work
from workflows.models import Delivery

DELIVERIES = "/admin/workflows/delivery/"
DIGEST = """
scope: tenant
steps:
  - {id: send, deliver: {connection: mail, to: hush@example.com, subject: Digest, body: "{{ task }}"}}
"""


@pytest.fixture
def send(clock, publish, start, mail, actor, organization):
    version = publish(DIGEST)

    def run(text, key="ada+co"):
        tenant, _ = Tenant.objects.get_or_create(organization=organization, key=key)
        started = start(version, tenant=tenant, task=text)
        work()
        approve_all(actor)
        return started.deliveries.get()

    return run


def click(client, page, words):
    [address] = re.findall(rf'<a href="([^"]+)"[^>]*>\s*{re.escape(words)}', page)
    return client.get(html.unescape(address)).text


def test_last_thursday_s_digest_and_its_approver_are_three_clicks_from_the_tenants(send, clock, admin_as):
    for day, key in ((6, "ada+co"), (7, "ada+co"), (7, "bob"), (8, "ada+co")):
        clock.set(f"2027-01-0{day} 08:00")
        send(f"News of day {day} for {key}", key)
    auditor = admin_as("auditor")

    page = auditor.get("/admin/accounts/tenant/").text
    for words in ("ada+co", "What they were sent", "Thu 7 Jan"):
        page = click(auditor, page, words)

    assert "News of day 7 for ada+co" in page
    assert "By admin@example.com" in page


def test_an_operator_resolves_an_unknown_delivery_from_its_run(send, smtp_server, admin_as):
    smtp_server.on("DATA", DROP, ACCEPT)
    delivery, operator = send("News"), admin_as("operator")
    resolve = f"{DELIVERIES}{delivery.pk}/resolve/"

    page = click(operator, operator.get(f"/admin/workflows/run/{delivery.run_id}/change/").text, "Open the delivery")
    assert "Send it again" in click(operator, page, "Say what happened")
    assert admin_as("approver").post(resolve, {"resolution": "arrived"}).status_code == 403
    operator.post(resolve, {"resolution": "arrived"})
    work()

    assert state(delivery.run) == ("completed", "ok")
    assert "nothing to resolve" in operator.post(resolve, {"resolution": "send_again"}).text


def test_a_viewer_sees_neither_recipient_nor_content(send, admin_as):
    delivery, viewer = send("hush news"), admin_as("viewer")

    for url in (DELIVERIES, f"{DELIVERIES}{delivery.pk}/change/"):
        page = viewer.get(url).text
        assert "Sent" in page
        assert "hush" not in page
    assert viewer.get(DELIVERIES, {"to__startswith": "h"}).status_code == 400


def test_a_delivery_whose_content_was_removed_says_so(send, admin_as):
    delivery = send("News")
    Delivery.objects.update(content=None)

    assert "has been removed" in admin_as("auditor").get(f"{DELIVERIES}{delivery.pk}/change/").text
