import html
import re

import pytest
from django.db import connection as database
from django.test.utils import CaptureQueriesContext

from synapse.accounts.models import Tenant
from tests.support.gates import line_up, pause
from workflows import metrics
from workflows.models import Connection, Gate, Run
from workflows.standing import connections

LIST, API = "/admin/workflows/connection/", "/api/v1/connections/helpdesk/"
SENTENCE = (
    "Synapse paused all calls on Mon 4 Jan 2027, 08:00 UTC, because its service is down. "
    "At least 3 runs are waiting. It can next be tried at 08:00:30 UTC."
)


@pytest.fixture
def paused(clock, helpdesk, plain_version):
    gate = pause(helpdesk)
    Run.objects.filter(pk=line_up(gate, plain_version, 4)[0].pk).update(status="cancelled", outcome="cancelled")
    return gate


def page_of(connection):
    return f"{LIST}{connection.pk}/change/"


def test_every_role_is_told_of_a_pause_and_a_viewer_not_what_the_service_said(paused, helpdesk, admin_as):
    viewer = admin_as("viewer")
    for url in ("/admin/", LIST, page_of(helpdesk)):
        text = viewer.get(url).text
        assert SENTENCE in text and "shard" not in text, url

    assert "shard is gone" in admin_as("auditor").get(page_of(helpdesk)).text


def test_the_api_gives_the_pause_which_is_no_change_to_the_connection(paused, api, api_as):
    before = api.get(API)
    assert before.json()["pause"] == {
        "since": "2027-01-04T08:00:00Z",
        "cause": "down",
        "what": "all calls",
        "runs_waiting": 3,
        "next_try_at": "2027-01-04T08:00:30Z",
        "error": paused.error,
        "error_code": "server_error",
        "sentence": SENTENCE,
    }
    assert "shard" not in api_as("viewer").get(API).text

    Gate.objects.update(paused_since=None)
    after = api.get(API)
    assert (after.json()["pause"], after["ETag"]) == (None, before["ETag"])
    assert api.put(API, before.json()).status_code == 200


def test_another_organization_sees_nothing_of_it(paused, admin_as, other_organization):
    assert "Paused" not in admin_as("admin", organization=other_organization).get("/admin/").text


@pytest.mark.parametrize(
    ("gates", "what"),
    [
        ([("", ""), ("ash", "")], "all calls"),
        ([("", "model main")], "calls to model main"),
        ([("", "model main"), ("", "model mini")], "calls to model main and model mini"),
        ([("ash", "")], "calls for the tenant “ash”"),
        ([("ash", "model main"), ("elm", "model main")], "calls to model main for the tenants “ash” and “elm”"),
        ([("ash", "model main"), ("ash", "model mini")], "some calls for the tenant “ash”"),
        ([("", "model main"), ("ash", "")], "calls to model main, and calls for the tenant “ash”"),
    ],
)
def test_a_pause_is_said_to_be_as_narrow_as_it_is(clock, helpdesk, gates, what):
    for key, part in gates:
        tenant = key and Tenant.objects.get_or_create(organization=helpdesk.organization, key=key)[0]
        pause(helpdesk, owner={"tenant": tenant} if tenant else None, part=part)

    assert connections.pause_of(helpdesk).what == what


def test_a_time_that_has_passed_is_not_given_as_the_next_try(paused, helpdesk, clock):
    clock.advance("31s")

    assert connections.pause_of(helpdesk).sentence.endswith("The next call tries it again.")


def test_nor_is_the_time_that_a_probe_is_given(paused, helpdesk):
    Gate.objects.update(resumed_at=paused.refused_at)

    shown = connections.pause_of(helpdesk)
    assert shown.next_try_at is None and shown.sentence.endswith("A call is trying it now.")


@pytest.mark.parametrize(("cause", "resumed"), [("throttled", True), ("own_limit", False)])
def test_a_reduced_pace_is_no_pause(clock, helpdesk, admin_as, cause, resumed):
    pause(helpdesk, cause, paused_since=None)
    client = admin_as("admin")

    assert ["Resumed" in client.get(url).text for url in (LIST, page_of(helpdesk))] == [resumed] * 2
    assert "Paused connections" not in client.get("/admin/").text


def test_more_pauses_take_no_more_queries_and_see_all_lists_only_them(paused, connect, mail, admin_as, api):
    client, counts = admin_as("admin"), []
    for keys in ("a", "bcd"):
        for key in keys:
            pause(connect(key, "http", {"url": "http://127.0.0.1:9"}))
        api.get(API)  # A key's first use is recorded.
        with CaptureQueriesContext(database) as queries:
            [concern] = client.get("/admin/").context["concerns"]
            client.get(LIST), api.get("/api/v1/connections/")
        counts.append(len(queries))

    assert counts[1] <= counts[0]
    assert (concern.how_many, len(concern.items)) == ("5", 3)
    assert [each.key for each in client.get(concern.all_url).context["cl"].result_list] == [*"abcd", "helpdesk"]


def test_the_metrics_count_connections_and_not_gates(paused, helpdesk, clock):
    pause(helpdesk, "throttled", part="model main")
    clock.advance("2m")

    seen = {(each.name, *each.labels.values()): each.value for metric in metrics.collect() for each in metric.samples}

    assert [seen["synapse_connections_paused", cause] for cause in ("down", "failing", "throttled")] == [1, 0, 0]
    assert (seen["synapse_oldest_pause_seconds",], seen["synapse_runs_waiting_on_pauses",]) == (120, 3)


def test_a_limit_of_calls_a_minute_is_set_in_the_api_and_shown_on_the_form(helpdesk, api, admin_as):
    refusals = [api.patch(API, {"max_calls_per_minute": wrong}) for wrong in (0, -1, 1.5, "fast", 10**12)]
    assert [(each.status_code, "max_calls_per_minute" in each.text) for each in refusals] == [(400, True)] * 5

    assert api.patch(API, {"max_calls_per_minute": 60}).json()["max_calls_per_minute"] == 60
    client = admin_as("admin")
    assert client.get(page_of(helpdesk)).context["adminform"].form["max_calls_per_minute"].value() == 60
    assert "Up to 60 a minute" in client.get(LIST).text

    api.patch(API, {"max_calls_per_minute": None}, format="json")
    assert Connection.objects.get().max_calls_per_minute is None


def test_the_page_links_to_the_runs_that_wait(paused, helpdesk, admin_as):
    client = admin_as("viewer")
    link = re.search(r'href="([^"]+)">See all runs that wait', client.get(page_of(helpdesk)).text)[1]

    assert len(client.get(html.unescape(link)).context["cl"].result_list) == 3


def test_a_paused_credential_can_be_removed(clock, helpdesk, api):
    pause(helpdesk, owner={"tenant": Tenant.objects.create(organization=helpdesk.organization, key="elm")})

    assert api.delete(f"{API}credentials/tenant/elm/").status_code == 204
    assert api.get(API).json()["pause"] is None
