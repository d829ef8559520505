import asyncio
import smtplib
from datetime import timedelta
from email.message import EmailMessage

import psycopg
import pytest
from django.utils import timezone

from schedules import lifecycle, run_now, tick
from schedules.models import Schedule
from synapse.accounts.actors import Actor
from synapse.accounts.models import Organization, Tenant
from synapse.alerts import watchdog
from synapse.alerts.models import Alert, AlertChannel
from synapse.local import ports
from synapse.local.demo import mailbox as mailboxes
from synapse.local.demo import model, samples
from synapse.local.demo.mailbox import Mailbox
from tests.support.accounts import make_member
from tests.support.provider import Say
from tests.support.workflows import approve_all, work
from workflows.connectors import postgres
from workflows.models import Connection, LanguageModel, Workflow

LOCAL_MODEL = {"OPENAI_BASE_URL": "http://127.0.0.1:9/v1", "SYNAPSE_DEMO_MODEL": "smol"}


@pytest.fixture
def demo(db):
    return Actor.system(Organization.objects.create(key="demo", name="Demo"), "demo")


@pytest.fixture
def mailbox(settings, tmp_path):
    settings.SYNAPSE_HOME = tmp_path
    return Mailbox.at_home()


@pytest.fixture
def start_demo(transactional_db, demo, mailbox, smtp_server, clock, monkeypatch):
    """Starts it a few minutes ago, since the shop's orders follow the real time, and returns someone to approve."""

    def start(environ):
        monkeypatch.setattr(ports, "unused", lambda: smtp_server.port)
        clock.set(timezone.now() - timedelta(minutes=30))
        samples.set_up(demo, mailbox, environ)
        return Actor.of(make_member(demo.organization, "admin"))

    return start


def a_minute_passes(clock):
    clock.advance("1m")
    tick.run()
    work()


def digest():
    return Schedule.objects.get(key="shop-digest")


def letter(subject, text="Hello"):
    message = EmailMessage()
    message["Subject"], message["From"], message["To"] = subject, "shop@example.com", "owner@example.com"
    message.set_content(text)
    return message


def test_without_a_provider_the_digest_is_enabled_and_says_how_to_add_a_model(demo, mailbox):
    assert samples.set_up(demo, mailbox, {}) == [model.HOW_TO_ADD]
    assert digest().enabled
    assert not LanguageModel.objects.exists()


def test_the_digest_fires_within_a_minute_and_is_mailed_once_after_approval(start_demo, clock, smtp_server):
    approver = start_demo({})
    a_minute_passes(clock)
    assert smtp_server.messages == []

    assert approve_all(approver) == 1

    assert smtp_server.recipients == ["owner@example.com"]
    assert smtp_server.messages[0].get_body().get_content().startswith("The shop took $")


def test_given_a_model_it_writes_the_digest(start_demo, clock, smtp_server, provider):
    provider.script(Say("A fine minute for tea."))
    approver = start_demo({"OPENAI_BASE_URL": f"{provider.url}/v1"})
    a_minute_passes(clock)
    approve_all(approver)

    assert smtp_server.messages[0].get_body().get_content().startswith("A fine minute for tea.")


def test_left_alone_for_two_days_it_raises_one_alert(start_demo, clock):
    start_demo({})
    a_minute_passes(clock)
    for wait in ("10m", "2h", "2d"):
        clock.advance(wait)
        a_minute_passes(clock)
        watchdog.run()

    assert list(Alert.objects.values_list("kind", flat=True)) == ["approval_waiting"]


def test_once_reviewed_the_statements_reach_each_customer(start_demo, clock, smtp_server):
    approver = start_demo({})
    statements = lifecycle.edit(approver, Schedule.objects.get(key="customer-statements"), {"cron": "@daily"})
    clock.set(statements.timetable().before(clock.now()) - timedelta(hours=1))  # A window of nearly a day.
    run_now.start(approver, lifecycle.enable(approver, statements, revision=statements.revision))
    work()

    assert approve_all(approver) == len(set(smtp_server.recipients)) == 3


def test_the_shop_always_has_recent_orders_and_its_role_only_reads(demo, mailbox):
    samples.set_up(demo, mailbox, {})
    shop = Connection.objects.get(key="shop")
    config = shop.config

    with psycopg.connect(
        host=config["host"], port=config["port"], dbname=config["database"], user=config["user"], password=shop.secret
    ) as reader:
        assert reader.execute("select count(*) from orders where placed_at > now() - interval '1m'").fetchone() == (3,)
        assert reader.execute(postgres.DESCRIBE_ROLE).fetchone()[1] is False


def test_another_start_keeps_edits_and_deletions(demo, mailbox):
    samples.set_up(demo, mailbox, {})
    lifecycle.edit(demo, digest(), {"cron": "0 9 * * *"})
    Tenant.objects.get(key="linden-books").delete()
    revisions = dict(Connection.objects.values_list("key", "revision"))

    samples.set_up(demo, mailbox, {})

    assert (digest().cron, digest().enabled) == ("0 9 * * *", False)
    assert Tenant.objects.count() == 2
    assert dict(Connection.objects.values_list("key", "revision")) == revisions


def test_mail_follows_the_catcher_to_a_new_port_unless_it_was_pointed_elsewhere(demo, mailbox, monkeypatch):
    samples.set_up(demo, mailbox, {})
    own_server = {"host": "smtp.example.com", "port": 587, "security": "starttls", "from": "me@example.com"}
    AlertChannel.objects.update(config=own_server)
    taken = mailbox.port()
    monkeypatch.setattr(ports, "is_free", lambda port: port != taken)

    samples.set_up(demo, mailbox, {})

    assert Connection.objects.get(key="mail").config["port"] == mailbox.port() != taken
    assert AlertChannel.objects.get().config == own_server


def test_a_provider_given_later_adds_the_model_step_once(demo, mailbox):
    for environ in ({}, LOCAL_MODEL, LOCAL_MODEL):
        samples.set_up(demo, mailbox, environ)

    assert (digest().enabled, digest().version.number) == (True, 2)
    assert "model: default" in digest().version.source
    assert LanguageModel.objects.get().name == "smol"


def test_a_provider_leaves_an_edited_digest_alone(demo, mailbox):
    samples.set_up(demo, mailbox, {})
    Workflow.objects.filter(key="shop-digest").update(draft="steps: []")

    assert "stays as it is" in samples.set_up(demo, mailbox, LOCAL_MODEL)[0]
    assert (digest().version.number, digest().workflow.draft) == (1, "steps: []")


@pytest.mark.parametrize("variable", [each[0] for each in model.PROVIDERS.values()])
def test_each_providers_key_gives_a_priced_model(demo, mailbox, variable):
    samples.set_up(demo, mailbox, {variable: "a-key"})

    added = LanguageModel.objects.get()
    assert added.input_usd_per_million > 0
    assert added.connection.secret == "a-key"


def test_the_catcher_keeps_only_the_newest_mail(mailbox, monkeypatch):
    monkeypatch.setattr(mailboxes, "MOST_KEPT", 2)
    port = mailbox.choose_port()

    def send():
        with smtplib.SMTP(ports.LOOPBACK, port, local_hostname="test", timeout=20) as client:
            for subject in ("First", "Second", "Third"):
                client.send_message(letter(subject))

    async def catch():
        serving = asyncio.create_task(mailbox.serve(port))
        while ports.is_free(port):
            await asyncio.sleep(0.01)
        await asyncio.to_thread(send)
        serving.cancel()

    asyncio.run(catch())

    assert [mailbox.read(name)["Subject"] for name in mailbox.names()] == ["Third", "Second"]


def test_the_mailbox_page_shows_mail_as_text_and_only_in_the_demo(demo, mailbox, admin_as):
    reader = admin_as("approver", organization=demo.organization)
    assert reader.get("/admin/demo-mailbox/").status_code == 404
    mailbox.choose_port()
    mailbox.keep(letter("Digest", "<script>alert(1)</script>").as_bytes())

    assert "&lt;script&gt;alert(1)" in reader.get("/admin/demo-mailbox/").text
    assert admin_as("viewer", organization=demo.organization).get("/admin/demo-mailbox/").status_code == 404
    assert admin_as("admin").get("/admin/demo-mailbox/").status_code == 404
