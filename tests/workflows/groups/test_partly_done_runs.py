import pytest

from audit.models import Event
from schedules.admin import outcomes
from schedules.reporting import standing as schedule_standing
from synapse.accounts.models import Tenant
from synapse.errors import Conflict
from tests.support.alerts import open_alerts, watch
from tests.support.http import Reply
from tests.support.ticking import make_enabled
from tests.support.workflows import state, work
from workflows import standing
from workflows.models import Approval, Run
from workflows.workers import bulk_retries, retries
from workflows.writes import approvals

READS = """
steps:
  - {id: each, for_each: [a, b, c], on_error: continue, http: {connection: helpdesk, path: "/{{ item }}"}}
  - {id: last, http: {connection: helpdesk, path: /last}}
"""
FOR_TENANTS = """
scope: tenant
fan_out: {}
steps:
  - {id: may, on_error: continue, check: {that: "tenant.key != 'ash'"}}
  - {id: must, http: {connection: helpdesk, path: "/{{ tenant.key }}"}}
"""


@pytest.fixture
def service(helpdesk, http_server):
    http_server.on("*", Reply())
    for path in ("/a", "/c"):
        http_server.on(path, Reply(410, body="Secret words"))
    return http_server


def test_it_says_what_failed_and_cannot_be_retried(service, publish, start, actor, admin_as):
    run = start(publish(READS))
    work()
    run.refresh_from_db()
    sentence = 'It ran to its end, going on after a failure in step "each" (2 items). It cannot be retried.'
    assert standing.of_run(run) == ("Partly failed", "warn", sentence)
    assert not retries.can_retry(run)
    assert not Run.objects.filter(retries.RETRIABLE).exists()
    with pytest.raises(Conflict, match="went on after"):
        retries.retry(actor, run)
    assert "went on after" in bulk_retries.retry(actor, [run.pk])[0].detail
    event = Event.objects.get(action="run.completed")
    assert "as partly done" in admin_as("admin").get("/admin/audit/event/", {"action": event.action}).text


def test_its_alert_names_the_step_and_ends_with_a_whole_run(service, publish, start):
    version = publish(READS)
    for _ in range(2):
        start(version)
        work()
        watch()
    [alert] = open_alerts("steps_failed")
    assert alert.summary.endswith('went on after a failure in step "each" (2 items).')

    for path in ("/a", "/c"):
        service.on(path, Reply())
    start(version)
    work()
    watch()
    alert.refresh_from_db()
    assert (alert.status, alert.ending) == ("resolved", "fixed")


def test_a_rejected_turn_raises_no_alert(publish, start, mail, actor):
    send = "{id: send, deliver: {connection: mail, to: ann@example.com, subject: '{{ item }}', body: Hello}}"
    run = start(publish(f"steps: [{{id: each, for_each: [1], steps: [{send}]}}]"))
    work()
    approvals.decide_many(actor, list(Approval.objects.all()), approved=False)
    work()
    watch()
    assert (state(run), open_alerts("steps_failed")) == (("completed", "partial"), [])
    assert standing.of_run(run).label == "Partly rejected"


def test_it_leaves_the_breaker_s_count_and_is_not_a_failing_schedule(service, publish, clock, tick_at):
    schedule = make_enabled(publish(READS), "0 * * * *")

    def after(hour, last):
        service.on("/last", last)
        tick_at(f"{hour:02}:00")
        work()
        tick_at(f"{hour + 1}:00")
        schedule.refresh_from_db()
        return schedule.consecutive_failures, schedule_standing.of(schedule).label

    assert after(9, Reply()) == (0, "Enabled")
    assert after(10, Reply(400)) == (1, "Failing")
    assert after(11, Reply()) == (1, "Failing")
    assert "none has gone wholly well since" in schedule_standing.of(schedule).sentence
    assert "2 partly done" in outcomes.strip(schedule, clock.now())[-1].summary


def test_a_parent_is_partly_done_and_retries_only_its_failed_children(service, publish, start, organization, actor):
    Tenant.objects.bulk_create(Tenant(organization=organization, key=key) for key in ("ash", "elm", "oak"))
    service.on("/elm", Reply(400), Reply())
    parent = start(publish(FOR_TENANTS))
    work()
    assert (state(parent), standing.of_run(parent).label) == (("completed", "partial"), "1 of 3 failed")

    retries.retry(actor, parent)
    work()
    watch()
    assert dict(parent.children.values_list("tenant__key", "attempt")) == {"ash": 1, "elm": 2, "oak": 1}
    assert (state(parent), standing.of_run(parent).label) == (("completed", "partial"), "1 of 3 partly done")
    assert not retries.can_retry(parent)
    assert [alert.tenant.key for alert in open_alerts("steps_failed")] == ["ash"]


def test_a_retry_leaves_handled_failures_as_they_were(service, publish, start, actor):
    service.on("/last", Reply(400), Reply())
    document = """
        steps:
          - {id: outer, on_error: continue, steps: [{id: read, http: {connection: helpdesk, path: /a}}]}
          - {id: last, http: {connection: helpdesk, path: /last}}
    """
    run = start(publish(document))
    work()
    handled = run.checkpoints.filter(name__startswith="outer").order_by("pk")
    before = list(handled.values())
    assert before[0]["input"]

    retries.retry(actor, run)
    work()
    assert (state(run), list(handled.values()), len(service.requests)) == (("completed", "partial"), before, 3)
