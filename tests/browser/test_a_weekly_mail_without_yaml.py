"""From the demo's dashboard to a weekly mail with a table and a chart of real orders, typing no YAML, SQL or braces."""

from collections import Counter
from datetime import UTC, datetime, time, timedelta
from decimal import Decimal

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from schedules import tick
from schedules.models import Schedule
from synapse.accounts.actors import Actor
from synapse.accounts.models import Organization
from synapse.local.demo import samples
from synapse.local.demo.mailbox import Mailbox
from synapse.outbound import kinds
from tests.browser.aside import work
from tests.browser.person import Person
from tests.support.processes import wait_until
from workflows.connections import connections
from workflows.models import Approval, Connection, Run

WEEK = timedelta(days=7)


@pytest.fixture
def monday(transactional_db, organization, settings, tmp_path, clock, smtp_server):
    """The demo, on the day before a Monday that has passed: its shop has orders only up to the real time."""
    day = timezone.now().date() - WEEK
    monday = datetime.combine(day - timedelta(days=day.weekday()), time(8), UTC)
    clock.set(monday - timedelta(days=1))
    settings.SYNAPSE_HOME = tmp_path
    Organization.objects.update(key="demo")
    samples.set_up(Actor.system(organization, "demo"), Mailbox.at_home(), {})
    Schedule.objects.update(enabled=False, next_run_at=None)
    Connection.objects.filter(key="mail").update(config=smtp_server.config)
    return monday


def sales_in_the_week_before(end):
    """For each product its name, orders and takings, added up here from single orders."""
    shop = connections.endpoint(Connection.objects.get(key="shop"))
    query = "select product, total from orders where id >= %(first)s and id <= %(last)s"  # One each 20 seconds.
    params = {"first": int((end - WEEK).timestamp()) // 20, "last": int(end.timestamp()) // 20 - 1}
    orders = kinds.run_query(shop, query=query, params=params, timeout_seconds=60, max_rows=40_000)["rows"]
    counts, takings = Counter(), Counter()
    for order in orders:
        counts[order["product"]] += 1
        takings[order["product"]] += Decimal(order["total"])
    assert counts.total() == 7 * 24 * 180
    return [f"{product} {counts[product]:,} {takings[product]:,}" for product in sorted(counts)]


def words(text):
    return " ".join(text.replace("|", " ").split())


@pytest.mark.parametrize("by", ["mouse", "keyboard"])
def test_it_is_built_previewed_published_and_scheduled_in_under_30_actions(monday, page, clock, smtp_server, by):
    person = Person(page, by)

    def choose(card, label, option):
        person.choose(card.get_by_label(label, exact=True), option)
        person.wait_for_the_builder()

    page.goto("/admin/")
    person.follow("link", "New workflow")
    person.follow("link", "Start from nothing")
    person.type(page.get_by_role("textbox", name="Name").first, "Weekly orders")

    query = person.add_step("Query a database")
    choose(query, "Table", "orders")
    choose(query, "Date within the run's period", "placed_at")
    choose(query, "Group by", "product")
    choose(query, "Total 2", "Sum of total")

    message = person.add_step("Send a message")
    person.type(message.get_by_label("To", exact=True), "owner@example.com")
    person.type(message.get_by_label("Subject", exact=True), "Last week's orders")
    person.press(message.get_by_role("button", name="Add a chart"))
    expect(message.get_by_label("Kind of chart")).to_be_visible()

    person.press(message.get_by_role("button", name="Preview the message"))
    expect(message.get_by_text("Trying…")).to_be_visible()
    wait_until(Run.objects.exists)
    work()
    preview = message.frame_locator("iframe")
    expect(preview.get_by_role("img").last).to_be_visible()
    for row in sales_in_the_week_before(Run.objects.get().window_end):
        assert row in words(preview.locator("body").inner_text())

    person.follow("button", "Publish")
    person.follow("link", "Schedule it")
    person.type(page.get_by_role("textbox", name="Name"), "Weekly orders")
    person.choose(page.get_by_label("Repeats", exact=True), "Every week")
    person.follow("button", "Save and review")
    person.follow("button", "Enable")
    expect(page.get_by_text("“Weekly orders” is enabled.")).to_be_visible()

    assert person.actions < 30
    assert person.faults_met == []
    assert smtp_server.messages == []

    assert Schedule.objects.get(enabled=True).next_run_at.date() == monday.date()
    clock.set(due := Schedule.objects.get(enabled=True).next_run_at)
    tick.run()
    work()
    page.goto(f"/admin/workflows/approval/{Approval.objects.get().pk}/change/")
    page.get_by_role("button", name="Approve", exact=True).click()
    expect(page.get_by_text("Approved. The run goes on.")).to_be_visible()
    work()

    [mail] = [each for each in smtp_server.messages if each["To"] == "owner@example.com"]
    assert mail["Subject"] == "Last week's orders"
    assert " ".join(sales_in_the_week_before(due)) in words(mail.get_body(("plain",)).get_content())
    assert "image/png" in [part.get_content_type() for part in mail.walk()]
