"""Every page of the sidebar, with the demo's data: no console error, no other host, no serious axe-core finding."""

from datetime import timedelta

import pytest
from axe_playwright_python.sync_playwright import Axe
from django.utils import timezone
from playwright.sync_api import expect

from schedules import tick
from synapse.accounts.actors import Actor
from synapse.accounts.models import Member, Organization
from synapse.local.demo import samples
from synapse.local.demo.mailbox import Mailbox
from tests.support.ledger import spend
from tests.support.workflows import work

PHONE = {"viewport": {"width": 375, "height": 740}}


@pytest.fixture
def demo(transactional_db, organization, settings, tmp_path, clock):
    """After an hour: the takings have been counted, a digest awaits approval, and there is spend to draw."""
    settings.SYNAPSE_HOME = tmp_path
    clock.set(timezone.now() - timedelta(hours=1))
    Organization.objects.update(key="demo")
    samples.set_up(Actor.system(organization, "demo"), Mailbox.at_home(), {})
    clock.advance("1h")
    tick.run()
    work()
    spend(organization, 1)


def faults_of(page, urls):
    faults = []
    page.on("console", lambda message: message.type == "error" and faults.append((page.url, message.text)))
    for url in urls:
        assert page.goto(url).ok, url
        found = Axe().run(page, options={"resultTypes": ["violations"]}).response["violations"]
        serious = [each for each in found if each["impact"] in ("serious", "critical")]
        faults += [(url, each["id"], each["nodes"][0]["html"]) for each in serious]
        if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
            faults.append((url, "is wider than the screen"))
    return faults


def test_every_page_of_the_sidebar_is_sound(demo, page):
    page.goto("/admin/")
    urls = page.locator(".frame-links a").evaluate_all("links => links.map(link => link.pathname)")

    assert "/admin/demo-mailbox/" in urls
    assert faults_of(page, [*urls, "/admin/accounts/enduser/add/"]) == []


def test_the_dashboard_and_lists_are_sound_on_a_dark_phone(demo, page_as):
    urls = ["/admin/", "/admin/schedules/schedule/", "/admin/ledger/budget/", "/admin/accounts/enduser/"]

    assert faults_of(page_as("admin", color_scheme="dark", **PHONE), urls) == []


def test_the_menu_and_the_switcher_work_by_keyboard_on_a_phone(page_as, other_organization):
    page = page_as("admin", **PHONE)
    Member.objects.create(organization=other_organization, user=Member.objects.get().user, roles=["viewer"])
    assert faults_of(page, ["/admin/"]) == []

    page.get_by_role("button", name="Open the menu").press("Enter")
    expect(page.get_by_title("Switch organization")).to_be_visible()
    page.get_by_title("Switch organization").press("Enter")
    page.get_by_role("button", name="Globex").press("Enter")

    expect(page.locator(".frame-top summary")).to_contain_text("Globex")


def test_the_dashboard_keeps_itself_current(page, organization):
    page.clock.install()
    page.goto("/admin/")
    Organization.objects.update(frozen=True)

    page.clock.fast_forward(15_000)

    expect(page.get_by_text("Acme is frozen.")).to_be_visible()
