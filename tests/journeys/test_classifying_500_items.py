"""500 items go to a model 20 at a time under one budget, with three bad answers and a worker killed halfway."""

import json
from collections import Counter

from ledger import reconciliation
from ledger.models import Entry, Reservation
from tests.support.ledger import make_budget
from tests.support.processes import wait_until
from tests.support.provider import Say, make_model
from tests.support.workflows import output, state

CLASSIFY = """
limits: {max_cost_usd: "5"}
inputs: {type: object, properties: {tickets: {type: array}}}
steps:
  - id: sorted
    for_each: inputs.tickets
    as: ticket
    max_concurrent: 20
    on_error: continue
    model:
      model: default
      prompt: "{{ ticket.id }}"
      max_tokens: 200
      output_schema: {type: object, properties: {label: {type: string}}, required: [label]}
output: "{{ steps.sorted }}"
"""
BAD = (7, 123, 499)
SHORT_LEASE = {"SYNAPSE_LEASE_SECONDS": 6}


def ticket_in(request):
    return int(next(message["content"] for message in request.json["messages"] if message["role"] == "user"))


def tickets_in(requests):
    """The kill can fall between the headers and the body of a request, which then asks about no ticket."""
    return [ticket_in(request) for request in requests if request.body]


def classify(request):
    return Say("I would rather not." if (ticket := ticket_in(request)) in BAD else json.dumps({"label": f"L{ticket}"}))


def test_the_results_keep_their_order_and_no_finished_request_is_paid_for_again(
    processes, organization, provider, publish, start
):
    make_model(organization, provider)
    make_budget(organization, usd=5)
    provider.script(classify)
    run = start(publish(CLASSIFY), inputs={"tickets": [{"id": number} for number in range(500)]})
    worker = processes.start("worker", env=SHORT_LEASE)
    provider.wait_for(250, timeout=200)

    worker.kill()
    worker.finish()
    stored = run.checkpoints.filter(name__regex=r"^sorted/item-\d+$", status__in=["done", "failed"])
    finished = {int(name.rpartition("-")[2]) - 1 for name in stored.values_list("name", flat=True)}
    asked_before = len(provider.requests)
    processes.start("worker", env=SHORT_LEASE)
    wait_until(lambda: state(run)[0] in ("completed", "failed"), timeout=200, interval=0.5)

    result = output(run)
    assert (state(run), result["count"], result["failed"]) == (("completed", "partial"), 500, 3)
    labels = [turn["data"]["label"] for turn in result["items"] if not turn["error"]]
    assert labels == [f"L{number}" for number in range(500) if number not in BAD]
    errors = {number: turn["error"]["code"] for number, turn in enumerate(result["items"]) if turn["error"]}
    assert errors == dict.fromkeys(BAD, "output_schema")
    assert [result["items"][number]["error"]["message"].partition(":")[0] for number in BAD] == [
        f"Item {number + 1} of 500 (id {number})" for number in BAD
    ]

    assert not finished & set(tickets_in(provider.requests[asked_before:]))
    repeated = [ticket for ticket, times in Counter(tickets_in(provider.requests)).items() if times > 1]
    assert len(set(repeated) - set(BAD)) <= 20
    assert Entry.objects.exclude(kind="released").count() >= len(provider.requests)
    assert (Reservation.objects.count(), list(reconciliation.faults())) == (0, [])
