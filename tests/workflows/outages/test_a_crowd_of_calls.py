from concurrent.futures import ThreadPoolExecutor

from django.db import connection

from tests.support.http import Reply
from tests.support.provider import make_model
from tests.support.workflows import state
from workflows.engine import claims
from workflows.outages import news
from workflows.workers import runner


def test_one_request_finds_an_outage_for_all_that_are_due_at_once(
    transactional_db, organization, provider, publish, planned, monkeypatch
):
    monkeypatch.setattr(news, "HEAD_START_SECONDS", 60)  # However slow the machine is.
    make_model(organization, provider)
    provider.script(Reply(502))
    some = planned(publish("steps: [{id: ask, model: {model: default, prompt: Hello}}]"), 6)

    def execute(claim):
        try:
            runner.execute(claim)
        finally:
            connection.close()

    with ThreadPoolExecutor(6) as threads:
        list(threads.map(execute, claims.claim(6)))

    assert ({state(run) for run in some}, len(provider.requests)) == ({("waiting", "retry")}, 1)
