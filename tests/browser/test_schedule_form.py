import json
import re

import pytest
from playwright.sync_api import expect

from schedules.models import Schedule

ADD = "/admin/schedules/schedule/add/"
RECEIPTS = "synapse.schedule-receipts"

pytestmark = pytest.mark.usefixtures("brief")


def fill_in(page, name):
    page.goto(ADD)
    page.get_by_role("textbox", name="Name").fill(name)
    page.get_by_label("Workflow").select_option("brief")
    page.get_by_label("Region").select_option("west")


def submit(page):
    page.get_by_role("button", name="Save and review").click()
    expect(page.get_by_role("button", name="Enable")).to_be_visible()
    page.wait_for_load_state()


def submit_and_lose_the_response(page):
    def deliver_then_drop(route):
        assert route.fetch(max_redirects=0).status == 302
        route.abort("connectionreset")

    page.route(f"**{ADD}", deliver_then_drop, times=1)
    page.get_by_role("button", name="Save and review").click()
    expect(page).to_have_url("chrome-error://chromewebdata/")


def receipts(page):
    return json.loads(page.evaluate("key => localStorage.getItem(key)", RECEIPTS) or "[]")


def test_a_preset_is_previewed_reviewed_and_enabled_and_an_edit_disables(page):
    fill_in(page, "Morning brief")
    expect(page.get_by_label("Repeats", exact=True)).to_have_value("{time} * * MON-FRI")
    page.get_by_label("Repeats", exact=True).select_option(label="Every week")
    page.get_by_label("On", exact=True).select_option(label="Friday")
    page.get_by_label("At", exact=True).fill("07:30")
    page.get_by_label("Time zone").fill("america/toronto")
    expect(page.get_by_label("Cron expression")).to_have_value("30 7 * * FRI")
    expect(page.locator("#preview")).to_contain_text("At 07:30, on Fridays")
    expect(page.locator("#preview")).to_contain_text("Fri 8 Jan 2027 07:30 EST")

    submit(page)
    page.get_by_role("button", name="Enable").press("Enter")
    expect(page.get_by_text("“Morning brief” is enabled.")).to_be_visible()
    assert Schedule.objects.values_list("enabled", "inputs").get() == (True, {"region": "west"})

    page.get_by_role("link", name="Edit", exact=True).click()
    page.get_by_label("Cron expression").fill("0 10 1-7 * 1")
    expect(page.locator("#preview")).to_contain_text("MON#1")
    page.get_by_label("Cron expression").fill("0 10 * * MON#1")
    expect(page.get_by_label("Which", exact=True)).to_be_visible()
    page.get_by_label("Cron expression").press("Enter")

    expect(page.get_by_role("row", name="Cron expression 30 7 * * FRI 0 10 * * MON#1")).to_be_visible()
    assert Schedule.objects.values_list("enabled", "revision").get() == (False, 2)


def test_an_interval_and_a_single_time_are_plain_choices_that_come_back_on_editing(page):
    fill_in(page, "Payroll")
    page.get_by_label("Time zone").fill("America/Toronto")
    page.get_by_label("Repeats", exact=True).select_option(label="Every N minutes, hours, days or weeks")
    page.get_by_label("Starting").fill("2027-01-12T09:00")
    expect(page.locator("#preview")).to_contain_text("Every 2 weeks, on Tuesday at 09:00")
    submit(page)

    page.get_by_role("link", name="Edit", exact=True).click()
    expect(page.get_by_label("Every", exact=True)).to_have_value("2")
    expect(page.get_by_label("Unit", exact=True)).to_have_value("w")
    expect(page.get_by_label("Starting")).to_have_value("2027-01-12T09:00")
    page.get_by_label("Repeats", exact=True).select_option(label="Once")
    expect(page.locator("#preview")).to_contain_text("Write a date and a time")
    page.get_by_label("Date", exact=True).fill("2027-01-05")
    page.get_by_label("At", exact=True).fill("15:00")
    expect(page.locator("#preview")).to_contain_text("Tue 5 Jan 2027 15:00 EST")
    page.get_by_role("button", name="Save", exact=True).click()

    page.get_by_role("link", name="Edit", exact=True).click()
    expect(page.get_by_label("Date", exact=True)).to_have_value("2027-01-05")
    expect(page.get_by_label("At", exact=True)).to_have_value("15:00")
    assert Schedule.objects.values_list("cron", "starts_at").get() == ("@at 2027-01-05T15:00", None)


def test_submitting_again_after_a_lost_response_makes_one_schedule(page):
    fill_in(page, "Once")
    submit_and_lose_the_response(page)
    assert Schedule.objects.count() == 1

    fill_in(page, "Once")
    submit(page)
    assert (Schedule.objects.count(), receipts(page)) == (1, [])

    fill_in(page, "Once")  # With no receipt pending, the same again is meant.
    submit(page)
    assert Schedule.objects.count() == 2


def test_confirming_one_request_keeps_the_other(page):
    for name in ("First", "Second"):
        fill_in(page, name)
        submit_and_lose_the_response(page)
    fill_in(page, "First")
    first, second = receipts(page)

    submit(page)
    assert receipts(page) == [second] != [first]

    fill_in(page, "Second")
    submit(page)
    assert sorted(Schedule.objects.values_list("name", flat=True)) == ["First", "Second"]


def test_storage_holds_no_configuration_and_stays_bounded(page):
    fill_in(page, "Top secret")
    page.evaluate(
        """async () => {
            const { requestIdFor } = await import("/static/schedules/receipts.js");
            for (let n = 0; n < 100; n++) requestIdFor({ hash: `old-${n}`, requestId: `old-${n}` });
        }"""
    )
    submit_and_lose_the_response(page)
    page.goto(ADD)

    kept = receipts(page)
    assert len(kept) == 20
    assert re.fullmatch(r'\{"hash": "[0-9a-f]{64}", "requestId": "[0-9a-f-]{36}"\}', json.dumps(kept[-1]))
    everything = page.evaluate("JSON.stringify([localStorage, sessionStorage, document.cookie])")
    assert not re.search("secret|west|MON-FRI", everything)


def test_damaged_storage_does_not_stop_the_form(page):
    fill_in(page, "Still works")
    page.evaluate("key => localStorage.setItem(key, '{not json')", RECEIPTS)
    submit(page)

    assert Schedule.objects.count() == 1


def test_going_back_after_saving_edits_that_schedule(page):
    fill_in(page, "Once")
    page.get_by_label("At", exact=True).fill("08:30")
    page.get_by_label("Time zone").fill("America/Toronto")
    submit(page)

    page.go_back(wait_until="commit")
    expect(page.get_by_text("“Once” is saved already")).to_be_visible()
    expect(page.get_by_label("At", exact=True)).to_have_value("08:30")
    page.get_by_label("At", exact=True).fill("08:45")
    page.get_by_role("button", name="Save", exact=True).click()

    expect(page.get_by_role("button", name="Enable")).to_be_visible()
    assert Schedule.objects.values_list("cron", "timezone").get() == ("45 8 * * MON-FRI", "America/Toronto")


def test_going_back_to_an_unsaved_form_shows_and_saves_what_was_typed(page):
    fill_in(page, "Close")
    page.get_by_label("Repeats", exact=True).select_option(label="Every month, on the last business day")
    page.get_by_label("At", exact=True).fill("08:30")
    page.get_by_role("link", name="Cancel").click()
    expect(page).not_to_have_url(re.compile("/add/"))

    page.go_back()
    expect(page.get_by_label("At", exact=True)).to_have_value("08:30")
    expect(page.locator("#preset option:checked")).to_have_text("Every month, on the last business day")
    expect(page.locator("#preview")).to_contain_text("Fri 29 Jan 2027 08:30")
    submit(page)

    saved = Schedule.objects.values_list("cron", "on_day_off", "calendar__weekend", "inputs").get()
    assert saved == ("30 8 L * *", "previous", [5, 6], {"region": "west"})
