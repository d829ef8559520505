import socket
import tempfile

import httpx2
import pytest
from django.core.management import CommandError, call_command

from workflows.workers import health


def test_a_worker_is_alive_while_its_loop_turns_and_ready_while_it_can_take_runs(monkeypatch):
    signs = health.Health()
    with signs.serve("127.0.0.1", 0) as server:

        def probes():
            address = f"http://127.0.0.1:{server.server_port}"
            replies = [httpx2.get(address + path, trust_env=False) for path in ("/healthz", "/readyz")]
            return [(reply.status_code, reply.json()["status"]) for reply in replies]

        assert probes() == [(200, "ok")] * 2
        signs.trouble = "disk_full"
        assert probes() == [(200, "ok"), (503, "disk_full")]
        monkeypatch.setattr(health, "STUCK_SECONDS", 0)
        assert probes() == [(503, "stuck")] * 2
        server.shutdown()


def test_a_turn_of_the_loop_is_reported_to_systemds_watchdog(monkeypatch):
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"{folder}/notify")
        systemd.settimeout(10)
        monkeypatch.setenv("NOTIFY_SOCKET", f"{folder}/notify")

        health.Health().turned()

        assert systemd.recv(100) == b"WATCHDOG=1"


@pytest.mark.parametrize("address", ["8001", "localhost", "localhost:http", "localhost:70000"])
def test_an_address_without_a_host_and_a_port_is_refused(address):
    with pytest.raises(CommandError, match="Give a host and a port"):
        call_command("worker", "--health-bind", address)


def test_a_port_that_is_taken_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(CommandError, match="Cannot answer probes"):
        call_command("worker", "--health-bind", f"127.0.0.1:{taken.getsockname()[1]}")
