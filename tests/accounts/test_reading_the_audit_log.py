import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from audit.models import Event

PAGES = "/admin/audit/event/"


@pytest.fixture
def events(actor, clock):
    for hour in ("09:00", "10:00", "11:00"):
        clock.set(hour)
        actor.record("thing.done", hour)


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("action=thing.done", ["11:00", "10:00", "09:00"]),
        ("subject_kind=thing&subject_id=09:00", ["09:00"]),
        ("action=thing.done&since=2027-01-04T10:00:00Z&until=2027-01-04T11:00:00Z", ["10:00"]),
        ("action=thing.done&since=2027-01-04T12:00:00+01:00", ["11:00"]),
    ],
)
def test_events_are_filtered_also_by_time(api, events, query, found):
    assert [event["subject_id"] for event in api.get(f"/api/v1/audit-events/?{query}").json()["results"]] == found


def test_only_the_organizations_auditors_and_admins_read_it(api_as, admin_as, events, other_organization):
    assert api_as("operator").get("/api/v1/audit-events/").status_code == 403
    assert admin_as("operator").get(PAGES).status_code == 403
    assert "thing" not in api_as("auditor", organization=other_organization).get("/api/v1/audit-events/").text


def test_the_pages_name_who_acted_and_allow_no_change(admin_as, events):
    admin, page = admin_as("admin"), f"{PAGES}{Event.objects.first().pk}/"

    assert "admin@example.com" in admin.get(f"{PAGES}?q=thing&when=24&who=user").text
    assert "admin@example.com" in admin.get(f"{page}change/").text
    assert {admin.post(page + verb).status_code for verb in ("change/", "delete/")} == {403}


def test_the_list_pages_without_counting(admin_as, actor):
    for number in range(101):
        actor.record("thing.done", number)
    auditor = admin_as("auditor")

    with CaptureQueriesContext(connection) as queries:
        first, second = auditor.get(PAGES), auditor.get(f"{PAGES}?p=2")

    assert 'href="?p=2">Next' in first.text
    assert ">Next<" not in second.text
    assert [event.subject_id for event in second.context["cl"].result_list] == ["0"]
    assert not any("COUNT(" in query["sql"] for query in queries)


def test_a_subject_is_named_while_it_exists(admin_as, api):
    api.post("/api/v1/end-users/", {"key": "kim-17"})
    assert "kim-17" in admin_as("auditor").get(PAGES).text

    api.delete("/api/v1/end-users/kim-17/")

    assert "kim-17" not in admin_as("auditor").get(PAGES).text
