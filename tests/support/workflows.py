"""Publish a workflow, run it, and look at what happened.

run = start(publish("steps: [{id: one, set: {ok: true}}]"))
work()                                    # a worker, in this thread, until nothing is runnable
assert state(run) == ("completed", "ok")
"""

from textwrap import dedent
from unittest.mock import patch

import pytest
from django.db import connection as database

from workflows.authoring import publishing
from workflows.engine import claims
from workflows.models import Approval, Connection, Run, RunPayload, Workflow
from workflows.runs import starting
from workflows.workers import runner
from workflows.writes import approvals

# Runs due at the same instant, as all are under a stopped clock, have no order in the product: they are claimed as
# their rows lie, which a vacuum changes. Here they go in the order in which they were started.
_CLAIM_IN_ORDER = claims._CLAIM.replace("ORDER BY runnable_at LIMIT", "ORDER BY runnable_at, id LIMIT")


class Killed(BaseException):
    """Raised where a worker is to die: nothing in Synapse catches it."""


def work():
    while taken := _claim_next():
        runner.execute(taken[0])


def _claim_next():
    with patch.object(claims, "_CLAIM", _CLAIM_IN_ORDER):
        return claims.claim(1)


def work_through_retries(clock):
    """Also move the clock to each retry that a run waits for."""
    work()
    while waiting := Run.objects.filter(waiting_for="retry").order_by("runnable_at").first():
        clock.set(waiting.runnable_at)
        work()


def state(run):
    run.refresh_from_db()
    return run.status, run.outcome or run.waiting_for


def output(run):
    assert state(run)[0] == "completed", (run.status, run.waiting_for, run.error)
    return RunPayload.objects.get(run=run).output


def approve_all(actor):
    """Approve everything that is pending, let the worker go on, and return how many there were."""
    pending = list(Approval.objects.filter(status="pending"))
    assert approvals.decide_many(actor, pending, approved=True) == {}
    work()
    return len(pending)


@pytest.fixture
def connect(organization):
    def make(key, kind, config, secret="", **fields):
        connection = Connection(organization=organization, key=key, kind=kind, config=config, **fields)
        connection.secret = secret
        connection.save()
        return connection

    return make


@pytest.fixture
def mail(connect, smtp_server):
    return connect("mail", "email", smtp_server.config)


@pytest.fixture
def helpdesk(connect, http_server):
    return connect("helpdesk", "http", {"url": http_server.url})


@pytest.fixture
def shop(connect, postgres_server):
    """The test server's own `postgres` database."""
    config = {"host": "127.0.0.1", "port": postgres_server.port, "database": "postgres", "sslmode": "disable"}
    return connect("shop", "postgres", {**config, "user": database.settings_dict["USER"]}, postgres_server.password)


@pytest.fixture
def publish(actor):
    def make(document, key="report"):
        workflow = Workflow.objects.filter(organization=actor.organization, key=key).first() or Workflow(key=key)
        publishing.save_draft(actor, workflow, dedent(document) if isinstance(document, str) else document)
        return publishing.publish(actor, workflow)

    return make


@pytest.fixture
def start(actor):
    return lambda version, **options: starting.start(actor, version, **options)
