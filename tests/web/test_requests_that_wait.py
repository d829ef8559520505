"""A real web process goes on answering while requests wait. No worker runs, so a run waits until a test works it."""

import json
import socket
from http.client import HTTPConnection

import pytest

from synapse.local import ports
from tests.support.http import hang
from tests.support.processes import wait_until
from tests.support.workflows import work
from workflows.models import Run

RUN = "/api/v1/workflows/report/run/"
PATIENCE_SECONDS = 60  # Less than the calls wait, so an answer cannot come from their giving up.
SERVE = """
import sys
from synapse.process import request_slots
{change}
from synapse import cli
sys.argv = ["synapse", "web", "--bind", "{address}"]
cli.main()
"""


class Web:
    def __init__(self, processes, token, change):
        self.port, self.token, self.connections = ports.unused(), token, []
        self.process = processes.python(
            "-c",
            SERVE.format(change=change, address=f"{ports.LOOPBACK}:{self.port}"),
            env={"WEB_CONCURRENCY": 1, "SYNAPSE_DATABASE_CONNECTIONS": 2},
        )
        wait_until(self.listens)

    def listens(self):
        assert self.process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex((ports.LOOPBACK, self.port)) == 0

    def send(self, path, body=None, **headers):
        """Send a request, and leave its answer to be read."""
        connection = HTTPConnection(ports.LOOPBACK, self.port, timeout=PATIENCE_SECONDS)
        self.connections.append(connection)
        headers |= {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        connection.request(*(("GET", path, None) if body is None else ("POST", path, json.dumps(body))), headers)
        return connection

    def start_waiting(self, count):
        calls = [self.send(RUN, {"wait": "2m"}, **{"Idempotency-Key": str(number)}) for number in range(count)]
        wait_until(lambda: Run.objects.count() == count, timeout=PATIENCE_SECONDS)
        return calls

    def answers_others(self):
        paths = ["/healthz", "/readyz", "/admin/login/", "/api/v1/runs/"]
        return {self.send(path).getresponse().status for path in paths} == {200}


def run_status(call):
    answer = call.getresponse()
    assert answer.status == 201
    return json.load(answer)["status"]


@pytest.fixture
def serve(processes, api, publish):
    publish("steps: [{id: one, set: {ok: true}}]")
    started = []

    def start(change=""):
        started.append(Web(processes, api.token, change))
        return started[-1]

    yield start
    for web in started:
        for connection in web.connections:
            connection.close()


def test_others_are_answered_while_a_hundred_calls_wait_and_each_gets_its_ended_run(pgbouncer, processes, serve):
    processes.env["DATABASE_URL"] = pgbouncer.url
    web = serve()
    calls = web.start_waiting(100)

    def repeat():
        return run_status(web.send(RUN, {"wait": "2m"}, **{"Idempotency-Key": "0"}))

    assert web.answers_others()
    assert repeat() == "queued"

    work()

    assert {run_status(call) for call in calls} == {"completed"}
    assert (repeat(), Run.objects.count()) == ("completed", 100)


def test_a_call_past_the_limit_starts_its_run_and_is_answered_at_once(serve):
    web = serve("request_slots._waiting_for_runs = request_slots.Room(0)")

    assert run_status(web.send(RUN, {"wait": "2m"})) == "queued"
    assert "Too many requests are waiting" in web.process.output


def test_one_organization_cannot_take_the_last_places(serve, api_as, other_organization):
    other = api_as("admin", organization=other_organization)
    other.post("/api/v1/workflows/", {"key": "report", "definition": {"steps": [{"id": "one", "set": {"ok": True}}]}})
    other.post("/api/v1/workflows/report/publish/")
    web = serve("request_slots.FEW_WAITING = 1; request_slots._waiting_for_runs = request_slots.Room(3, kept=1)")
    calls = web.start_waiting(4)
    wait_until(lambda: web.process.output.count("Too many requests are waiting") == 2)

    web.token = other.token
    others_call = web.send(RUN, {"wait": "2m"})
    wait_until(lambda: Run.objects.count() == 5)
    work()

    assert sorted(map(run_status, calls)) == ["completed", "completed", "queued", "queued"]
    assert run_status(others_call) == "completed"


def test_a_call_whose_time_has_passed_gets_the_run_as_it_stands_and_makes_room(serve):
    web = serve("request_slots._waiting_for_runs = request_slots.Room(1)")

    assert [run_status(web.send(RUN, {"wait": "1s"})) for _ in range(2)] == ["queued", "queued"]
    assert "Too many requests are waiting" not in web.process.output


def test_a_server_that_stops_answers_the_calls_that_wait(serve):
    web = serve("request_slots.STOP_WAITING_SECONDS = 0")
    calls = web.start_waiting(10)

    web.process.terminate()

    assert {run_status(call) for call in calls} == {"queued"}
    assert web.process.finish() == 0


def test_others_are_answered_while_tests_of_a_connection_hang(serve, connect, http_server):
    http_server.on("*", hang)
    connect("slow", "http", {"url": http_server.url})
    web = serve(
        "import django; django.setup()\n"
        "from workflows.connections import connection_checks\n"
        "connection_checks.TIMEOUT_SECONDS = 600"
    )

    calls = [web.send("/api/v1/connections/slow/test/", {}) for _ in range(12)]
    http_server.wait_for(12, timeout=PATIENCE_SECONDS)

    assert web.answers_others()
    http_server.release()
    assert {call.getresponse().status for call in calls} == {200}
