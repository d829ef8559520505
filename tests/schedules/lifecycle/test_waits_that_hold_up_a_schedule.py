from html import unescape

import pytest

from schedules.lifecycle import holdups
from schedules.models import Schedule
from workflows.models import Version

HOURLY, DAILY = "0 * * * *", "0 9 * * *"
WAIT = {"id": "pause", "wait": {"for": "40m"}}
ASK = {"id": "ask", "approval": True, "set": {}}


def warnings(cron, steps, **settings):
    version = Version(pk=1, definition={"steps": steps})
    return holdups.warnings(Schedule(cron=cron, timezone="Europe/Paris", version=version, **settings))


@pytest.mark.parametrize(
    ("cron", "steps", "settings", "said"),
    [
        (HOURLY, [WAIT], {}, None),
        (HOURLY, [WAIT, {"id": "g", "steps": [WAIT | {"id": "more"}]}], {}, "step “more” waits 40m. Later times wait"),
        (HOURLY, [{"id": "each", "for_each": "inputs.a", "steps": [WAIT]}], {}, "40m for each item of “each”"),
        (HOURLY, [{"id": "each", "for_each": "inputs.a", "max_concurrent": 2, "steps": [WAIT]}], {}, None),
        (HOURLY, [{"id": "a", "poll": {"until": True}, "set": {}}], {"overlap": "skip"}, "3h. Later times are skipped"),
        (DAILY, [{"id": "a", "wait": {"for": "{{ inputs.a }}"}}], {}, "a time that the run works out"),
        (DAILY, [{"id": "a", "wait": {"until": "{{ inputs.a }}"}}], {}, "until a given time"),
        (DAILY, [ASK | {"for_each": "inputs.a"}], {}, None),
        (HOURLY, [ASK], {"overlap": "allow", "max_concurrent_runs": 23}, "With 23 active"),
        (HOURLY, [ASK], {"overlap": "allow", "max_concurrent_runs": 24}, None),
    ],
)
def test_a_run_that_can_outlast_the_next_time_is_warned_of(clock, cron, steps, settings, said):
    assert [said in each for each in warnings(cron, steps, **settings)] == ([True] if said else [])


def test_a_clock_change_does_not_make_a_day_too_short(monkeypatch):
    monkeypatch.setattr(holdups, "TIMES_COMPARED", 400)

    assert warnings(DAILY, [ASK]) == []


def test_the_review_shows_a_write_in_a_loop_and_that_its_approvals_hold_up_the_schedule(admin_as, publish, create):
    send = {"id": "send", "deliver": {"connection": "mail", "to": "ann@example.com", "body": "B"}}
    publish({"steps": [{"id": "each", "for_each": [1, 2], "steps": [send]}]}, "brief")
    schedule = create()

    page = unescape(admin_as("operator").get(f"/admin/schedules/schedule/{schedule.pk}/review/").text)

    assert "Step “send” sends a message to ann@example.com, for each item of “each”" in page
    assert "step “send” waits for approval for up to 1d for each item of “each”" in page
    assert "cannot run" not in page
