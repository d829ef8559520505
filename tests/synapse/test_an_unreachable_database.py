import socket
import sys

import pytest
from django import db

from synapse import cli


@pytest.fixture
def closed_port():
    with socket.socket() as held:  # Bound and not listening, so nothing else can answer there.
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def test_a_command_says_where_it_looked_and_what_to_do(processes, closed_port):
    url = f"postgres://synapse:planted-password@127.0.0.1:{closed_port}/books"

    tick = processes.start("scheduler_tick", env={"DATABASE_URL": url})

    assert tick.finish() == 1
    cause, remedy = tick.output.splitlines()
    assert cause.startswith(f"Cannot reach the database books at 127.0.0.1:{closed_port}: ")
    assert "Connection refused" in cause
    assert "DATABASE_URL" in remedy
    assert "planted-password" not in tick.output


@pytest.mark.parametrize("command", ["migrate", "web", "worker"])
def test_a_command_with_no_database_at_all_says_what_to_set(processes, tmp_path, command):
    process = processes.start(command, env={"DATABASE_URL": None, "SYNAPSE_HOME": tmp_path})

    assert process.finish() == 1
    assert process.output.startswith("No database: set DATABASE_URL")


def test_a_wrong_password_is_named(processes, database_url, postgres_server):
    check = processes.start("audit_verify", env={"DATABASE_URL": database_url.replace(postgres_server.password, "x")})

    assert check.finish() == 1
    assert "password authentication failed" in check.output
    assert "Traceback" not in check.output


@pytest.mark.django_db
def test_a_connection_lost_halfway_is_one_line(monkeypatch):
    def lose_it():
        raise db.OperationalError("server closed the connection unexpectedly\n\tThis probably means")

    monkeypatch.setattr(cli, "execute_from_command_line", lose_it)
    monkeypatch.setattr(sys, "argv", ["synapse", "ledger_reconcile"])

    with pytest.raises(SystemExit, match=r"could not finish this command: server closed the connection unexpectedly$"):
        cli.main()


@pytest.mark.parametrize(
    "command", ["web", "worker", "up", "scheduler_tick --every=1m", "watchdog --every 1m", "audit_verify f", "apply -h"]
)
def test_what_keeps_running_or_works_offline_starts_without_it(command, monkeypatch):
    started = []
    monkeypatch.setattr(cli, "execute_from_command_line", lambda: started.append(command))
    monkeypatch.setattr(cli.psycopg, "connect", lambda **_: pytest.fail("It asked for the database."))
    monkeypatch.setattr(sys, "argv", ["synapse", *command.split()])

    cli.main()

    assert started == [command]
