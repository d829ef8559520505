import os
import signal
import sys
from pathlib import Path

import httpx2
import psycopg
from django.db import connection

from synapse.database import poolers
from synapse.local import ports
from tests.support.processes import wait_until
from tests.support.workflows import state

ONE_STEP = "steps: [{id: a, set: {n: 1}}]"
# Without a hint, this worker would not look again during the test.
NEVER_POLLS = """
import sys, django
from synapse import cli
django.setup()
from workflows.workers import dispatcher, intake
dispatcher.POLL_SECONDS = intake.POLL_SECONDS = 3600
sys.argv = ["synapse", "worker"]
cli.main()
"""


def listening():
    with connection.cursor() as cursor:
        cursor.execute("SELECT pid FROM pg_stat_activity WHERE query LIKE 'LISTEN %' AND state = 'idle'")
        return {pid for (pid,) in cursor.fetchall()}


def children(process):
    found = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    return {int(pid) for pid in found if sys.executable in Path(f"/proc/{pid}/cmdline").read_text()}


def sockets(pid):
    opened = (os.path.realpath(each) for each in Path(f"/proc/{pid}/fd").iterdir())
    return {name for each in opened if (name := Path(each).name).startswith("socket:")}


def test_a_worker_hears_of_a_run_without_redis_also_after_losing_its_session(processes, publish, start):
    version = publish(ONE_STEP)
    processes.python("-c", NEVER_POLLS)
    [first] = wait_until(listening)
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_terminate_backend(%s)", [first])
    wait_until(lambda: listening() - {first})

    for _ in range(2):
        run = start(version)
        wait_until(lambda run=run: state(run) == ("completed", "ok"))


def test_nobody_listens_through_a_pooler(pgbouncer, database_url):
    with psycopg.connect(database_url) as direct, psycopg.connect(pgbouncer.url) as pooled:
        assert (poolers.is_direct(direct), poolers.is_direct(pooled)) == (True, False)


def test_a_process_that_dies_is_replaced_and_all_stop_together(processes, publish, start):
    port = ports.unused()
    command = processes.start("worker", "--processes", 2, "--health-bind", f"127.0.0.1:{port}")
    wait_until(lambda: len(listening()) == 2)
    killed, _ = children(command)

    os.kill(killed, signal.SIGKILL)
    wait_until(lambda: len(children(command) - {killed}) == 2 and len(listening()) == 2)
    run = start(publish(ONE_STEP))
    wait_until(lambda: state(run) == ("completed", "ok"))
    assert httpx2.get(f"http://127.0.0.1:{port}/readyz", trust_env=False).json() == {"status": "ok"}
    assert not any(sockets(child) & sockets(command.pid) for child in children(command))
    command.terminate()

    assert command.finish() == 0
    wait_until(lambda: not listening())


def test_the_processes_stop_when_their_command_is_killed(processes):
    command = processes.start("worker", "--processes", 2)
    wait_until(lambda: len(listening()) == 2)

    command.kill()

    wait_until(lambda: not listening())


def test_several_processes_drain_the_queue(processes, publish, start):
    version = publish(ONE_STEP)
    runs = [start(version) for _ in range(5)]

    processes.run("worker", "--processes", 2, "--drain")

    assert {state(run) for run in runs} == {("completed", "ok")}
