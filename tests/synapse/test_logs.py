import io
import json
import logging

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.urls import reverse

from schedules.models import Schedule
from synapse.local import ports
from synapse.process import logs
from tests.support.alerts import make_channel, watch
from tests.support.http import Reply
from workflows.workers.dispatcher import Dispatcher


@pytest.fixture
def logged():
    """Every line, as production writes it."""
    handler = logging.StreamHandler(stream := io.StringIO())
    handler.setFormatter(logs.Formatter(as_json=True))
    logging.root.addHandler(handler)
    yield lambda: [json.loads(line) for line in stream.getvalue().splitlines()]
    logging.root.removeHandler(handler)


def test_a_workers_lines_carry_the_run_and_schedule_and_no_variables(
    transactional_db, enabled, tick_at, logged, monkeypatch
):
    def fail(execution, password="hunter" + "22"):
        raise RuntimeError("Surprise\nin two lines")

    monkeypatch.setattr("workflows.workers.runner._play", fail)
    schedule = enabled()
    tick_at("09:00")
    Dispatcher(lambda job: job(), concurrency=1, grace_seconds=1).serve(drain=True)

    [line] = [line for line in logged() if line["level"] == "error"]
    assert (line["schedule_id"], len(line["run_id"]), line["logger"]) == (
        str(schedule.pk),
        36,
        "workflows.workers.runner",
    )
    assert "Surprise" in line["exception"] and "hunter22" not in line["exception"]


def test_the_ticks_lines_carry_the_schedule(enabled, tick_at, logged):
    schedule = enabled()
    Schedule.objects.update(cron="nonsense")
    tick_at("09:00")
    assert [line["schedule_id"] for line in logged()] == [str(schedule.pk)]


def test_a_webhooks_url_is_never_logged(enabled, clock, organization, http_server, logged):
    token = "T0123456789abcdefgh"
    make_channel(organization, "slack", secret=f"{http_server.url}/{token}")
    http_server.on("*", Reply(404, body=f"No hook {token}"))
    enabled()
    clock.advance("6m")
    watch()
    assert "answered 404" in str(logged()) and token not in str(logged())


def test_even_debug_leaves_libraries_at_warning():
    configured = logs.configuration(style="JSON ", level="debug")
    assert (configured["root"]["level"], configured["loggers"]["workflows"]["level"]) == ("WARNING", "DEBUG")
    with pytest.raises(ImproperlyConfigured, match="SYNAPSE_LOG_LEVEL"):
        logs.configuration(style="json", level="loud")


def test_the_web_servers_own_lines_are_json_too(processes):
    web = processes.start("web", "--bind", f"127.0.0.1:{ports.unused()}", env={"WEB_CONCURRENCY": 1})
    web.wait_for_output("Booting worker")
    assert json.loads(web.output.splitlines()[0])["logger"] == "gunicorn.error"


def test_a_quiet_tick_imports_neither_structlog_nor_prometheus(processes):
    imports = processes.run("scheduler_tick", env={"PYTHONPROFILEIMPORTTIME": "1"}).output
    assert "schedules.tick" in imports
    assert "structlog" not in imports and "prometheus_client" not in imports


@pytest.mark.parametrize(
    ("view", "arguments"),
    [
        ("connect_link", ["syc_a-SECRET_b"]),
        ("invitation", ["syi_SECRET"]),
        ("password_reset_confirm", ["MQ", "c-SECRET"]),
    ],
)
def test_a_link_that_meets_a_server_error_is_not_logged(client, logged, monkeypatch, view, arguments):
    monkeypatch.setattr("django.contrib.sessions.middleware.SessionMiddleware.process_request", lambda *_: 1 / 0)
    client.raise_request_exception = False
    assert client.get(reverse(view, args=arguments)).status_code == 500
    [line] = logged()
    assert line["event"].endswith("/[redacted]/") and "SECRET" not in str(line)
