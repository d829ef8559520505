"""What people see of an outage that a run really meets, and what “Try again now” does to it."""

import pytest

from audit.models import Event
from tests.support.alerts import states, watch
from tests.support.http import Reply
from tests.support.workflows import state, work

API = "/api/v1/connections/helpdesk/"
READ = "limits: {retry_for: 1h}\nsteps: [{id: read, http: {connection: helpdesk, path: /tickets}}]"


@pytest.fixture
def begin(clock, helpdesk, http_server, publish, start):
    def meet(refusal):
        http_server.on("/tickets", refusal)
        version = publish(READ)
        runs = [start(version) for _ in range(3)]
        work()
        return runs

    return meet


def pass_time(clock, seconds):
    for _ in range(seconds // 5):
        clock.advance("5s")
        work()


@pytest.mark.parametrize(("seconds", "alerts"), [(20, []), (120, ["fixed"])])
def test_an_outage_of_two_minutes_raises_an_alert_and_a_blip_none(begin, clock, http_server, seconds, alerts):
    runs = begin(Reply(503))
    for elapsed in range(0, 360, 20):
        if elapsed == seconds:
            http_server.on("/tickets", Reply(json={}))
        pass_time(clock, 20)
        if elapsed % 60 == 0:
            watch()

    assert {state(run) for run in runs} == {("completed", "ok")}
    assert states("connection_paused") == alerts


@pytest.mark.parametrize("where", ["api", "admin"])
def test_an_operator_can_have_it_tried_before_the_service_said(
    begin, clock, helpdesk, http_server, api_as, admin_as, where
):
    runs = begin(Reply(503, json={"error": "Kim's shard is gone"}, headers={"Retry-After": "1800"}))
    api, browser, page = api_as("operator"), admin_as("operator"), f"/admin/workflows/connection/{helpdesk.pk}/"
    assert api.get(API).json()["pause"]["next_try_at"] == "2027-01-04T08:30:00Z"
    assert "Try again now" in browser.get(f"{page}change/").text
    http_server.on("/tickets", Reply(json={}))

    answer = api.post(f"{API}try-again/") if where == "api" else browser.post(f"{page}try-again/")
    pass_time(clock, 10)

    assert answer.status_code == {"api": 200, "admin": 302}[where]
    assert {state(run) for run in runs} == {("completed", "ok")}
    assert Event.objects.get(action="connection.tried_again").data == {}
    assert "Try again now" not in browser.get(f"{page}change/").text
    assert api.post(f"{API}try-again/").json()["code"] == "not_paused"
