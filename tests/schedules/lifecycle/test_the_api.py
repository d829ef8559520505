from datetime import UTC, datetime

import pytest

from schedules.models import Schedule
from synapse.accounts.models import EndUser
from tests.support.scheduling import BRIEF
from tests.support.ticking import finish

URL = "/api/v1/schedules/"
LEAST = {"name": "Brief", "workflow": "brief", "cron": "0 9 * * *"}
WHOLE = {
    "key": "morning-brief",
    "name": "Morning brief",
    "workflow": "brief",
    "version": 1,
    "cron": "0 9 * * MON-FRI",
    "timezone": "America/Toronto",
    "inputs": {"region": "east"},
    "task": "Run the morning brief.",
    "acts_as": "user-17",
    "tenant": None,
    "catch_up": "coalesce",
    "max_window": "7d",
    "max_backfill": 10,
    "grace": "5m",
    "stale_after": None,
    "overlap": "forbid",
    "max_concurrent_runs": 1,
    "max_daily_runs": 2,
    "max_failures": 5,
    "reserve_tokens": 20000,
    "daily_tokens": 40000,
    "reserve_usd": "0.25",
    "daily_usd": "0.50",
    "starts_at": None,
    "ends_at": None,
    "calendar": None,
    "on_day_off": "skip",
    "jitter": "0s",
    "description": "",
    "alerts": {},
    "enabled": False,
}


@pytest.fixture(autouse=True)
def end_user(brief, organization):
    return EndUser.objects.create(organization=organization, key="user-17")


def made(api, **values):
    response = api.post(URL, LEAST | values)
    assert response.status_code == 201, response.json()["detail"]
    return f"{URL}{response.json()['id']}/"


def test_a_schedule_comes_back_as_it_was_sent(api):
    shown = api.post(URL, WHOLE).json()

    assert {name: shown[name] for name in WHOLE} == WHOLE
    assert (shown["revision"], shown["next_run_at"]) == (1, "2027-01-04T14:00:00Z")


def test_what_was_read_can_be_sent_back_and_changes_nothing(api):
    url = made(api, enabled=True)
    shown = api.get(url).json()

    assert api.put(url, shown).json() == api.patch(url, shown).json() == shown
    assert (shown["max_daily_runs"], shown["daily_usd"], shown["key"]) == (2, "0.50", None)


def test_the_pin_has_three_states(api, publish):
    url = made(api)
    publish(BRIEF.replace("day's", "week's"), "brief")

    assert {"change": "added", "text": BRIEF.splitlines()[0].replace("day's", "week's")}.items() <= (
        api.get(f"{url}diff/").json()["diff"][1].items()
    )
    pins = [api.patch(url, body).json()["version"] for body in ({"task": "x"}, {"version": 2}, {"version": None}, {})]
    assert pins == [1, 2, None, None]


@pytest.mark.parametrize(
    "bad",
    [
        *({"cron": "0 0 31 2 *"}, {"timezone": "PDT"}, {"version": 9}, {"workflow": "nothing"}, {"crno": ""}),
        *({"inputs": [1]}, {"inputs": {"region": 1}}, {"grace": "soon"}, {"overlap": "never"}, {"key": "a b"}),
        *({"max_backfill": -1}, {"daily_tokens": 10**30}, {"reserve_usd": "-1"}, {"starts_at": "2027-01-01T09:00"}),
    ],
    ids=str,
)
def test_bad_input_is_a_400_at_its_field(api, bad):
    response = api.post(URL, LEAST | bad)

    assert (response.status_code, list(response.json()["errors"])) == (400, list(bad))
    assert not Schedule.objects.exists()


def test_enable_names_a_revision_and_an_edit_disables(api):
    url = made(api)
    assert api.post(f"{url}enable/", {}).status_code == 400
    assert api.post(f"{url}enable/", {"revision": 1}).json()["enabled"]

    edited = api.patch(url, {"cron": "@hourly"}).json()
    assert (edited["enabled"], edited["revision"], len(edited["warnings"])) == (False, 2, 3)
    assert api.post(f"{url}enable/", {"revision": 1}).json()["code"] == "stale_revision"
    assert api.patch(url, {"task": "Mine", "revision": 1}).status_code == 409
    assert api.patch(url, {"enabled": True}).json()["enabled"]
    assert api.post(f"{url}disable/", {"reason": "Holiday"}).json()["disabled_reason"] == "Holiday"


def test_run_now_answers_with_the_run_or_the_reason(api):
    url = made(api, enabled=True)

    assert api.post(f"{url}run/").json()["status"] == "queued"
    assert api.post(f"{url}run/").json()["code"] == "overlap"


def test_a_backfill_has_a_dry_run(api):
    url = made(api, enabled=True)
    span = {"start": "2027-01-01T00:00:00Z", "end": "2027-01-04T00:00:00Z"}

    assert api.post(f"{url}backfill/", span | {"dry_run": True}).json()["reserved_usd"] == "0.75"
    assert [api.post(f"{url}backfill/", span).json()["count"] for _ in range(2)] == [3, 0]


def test_history_is_paged_filtered_and_outlives_the_schedule(api, tick_at):
    url = made(api, cron="0 * * * *", timezone="Asia/Kolkata", enabled=True)
    tick_at("08:30")
    tick_at("09:30")
    finish(Schedule.objects.get())
    tick_at("09:31")
    assert api.delete(url).status_code == 204

    first = api.get(f"{url}history/", {"page_size": 2}).json()
    rows = first["results"] + api.get(first["next"]).json()["results"]
    assert [row["outcome"] for row in rows] == ["enqueued", "deferred", "enqueued"]
    assert (rows[2]["local_time"], rows[2]["utc_offset"]) == ("2027-01-04T14:00:00+05:30", "+05:30")
    later = api.get(f"{url}history/?outcome=enqueued&since=2027-01-04T14:30:00+05:30").json()
    assert later["results"] == rows[:1]
    assert api.get(f"{url}explain/?at=2027-01-04T14:00:00+05:30").json()["run"] == rows[2]["run"]
    assert (api.get(url).status_code, api.get(URL).json()["results"]) == (404, [])


def test_bulk_changes(api, publish):
    ids = [api.post(URL, LEAST).json()["id"] for _ in range(2)]
    publish(BRIEF.replace("day's", "week's"), "brief")

    def after(action, **body):
        return {(each["version"], each["enabled"]) for each in api.post(f"{URL}{action}/", body).json()["results"]}

    assert after("bulk-enable", schedules=[{"id": each, "revision": 1} for each in ids]) == {(1, True)}
    assert after("bulk-repin", schedules=ids) == {(2, False)}
    assert after("bulk-repin", schedules=ids, version=1, enabled=True) == {(1, True)}
    assert after("bulk-disable", schedules=ids) == {(1, False)}


def test_a_viewer_sees_no_content_and_changes_nothing(api, api_as):
    url, viewer = made(api, **WHOLE), api_as("viewer")

    for shown in (viewer.get(url).json(), viewer.get(URL).json()["results"][0]):
        assert {"task", "inputs", "acts_as"} & set(shown) == set()
    refused = [viewer.get(URL, {"acts_as": "user-17"}), viewer.get(f"{url}diff/"), viewer.delete(url)]
    refused += [viewer.post(f"{url}{action}/") for action in ("enable", "disable", "run", "backfill")]
    assert {response.status_code for response in refused} == {403}


def test_another_organization_finds_nothing(api, api_as, other_organization):
    url, outsider = made(api), api_as("admin", organization=other_organization)

    tries = [outsider.get(url), outsider.get(f"{url}history/"), outsider.post(f"{url}enable/", {"revision": 1})]
    assert {response.status_code for response in [*tries, api.get(f"{URL}not-an-id/")]} == {404}
    assert outsider.post(URL, LEAST).status_code == 400


def test_a_damaged_schedule_does_not_break_the_list(api, django_assert_max_num_queries):
    for _ in range(5):
        made(api)
    Schedule.objects.filter(pk=Schedule.objects.first().pk).update(timezone="Mars/Olympus")

    with django_assert_max_num_queries(4):
        assert [bool(each["next_run_at"]) for each in api.get(URL).json()["results"]].count(False) == 1


def preview(api, **asked):
    return api.post(f"{URL}preview/", asked).json()


def test_the_preview_gives_words_and_times_and_explains_clock_changes(api_as):
    shown = preview(
        api_as("viewer"), cron="30 2 * * *", timezone="america/new_york", after="2026-03-07T17:00Z", count=1
    )

    assert shown == {
        "description": "At 02:30, every day",
        "warnings": ["On 8 March 2026 the clocks go forward past 02:30, so that run starts at 03:00."],
        "times": [{"utc": "2026-03-08T07:00:00Z", "local": "2026-03-08T03:00:00-04:00"}],
    }


def test_the_preview_suggests_fixes(api, publish):
    publish(f"fan_out: {{local_hour: 8}}\n{BRIEF}", "digest")

    assert "MON#1" in preview(api, cron="0 10 1-7 * 1")["warnings"][0]
    assert "*/15" in preview(api, cron="@hourly", workflow="digest")["warnings"][0]
    assert preview(api, cron="*/15 * * * *", workflow="digest")["warnings"] == []
    assert set(preview(api, cron="0 0 12 * * ?", timezone="EST", count=0)["errors"]) == {"cron", "timezone", "count"}


def test_a_calendar_is_tidied_used_and_protected(api):
    typed = {"key": "us", "weekend": ["Sun", "saturday"], "country": "united states", "dates": ["29 Jan 2027"]}
    shown = api.post("/api/v1/calendars/", typed).json()
    month_end = {"cron": "0 17 L * *", "calendar": "us", "on_day_off": "previous"}
    url = made(api, **month_end, enabled=True)

    assert (shown["weekend"], shown["country"], shown["dates"]) == (["saturday", "sunday"], "US", ["2027-01-29"])
    assert preview(api, **month_end)["times"][0]["utc"] == api.get(url).json()["next_run_at"] == "2027-01-28T17:00:00Z"
    api.patch("/api/v1/calendars/us/", {"dates": []})
    assert Schedule.objects.get().next_run_at == datetime(2027, 1, 29, 17, tzinfo=UTC)
    assert api.delete("/api/v1/calendars/us/").status_code == 409
    assert api.patch("/api/v1/calendars/us/", {"weekend": [6]}).status_code == 400


@pytest.mark.parametrize("damage", [{"timezone": "Mars/Olympus"}, {"cron": "nonsense"}])
def test_a_schedule_that_cannot_be_read_asks_to_be_edited(api, create, damage):
    url = f"/api/v1/schedules/{create(enabled=True).pk}"
    Schedule.objects.update(**damage)

    answers = [
        api.post(f"{url}/run/"),
        api.post(f"{url}/backfill/", {"start": "2027-01-01T00:00Z", "end": "2027-01-03T00:00Z"}),
        api.get(f"{url}/explain/?at=2027-01-02T09:00Z"),
        api.get(f"{url}/forecast/"),
    ]
    assert [(answer.status_code, answer.json()["code"]) for answer in answers] == [(409, "needs_editing")] * 4
