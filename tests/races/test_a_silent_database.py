"""A proxy in front of Postgres stops forwarding, and its connections stay open."""

import httpx2
import psycopg
import pytest

from synapse.alerts import heartbeats
from synapse.database import silence
from synapse.local import ports
from tests.support.http import Reply
from tests.support.processes import wait_until
from tests.support.workflows import output, state

SILENT = "Nothing came from the database for"
SHORT_LEASE = {"SYNAPSE_LEASE_SECONDS": 12}


@pytest.fixture
def watched(transactional_db, monkeypatch):
    monkeypatch.setattr(silence, "patience_seconds", lambda: 0.3)
    return lambda url: silence.WatchedConnection.connect(url, autocommit=True, application_name="synapse")


def test_a_slow_statement_is_not_taken_for_silence(watched, database_url):
    with watched(database_url) as connection:
        assert connection.execute("SELECT 1 FROM pg_sleep(1.2)").fetchall() == [(1,)]


def test_a_slow_statement_behind_pgbouncer_is_not_taken_for_silence(watched, pgbouncer):
    with watched(pgbouncer.url) as connection:
        assert connection.execute("SELECT 1 FROM pg_sleep(1.2)").fetchall() == [(1,)]


def test_a_silent_connection_is_closed_and_its_locks_are_freed(watched, stalling_proxy, database_url):
    connection = watched(stalling_proxy.url)
    connection.execute("BEGIN; SELECT pg_advisory_xact_lock(7)")
    stalling_proxy.stall()
    stalling_proxy.recover()

    with pytest.raises(psycopg.OperationalError, match=SILENT):
        connection.execute("SELECT 1")

    assert connection.closed
    with psycopg.connect(database_url) as other:
        wait_until(lambda: other.execute("SELECT pg_try_advisory_xact_lock(7)").fetchone()[0], timeout=10)


def probe(port, path):
    try:
        return httpx2.get(f"http://127.0.0.1:{port}{path}", timeout=60, trust_env=False).json()["status"]
    except httpx2.ConnectError:
        return None


def test_every_process_says_so_and_reconnects_and_an_answer_in_hand_is_kept(
    processes, stalling_proxy, publish, start, helpdesk, http_server
):
    def stall_then_answer(request):
        stalling_proxy.stall()
        return Reply(body="kept")

    http_server.on("/once", stall_then_answer)
    env, health, web = {"DATABASE_URL": stalling_proxy.url, **SHORT_LEASE}, ports.unused(), ports.unused()
    worker = processes.start("worker", "--health-bind", f"127.0.0.1:{health}", env=env)
    timers = [processes.start(name, "--every", "1s", env=env) for name in ("scheduler_tick", "watchdog")]
    processes.start("web", "--bind", f"127.0.0.1:{web}", env=env)
    wait_until(lambda: probe(web, "/readyz") == probe(health, "/readyz") == "ok")
    wait_until(lambda: len(heartbeats.latest()) == 3)
    document = "{steps: [{id: read, http: {connection: helpdesk, path: /once}}], output: '{{ steps.read.text }}'}"
    run = start(publish(document))
    http_server.wait_for(1, timeout=90)

    assert probe(web, "/readyz") == "no_database"
    for process in (worker, *timers):
        process.wait_for_output("has gone silent")
    wait_until(lambda: probe(health, "/readyz") == "no_database")
    assert probe(health, "/healthz") == probe(web, "/healthz") == "ok"

    before = heartbeats.latest()
    stalling_proxy.recover()

    wait_until(lambda: state(run)[0] == "completed")
    assert (output(run), run.crashes, len(http_server.requests)) == ("kept", 0, 1)
    wait_until(lambda: all(at > before[name] for name, at in heartbeats.latest().items()))
    wait_until(lambda: probe(web, "/readyz") == probe(health, "/readyz") == "ok")
