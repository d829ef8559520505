import os
import signal
import socket
import stat

import pytest

from synapse.local import ports
from tests.local.installation import Installation, children, is_alive, printed
from tests.support.processes import wait_until

CHANGE_PASSWORD = """
from synapse.accounts.models import User
user = User.objects.get()
user.set_password("one of my own")
user.save()
"""


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """One installation for the whole file, since each start costs seconds."""
    made = Installation(tmp_path_factory.mktemp("up"))
    made.current = None
    yield made
    made.reap()


@pytest.fixture
def up(shared):
    if not shared.current or shared.current.poll() is not None:
        shared.current = shared.up()
    return shared.current


def test_the_printed_sign_in_works_at_the_printed_address(shared, up):
    assert f"running at {shared.url}/admin/" in up.printed
    assert shared.accepts(printed(up, "Email"), printed(up, "Password"))
    assert shared.sign_in()["organization"] == "default"


def test_keys_and_passwords_are_for_the_owner_alone(shared, up):
    modes = {name: stat.S_IMODE((shared.home / name).stat().st_mode) for name in (".", "synapse.env", "sign-in.json")}

    assert modes == {".": 0o700, "synapse.env": 0o600, "sign-in.json": 0o600}


def test_a_second_up_says_where_the_first_is(shared, up):
    second = shared.command("up", "--port", ports.unused())

    assert second.finish() == 1
    assert f"already running from {shared.home}: {shared.url} (process {up.pid})" in second.output


def test_a_killed_worker_is_started_again(up):
    killed = children(up)["worker"]

    os.kill(killed, signal.SIGKILL)

    up.wait_for_output("The worker process stopped (exit code -9). Starting it again.")
    assert wait_until(lambda: children(up).get("worker")) != killed


def test_ctrl_c_stops_everything_and_the_next_start_has_the_same_sign_in(shared, up):
    running = children(up)
    assert set(running) == {"postgres", "web", "worker", "scheduler_tick", "watchdog"}

    up.send_signal(signal.SIGINT)

    assert up.finish() == 0
    assert "Traceback" not in up.output
    assert not any(map(is_alive, running.values()))
    shared.current = shared.up()
    assert printed(shared.current, "Password") == printed(up, "Password")


def test_other_commands_find_the_database_and_what_they_change_outlives_kill_9(shared, up):
    assert shared.command("shell", "--command", CHANGE_PASSWORD).finish() == 0
    running = children(up)

    up.kill()

    wait_until(lambda: not any(map(is_alive, running.values())))
    shared.current = shared.up()
    assert shared.accepts("admin@example.com", "one of my own")
    assert "changepassword EMAIL" in shared.current.printed
    assert not (shared.home / "sign-in.json").exists()


def test_it_stops_and_says_so_when_its_database_does(up):
    running = children(up)

    os.kill(running["postgres"], signal.SIGQUIT)

    assert up.finish() == 1
    assert "PostgreSQL has stopped" in up.output
    assert not any(map(is_alive, running.values()))


def test_a_port_in_use_is_named_before_anything_starts(installation):
    with socket.create_server((ports.LOOPBACK, installation.port)):
        refused = installation.command("up", "--port", installation.port)

        assert refused.finish() == 1
    assert f"Port {installation.port} is in use by another program" in refused.output
    assert not (installation.home / "postgres").exists()


def test_a_database_url_that_leads_nowhere_is_named_without_its_password(installation):
    url = f"postgres://me:hunter2@127.0.0.1:{ports.unused()}/mine"

    refused = installation.command("up", "--port", installation.port, DATABASE_URL=url)

    assert refused.finish() == 1
    assert "The database of DATABASE_URL cannot be reached" in refused.output
    assert "hunter2" not in refused.output
    assert "Traceback" not in refused.output
