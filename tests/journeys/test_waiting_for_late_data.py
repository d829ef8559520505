"""A run polls until late data arrives, checks it, waits two days across a restart, and follows up."""

from datetime import timedelta

from synapse import clock
from tests.support.http import Reply
from tests.support.processes import wait_until
from tests.support.workflows import state
from workflows.models import Connection

FOLLOW_UP = """
limits: {wall_clock: 5m}
steps:
  - id: export
    poll: {until: result.json.complete, every: 10m, timeout: 3h}
    http: {connection: helpdesk, path: /export}
  - {id: sane, check: {that: steps.export.json.open > 0, message: The export is empty.}}
  - {id: tell, deliver: {connection: mail, to: a@example.com, subject: "{{ steps.export.json.open }} open", body: Hi}}
  - {id: pause, wait: {for: 2d}}
  - {id: again, http: {connection: helpdesk, path: /export}}
  - {id: chase, deliver: {connection: mail, to: a@example.com, subject: "{{ steps.again.json.open }} left", body: Hi}}
"""
# A real worker whose clock is so many seconds ahead. It leaves when nothing is due.
WORKER_AHEAD = """
import datetime, sys, django
from synapse import clock
real = clock.now
clock.now = lambda: real() + datetime.timedelta(seconds=float(sys.argv[1]))
django.setup()
from django.core.management import call_command
call_command("worker", "--drain")
"""


def test_each_wait_is_kept_by_the_database_alone(processes, helpdesk, http_server, mail, smtp_server, publish, start):
    def new_worker(**ahead):
        worker = processes.python("-c", WORKER_AHEAD, timedelta(**ahead).total_seconds())
        assert worker.finish() == 0, worker.output
        return state(run), len(http_server.requests), [message["Subject"] for message in smtp_server.messages]

    Connection.objects.update(writes_need_approval=False)
    replies = ({"complete": False}, {"complete": True, "open": 12}, {"complete": True, "open": 3})
    http_server.on("/export", Reply(404), *(Reply(json=each) for each in replies))
    run = start(publish(FOLLOW_UP))
    killed = processes.start("worker")
    wait_until(lambda: state(run) == ("waiting", "retry"))
    killed.kill()

    assert new_worker(minutes=10) == (("waiting", "retry"), 2, [])
    assert new_worker(minutes=20) == (("waiting", "retry"), 3, ["12 open"])
    assert timedelta(days=2) < run.runnable_at - clock.now() < timedelta(days=2, minutes=21)
    assert new_worker(days=2) == (("waiting", "retry"), 3, ["12 open"])
    assert new_worker(days=2, minutes=21) == (("completed", "ok"), 4, ["12 open", "3 left"])
