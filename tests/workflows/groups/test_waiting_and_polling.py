import pytest
from django.core.exceptions import ValidationError

from tests.support.http import Reply
from tests.support.workflows import output, state, work, work_through_retries
from workflows.workers import retries

POLL = """
    steps:
      - id: data
        poll: {until: result.json.ready, every: 10m, timeout: 25m}
        http: {connection: helpdesk, path: /export}
    output: "{{ steps.data.json }}"
"""


@pytest.mark.parametrize(
    ("wait", "until"),
    [
        ("for: 2d", "2027-01-06T08:00:00Z"),
        ("for: '{{ 3 * 30 }} Minutes'", "2027-01-04T09:30:00Z"),
        ("until: '2027-01-05T09:00:00+02:00'", "2027-01-05T07:00:00Z"),
        ("until: 5 Jan 2027", "2027-01-04T23:00:00Z"),  # In the organization's zone.
    ],
)
def test_a_run_waits_without_using_its_wall_clock(wait, until, organization, publish, start, clock):
    organization.timezone = "Europe/Paris"
    organization.save()
    run = start(publish(f"steps: [{{id: pause, wait: {{{wait}}}}}]\noutput: '{{{{ steps.pause.until }}}}'"))
    work()
    assert (state(run), run.waiting_detail) == (("waiting", "retry"), 'It is waiting, as its step "pause" says.')
    work_through_retries(clock)
    assert (output(run), clock.now()) == (until, clock.set(until))


def test_a_time_that_has_passed_and_a_rehearsal_do_not_wait(publish, start, clock):
    past = start(publish("steps: [{id: pause, wait: {until: '2020-01-01T00:00:00Z'}}]"))
    rehearsal = start(publish("steps: [{id: pause, wait: {for: 2d}}]"), rehearsal=True)
    work()
    assert state(past) == state(rehearsal) == ("completed", "ok")


@pytest.mark.parametrize(
    ("wait", "message"),
    [("{}", "either “for”"), ("{for: 367d}", "366 days"), ("{for: soon}", "“soon”"), ("{until: 03/04/2027}", "03/04")],
)
def test_a_wait_that_cannot_be_read_is_not_published(wait, message, publish):
    with pytest.raises(ValidationError, match=message):
        publish(f"steps: [{{id: pause, wait: {wait}}}]")


def test_a_poll_reads_until_the_result_is_ready(helpdesk, http_server, publish, start, clock):
    http_server.on("/export", Reply(404), Reply(json={"ready": False}), Reply(json={"ready": True}))
    run = start(publish(POLL))
    work_through_retries(clock)
    assert (output(run), f"{clock.now():%H:%M}", len(http_server.requests)) == ({"ready": True}, "08:20", 3)
    assert state(run) == ("completed", "ok")


def test_a_poll_looks_once_more_at_its_end_and_a_retry_begins_anew(helpdesk, http_server, publish, start, clock, actor):
    http_server.on("/export", Reply(json={"ready": False}))
    run = start(publish(POLL))
    work_through_retries(clock)
    assert (state(run)[0], run.error_code, f"{clock.now():%H:%M}") == ("failed", "not_ready", "08:25")
    assert "At the last of 4 tries, “result.json.ready” did not hold" in run.error

    http_server.on("/export", Reply(404), Reply(json={"ready": True}))
    retries.retry(actor, run)
    work_through_retries(clock)
    assert (output(run), f"{clock.now():%H:%M}") == ({"ready": True}, "08:35")
