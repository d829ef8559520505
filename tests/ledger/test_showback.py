from decimal import Decimal

import pytest

from ledger import entries
from schedules.models import Schedule
from synapse.accounts.models import Tenant
from tests.support.ledger import reserve, spend, worth
from tests.support.ticking import finish, turn_off, turn_on

URL = "/api/v1/spend/"


def lines(api, query, *columns):
    return [tuple(line[name] for name in ("key", *columns)) for line in api.get(f"{URL}?{query}").json()["results"]]


@pytest.fixture
def january(organization, clock):
    north, south = (Tenant.objects.create(organization=organization, key=key) for key in ("north", "south"))
    clock.set("2026-12-31 12:00")
    spend(organization, 50, tenant=north.pk)
    clock.set("2027-01-02 12:00")
    spend(organization, 1, tenant=north.pk, model="small")
    clock.set("2027-01-04 12:00")
    spend(organization, 0.5)
    spend(organization, 2, tenant=south.pk)
    entries.estimate(reserve(organization, 3, tenant=south.pk))
    entries.release(reserve(organization, 9, tenant=south.pk))
    late = reserve(organization, 7, tenant=north.pk)
    entries.estimate(late)
    entries.settle(late, worth(1))


def test_this_months_spend_is_shown_by_any_group(api, january):
    assert lines(api, "group_by=tenant", "requests", "spent_usd", "estimated_usd") == [
        ("south", 2, "5.00", "3.00"),
        ("north", 2, "2.00", "0.00"),
        (None, 1, "0.50", "0.00"),
    ]
    assert lines(api, "", "spent_usd") == [("acme", "7.50")]
    assert lines(api, "group_by=model", "spent_usd") == [("default", "6.50"), ("small", "1.00")]


def test_it_narrows_by_days_and_subjects(api, january):
    found = lines(api, "group_by=day&tenant=north&start=2026-12-31&end=2027-01-02", "spent_usd")

    assert found == [("2026-12-31", "50.00"), ("2027-01-02", "1.00")]


def test_long_statements_come_in_pages(api, january):
    first = api.get(f"{URL}?group_by=tenant&page_size=2").json()
    second = api.get(first["next"]).json()

    assert ([line["key"] for line in second["results"]], second["next"]) == ([None], None)
    assert api.get(second["previous"]).json() == first
    assert set(first) == set(api.get("/api/v1/budgets/").json())


@pytest.mark.parametrize(
    "query", ["group_by=colour", "start=2027-02-01&end=2027-01-01", "tenant=nobody", "tenant=*", "tennant=north"]
)
def test_a_bad_question_is_refused(api, query):
    assert api.get(f"{URL}?{query}").status_code == 400
    assert api.get(f"{URL}?{query}&format=csv")["Content-Type"].startswith("application/problem+json")


@pytest.mark.parametrize("query", ["page_size=none", "cursor=bz0tMQ=="])
def test_a_bad_page_is_refused(api, query):
    assert api.get(f"{URL}?{query}").status_code == 400


def test_a_file_has_every_line_whatever_page_is_asked_for(api, january):
    whole = api.get(f"{URL}?group_by=tenant&format=csv").content

    assert len(whole.splitlines()) == 1 + 3
    assert api.get(f"{URL}?group_by=tenant&format=csv&page_size=1").content == whole


def test_a_viewer_cannot_list_end_users(api_as):
    assert api_as("viewer").get(f"{URL}?group_by=end_user").status_code == 403


def test_spend_outlives_its_subject(api, organization):
    spend(organization, 1, tenant=987654)

    assert lines(api, "group_by=tenant") == [("deleted:987654",)]


def test_the_csv_keeps_text_as_text_and_is_the_same_in_the_admin(api, admin_as, organization):
    spend(organization, 0.001, model="=cmd(), too")

    file = api.get(f"{URL}?group_by=model&format=csv")

    assert file.text.splitlines() == [
        "model,requests,input_tokens,output_tokens,spent_usd,estimated_usd",
        '"\'=cmd(), too",1,1,0,0.001,0',
    ]
    assert admin_as("viewer").get("/admin/ledger/entry/?group_by=model&csv=1").text == file.text


def test_a_schedules_spend_stands_beside_what_it_reserved_at_the_time(api, admin_as, enabled, tick_at, clock):
    hourly = enabled(key="hourly", reserve_usd="0.25", daily_usd="9", reserve_tokens=100, daily_tokens=9000)
    tick_at("09:00")
    finish(hourly)
    clock.set("09:30")
    turn_off(hourly)
    Schedule.objects.update(reserve_usd=Decimal(1))
    turn_on(hourly)
    tick_at("10:00")
    columns = ("spent_usd", "admitted_runs", "admission_usd", "admission_tokens")
    assert lines(api, "group_by=schedule", *columns) == [("hourly", "0.00", 2, "1.25", 200)]

    spend(hourly.organization, 0.04, schedule=hourly.pk)

    assert lines(api, "group_by=schedule&schedule=hourly", *columns) == [("hourly", "0.04", 2, "1.25", 200)]
    assert "$1.25, 200 tokens" in admin_as("viewer").get("/admin/ledger/entry/?group_by=schedule").text
