"""From the demo's dashboard to a mail of whatever is new in a feed, typing no YAML, SQL or braces."""

import re
import threading

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from schedules import tick
from schedules.models import Schedule
from synapse.accounts.actors import Actor
from synapse.accounts.models import Organization
from synapse.local.demo import helpdesk, news, samples
from synapse.local.demo.mailbox import Mailbox
from tests.browser.aside import work
from tests.browser.person import Person
from tests.support.processes import wait_until
from workflows.models import Connection, Run


@pytest.fixture
def feed(transactional_db, organization, settings, tmp_path, clock, smtp_server):
    """The demo with none of its own schedules. Gives the address of its feed."""
    clock.set(timezone.now())
    settings.SYNAPSE_HOME = tmp_path
    Organization.objects.update(key="demo")
    samples.set_up(Actor.system(organization, "demo"), Mailbox.at_home(), {})
    Schedule.objects.update(enabled=False, next_run_at=None)
    Connection.objects.filter(key="mail").update(config=smtp_server.config, writes_need_approval=False)
    with helpdesk.Helpdesk(helpdesk.kept_port().last()) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield Connection.objects.get(key="web").config["test_url"]
        server.shutdown()


def entries_in(text):
    return sorted({int(number) for number in re.findall(r"/news/(\d+)", text)})


@pytest.mark.parametrize("by", ["mouse", "keyboard"])
def test_it_is_built_previewed_published_and_scheduled_in_under_30_actions(feed, page, clock, smtp_server, by):
    person = Person(page, by)

    page.goto("/admin/")
    person.follow("link", "New workflow")
    person.follow("link", "Start from nothing")
    person.type(page.get_by_role("textbox", name="Name").first, "Trade news")

    fetch = person.add_step("Fetch a page or call an API")
    person.choose(fetch.get_by_label("Connection", exact=True), "web")
    person.type(fetch.get_by_label("Address", exact=True), feed)
    person.add_step("Read a feed, table or document")
    person.add_step("Keep only what is new")
    message = person.add_step("Send a message")
    person.type(message.get_by_label("To", exact=True), "owner@example.com")
    person.type(message.get_by_label("Subject", exact=True), "New in the trade")

    person.press(message.get_by_role("button", name="Preview the message"))
    wait_until(lambda: page.wait_for_timeout(20) or Run.objects.exists())
    work()
    newest = int(clock.now().timestamp()) // news.EVERY_SECONDS
    expect(message.frame_locator("iframe").locator("body")).to_contain_text(news.story(newest)[0])

    person.follow("button", "Publish")
    person.follow("link", "Schedule it")
    person.type(page.get_by_role("textbox", name="Name"), "Trade news")
    person.choose(page.get_by_label("Repeats", exact=True), "Every 15 minutes")
    person.follow("button", "Save and review")
    person.follow("button", "Enable")
    expect(page.get_by_text("“Trade news” is enabled.")).to_be_visible()

    assert (person.actions, person.faults_met, smtp_server.messages) == (22, [], [])

    for _ in range(2):
        clock.set(Schedule.objects.get(enabled=True).next_run_at)
        tick.run()
        work()
    first, second = (entries_in(mail.get_body(("plain",)).get_content()) for mail in smtp_server.messages)
    assert (len(first), second) == (news.LISTED, [first[-1] + 1, first[-1] + 2, first[-1] + 3])
