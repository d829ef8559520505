"""The main job through the API, with a real model. Opt in with the address of an OpenAI-compatible server:

SYNAPSE_TEST_MODEL_URL=http://127.0.0.1:8080/v1 pytest tests/journeys/test_with_a_real_model.py
"""

import os
from datetime import datetime
from decimal import Decimal

import pytest

from ledger.models import Entry
from schedules import tick
from tests.support.processes import wait_until

MODEL_URL = os.environ.get("SYNAPSE_TEST_MODEL_URL")

pytestmark = pytest.mark.skipif(not MODEL_URL, reason="SYNAPSE_TEST_MODEL_URL names no model server")

DIGEST = """
steps:
  - id: orders
    sql:
      connection: shop
      query: select * from (values ('teapot', 3), ('kettle', 1)) as sold (product, quantity)
  - id: digest
    model:
      model: default
      prompt: "In one sentence, what did the shop sell? {{ steps.orders.rows | tojson }}"
      temperature: 0
      max_tokens: 60
      allow_cut_off: true
  - id: mood
    model:
      model: default
      prompt: Sales were excellent. Was it a good or a bad day?
      temperature: 0
      max_tokens: 60
      output_schema:
        {type: object, properties: {day: {enum: [good, bad]}}, required: [day], additionalProperties: false}
  - id: send
    deliver:
      connection: mail
      to: owner@example.com
      subject: A {{ steps.mood.data.day }} day
      body: "{{ steps.digest.text }}"
"""


def test_a_schedule_reads_asks_a_model_waits_for_approval_and_mails_once(
    processes, api, shop, mail, smtp_server, clock
):
    def post(path, body=None):
        response = api.post(f"/api/v1/{path}/", body or {})
        assert response.status_code < 300, response.text
        return response.json()

    def run_that_is(*statuses):
        return next((run for run in api.get("/api/v1/runs/").json()["results"] if run["status"] in statuses), None)

    clock.set("2026-01-05 08:00")  # In the past, so that the run is due by the worker's real clock.
    post("connections", {"key": "ai", "kind": "model", "config": {"provider": "openai", "url": MODEL_URL}})
    prices = {"input_usd_per_million": "1", "output_usd_per_million": "5"}
    name = os.environ.get("SYNAPSE_TEST_MODEL_NAME", "local")
    post("models", {"key": "default", "connection": "ai", "name": name, **prices})
    post("budgets", {"key": "all", "scope": "organization", "period": "total", "limit_usd": "1"})
    post("workflows", {"key": "digest", "definition": DIGEST})
    post("workflows/digest/publish")
    schedule = post("schedules", {"name": "Digest", "workflow": "digest", "cron": "0 9 * * *"})
    post(f"schedules/{schedule['id']}/enable", {"revision": schedule["revision"]})

    clock.set(datetime.fromisoformat(schedule["next_run_at"]))
    tick.run()
    processes.start("worker")
    [approval] = wait_until(lambda: api.get("/api/v1/approvals/").json()["results"], timeout=180, interval=0.5)
    assert smtp_server.messages == []
    post(f"approvals/{approval['id']}/approve")
    run = wait_until(lambda: run_that_is("completed", "failed"), interval=0.5)

    assert run["status"] == "completed", run["error"]
    [message] = smtp_server.messages
    assert message["Subject"] in ("A good day", "A bad day")
    assert message.get_body().get_content().strip()
    charges = list(Entry.objects.all())
    assert [entry.kind for entry in charges] == ["settled", "settled"]
    assert all(0 < entry.nano_usd < entry.reserved_nano_usd for entry in charges)
    reported = Decimal(sum(entry.input_tokens + 5 * entry.output_tokens for entry in charges)) / 1_000_000
    assert Decimal(run["cost_usd"]) == Decimal(api.get("/api/v1/budgets/all/").json()["spent_usd"]) == reported
    processes.run("ledger_reconcile")
