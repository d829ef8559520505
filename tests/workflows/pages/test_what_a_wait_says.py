from datetime import timedelta

import pytest

from tests.support.gates import line_up, pause
from tests.support.provider import make_model
from tests.support.workflows import work
from workflows.models import Checkpoint, Delivery, Run

DETAIL = "It waits for the connection “helpdesk”, whose service is down."


@pytest.fixture
def waiting(clock, helpdesk, publish):
    return line_up(pause(helpdesk), publish("steps: [{id: one, set: {ok: true}}]"), 1, DETAIL)[0]


def pages(client, run):
    return [client.get(f"/admin/workflows/run/{end}").text for end in ("", f"{run.pk}/change/")]


def test_a_waiting_run_says_why_to_every_role(waiting, api_as, admin_as):
    shown = api_as("viewer").get(f"/api/v1/runs/{waiting.pk}/").json()

    assert (shown["waiting_detail"], shown["standing"]["sentence"]) == (DETAIL, DETAIL)
    assert [DETAIL in text for text in pages(admin_as("viewer"), waiting)] == [True, True]


def test_a_run_that_has_stopped_waiting_does_not(waiting, api, admin_as):
    assert api.post(f"/api/v1/runs/{waiting.pk}/cancel/").status_code < 300

    assert api.get(f"/api/v1/runs/{waiting.pk}/").json()["waiting_detail"] is None
    assert [DETAIL in text for text in pages(admin_as("admin"), waiting)] == [False, False]


def test_a_run_in_a_line_is_not_said_to_wait_for_its_own_timer(waiting, admin_as):
    client = admin_as("admin")
    assert "Not before" not in pages(client, waiting)[1]

    Run.objects.update(gate_id=None)
    assert "Not before 09:00:00" in pages(client, waiting)[1]


def test_a_delivery_says_when_it_can_next_be_tried_only_while_it_is_pending(waiting, helpdesk, clock, api, admin_as):
    fields = {"run": waiting, "connection": helpdesk, "created_at": clock.now(), "key": "k"}
    later = clock.now() + timedelta(minutes=5)
    delivery = Delivery.objects.create(organization=helpdesk.organization, not_before=later, **fields)
    client = admin_as("viewer")

    def shown():
        page = client.get(f"/admin/workflows/delivery/{delivery.pk}/change/").text
        return api.get(f"/api/v1/deliveries/{delivery.pk}/").json()["not_before"], "tried at 08:05:00" in page

    assert shown() == ("2027-01-04T08:05:00Z", True)
    Delivery.objects.update(status="failed")
    assert shown() == (None, False)


def test_a_turn_shows_who_answered_and_why_others_were_passed_over(organization, provider, publish, start, admin_as):
    make_model(organization, provider, "backup")
    run = start(publish("steps: [{id: ask, model: {model: backup, prompt: Hi}}]"))
    work()
    turn = Checkpoint.objects.get()
    turn.details["passed_over"] = [{"model": "main", "why": "It answered <b>503</b>."}]
    turn.save()
    client = admin_as("admin")

    page, opened = pages(client, run)[1], client.get(f"/admin/workflows/run/{run.pk}/step/?step=ask").text

    assert "backup, 10 tokens in" in page and "Passed over main: It answered &lt;b&gt;503" in page
    assert "“main” was passed over: It answered &lt;b&gt;503" in opened and "“backup” answered" in opened
