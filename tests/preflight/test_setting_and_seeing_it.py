import pytest

from schedules import lifecycle
from synapse.accounts import dependents
from tests.support.preflight import READS, faults_at, submit_the_form

pytestmark = pytest.mark.usefixtures("crm")


@pytest.mark.parametrize(
    ("cron", "typed", "stored"),
    [
        ("0 3 * * *", "", "12h"),
        ("0 9 1 * *", "", "12h"),
        ("@weekly", "", "12h"),
        ("0 3,15 * * *", "", None),
        ("0 * * * *", "30m", "30m"),
        ("0 3 * * *", " Off ", None),
        ("0 3 * * *", "2 hours", "2h"),
    ],
)
def test_the_form_turns_it_on_for_a_new_schedule_that_runs_daily_or_less(publish, admin_as, cron, typed, stored):
    publish(READS)
    assert submit_the_form(admin_as("operator"), cron=cron, preflight=typed).alerts.get("preflight") == stored


@pytest.mark.parametrize("alerts", [{}, {"preflight": "6h"}])
def test_an_edit_in_the_form_leaves_it_as_it_was(nightly, admin_as, alerts):
    schedule, client = nightly(alerts=alerts), admin_as("operator")
    page = f"/admin/schedules/schedule/{schedule.pk}/edit/"
    shown = {field.html_name: field.value() for field in client.get(page).context["form"] if field.value() is not None}
    assert client.post(page, shown | {"name": "Renamed"}).status_code == 302
    schedule.refresh_from_db()
    assert (schedule.name, schedule.alerts) == ("Renamed", alerts)


def test_in_the_api_it_is_off_unless_asked_for(publish, api):
    publish(READS)

    def post(**more):
        values = {"name": "Nightly", "workflow": "report", "cron": "0 3 * * *", **more}
        return api.post("/api/v1/schedules/", values, format="json")

    plain = post().json()
    assert plain["alerts"] == post(alerts={"preflight": False}).json()["alerts"] == {}
    assert api.get(f"/api/v1/schedules/{plain['id']}/preflight/").json()["state"] == "off"
    assert post(alerts={"preflight": "720m"}).json()["alerts"] == {"preflight": "12h"}
    assert "from 15m to 35d" in post(alerts={"preflight": "1m"}).text
    assert post(alerts={"preflight": True}).status_code == 400


def test_the_page_and_the_api_say_what_was_found_and_hide_the_servers_words_from_viewers(
    nightly, service, clock, api_as, admin_as
):
    schedule = nightly()
    route, page = f"/api/v1/schedules/{schedule.pk}/preflight/", f"/admin/schedules/schedule/{schedule.pk}/change/"
    before = api_as("viewer").get(route).json()
    assert (before["state"], before["next_at"], before["results"]) == ("not_tried", "2027-01-04T15:00:00Z", [])
    service.valid.clear()
    faults_at(clock, "15:00")

    report = api_as("admin").get(route).json()

    assert (report["state"], report["planned_at"]) == ("failed", "2027-01-05T03:00:00Z")
    assert report["checked_at"] == report["results"][0]["tried_at"] == "2027-01-04T15:00:00Z"
    for role, sees in (("admin", True), ("viewer", False)):
        for text in (api_as(role).get(route).text, admin_as(role).get(page).text):
            assert "is refused at sign-in" in text and ("Revoked by Ada" in text) == sees


def test_findings_are_not_shown_for_settings_that_have_since_changed(nightly, clock, actor, api):
    schedule = nightly()
    faults_at(clock, "15:00")
    route = f"/api/v1/schedules/{schedule.pk}/preflight/"
    assert api.get(route).json()["state"] == "no_fault"
    lifecycle.edit(actor, schedule, {"cron": "0 9 * * *", "enabled": True})
    assert api.get(route).json()["state"] == "not_tried"


def test_a_watchdog_that_has_stopped_is_not_promised_to_check(nightly, clock, api):
    schedule = nightly()
    faults_at(clock, "12:00")
    clock.set("16:00")
    report = api.get(f"/api/v1/schedules/{schedule.pk}/preflight/").json()
    assert "overdue" in report["sentence"] and report["next_at"] is None


def test_deleting_a_connection_does_not_speak_of_its_tries(nightly, crm, clock, actor):
    schedule = nightly()
    faults_at(clock, "15:00")
    lifecycle.delete(actor, schedule)
    assert dependents.changed_by_deleting(crm) == []
