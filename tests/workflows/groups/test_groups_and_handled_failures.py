import pytest

from synapse.accounts.models import Tenant
from tests.support.http import Reply
from tests.support.provider import make_model
from tests.support.workflows import approve_all, output, state, work, work_through_retries
from workflows.models import Connection, Delivery


@pytest.fixture
def ran(publish, start):
    def run(document, **options):
        started = start(publish(document), **options)
        work()
        return started

    return run


def test_a_group_gives_each_of_its_steps_and_a_skipped_one_gives_their_nulls(ran):
    run = ran("""
        steps:
          - {id: base, set: {n: 2}}
          - id: taken
            if: steps.base.n > 1
            steps:
              - {id: double, set: {n: "{{ steps.base.n * 2 }}"}}
              - {id: more, set: {n: "{{ steps.double.n + 1 }}"}}
          - {id: passed, if: false, steps: [{id: inner, steps: [{id: never, set: {n: 1}}]}]}
        output: ["{{ steps.taken }}", "{{ steps.passed }}"]
    """)
    assert output(run) == [{"double": {"n": 4}, "more": {"n": 5}}, {"inner": {"never": {"n": None}}}]
    assert {"taken", "taken/double", "taken/more", "passed"} < set(run.checkpoints.values_list("name", flat=True))


def test_loops_nest_and_each_turn_holds_its_item(ran):
    run = ran("""
        steps:
          - id: rows
            for_each: [1, 2]
            as: row
            steps:
              - {id: cells, for_each: [10, 20], set: {n: "{{ row * item }}"}}
        output: "{{ steps.rows }}"
    """)
    cells = [{"items": [{"n": row * 10}, {"n": row * 20}], "count": 2} for row in (1, 2)]
    turns = [{"row": row, "cells": cells[row - 1], "error": None} for row in (1, 2)]
    assert output(run) == {"items": turns, "count": 2, "failed": 0}


def test_a_run_goes_on_after_a_handled_failure_and_ends_as_partial(ran, helpdesk, http_server):
    http_server.on("/gone", Reply(410, body="Gone for good"))
    run = ran("""
        steps:
          - {id: read, on_error: continue, http: {connection: helpdesk, path: /gone}}
          - {id: fine, on_error: continue, set: {n: 1}}
        output: ["{{ steps.read }}", "{{ steps.fine }}"]
    """)
    failed, fine = output(run)
    assert "Gone for good" in failed["error"].pop("message")
    error = {"code": "http_error", "step": "read", "status": 410}
    assert (failed, fine) == ({"status": None, "json": None, "text": None, "error": error}, {"n": 1, "error": None})
    assert (state(run), run.error_code) == (("completed", "partial"), "steps_failed")
    checkpoint = run.checkpoints.get(name="read")
    assert (checkpoint.status, checkpoint.details["handled"]) == ("failed", True)


def test_a_failed_turn_keeps_what_its_steps_had_done_and_names_the_one_that_failed(ran):
    run = ran("""
        steps:
          - id: each
            for_each: [1, 2, 3]
            on_error: continue
            steps:
              - {id: before, set: {n: "{{ item }}"}}
              - {id: odd, check: {that: item is odd, message: "{{ item }} is even"}}
              - {id: after, set: {n: "{{ item }}"}}
        output: "{{ steps.each }}"
    """)
    error = {"code": "check_failed", "message": "Item 2 of 3 (2): 2 is even", "step": "odd"}
    assert output(run)["items"][1] == {"item": 2, "before": {"n": 2}, "odd": {}, "after": {"n": None}, "error": error}
    assert (output(run)["count"], output(run)["failed"]) == (3, 1)


def test_a_failure_that_is_not_handled_names_its_steps_and_its_item(ran):
    run = ran("steps: [{id: each, for_each: [{id: 7}], as: order, steps: [{id: sure, check: {that: false}}]}]")
    assert state(run) == ("failed", "error")
    assert run.error == 'Step "each": Item 1 of 1 (id 7): Step "sure": “false” does not hold.'


def test_a_handled_failure_is_not_tried_again_by_a_replay(ran, helpdesk, http_server, clock):
    http_server.on("/flaky", Reply(400), Reply())
    run = ran("""
        steps:
          - {id: outer, steps: [{id: read, on_error: continue, http: {connection: helpdesk, path: /flaky}}]}
          - {id: pause, wait: {for: 1h}}
    """)
    work_through_retries(clock)
    assert (state(run), len(http_server.requests)) == (("completed", "partial"), 1)


def test_a_limit_on_cost_is_never_handled(ran, organization, provider):
    make_model(organization, provider)
    run = ran("""
        limits: {max_cost_usd: "0.000001"}
        steps: [{id: ask, on_error: continue, model: {model: default, prompt: Hello}}]
    """)
    assert (state(run), run.error_code) == (("failed", "error"), "max_cost_usd")


def test_a_delivery_in_doubt_is_never_handled(ran, helpdesk, http_server):
    Connection.objects.update(writes_need_approval=False)
    http_server.on("/notes", Reply(500))
    run = ran("steps: [{id: post, on_error: continue, http: {connection: helpdesk, method: POST, path: /notes}}]")
    assert (state(run), Delivery.objects.get().status) == (("waiting", "delivery"), "unknown")


def test_a_condition_and_a_list_are_decided_once(ran, organization, clock):
    tenant = Tenant.objects.create(organization=organization, key="t", attributes={"open": True, "list": [1, 2]})
    document = """
        scope: tenant
        steps:
          - id: each
            if: tenant.attributes.open
            for_each: tenant.attributes.list
            steps: [{id: pause, wait: {for: 1h}}]
        output: "{{ steps.each.items | map(attribute='item') | list }}"
    """
    run = ran(document, tenant=tenant)
    Tenant.objects.update(attributes={"open": False, "list": [9]})
    work_through_retries(clock)
    assert output(run) == [1, 2]


@pytest.mark.parametrize(("items", "outcome"), [([1], "empty"), ([1, 2], "ok")])
def test_a_run_is_empty_if_no_turn_had_anything_to_send(items, outcome, ran, mail, actor):
    send = "{id: send, if: item == 2, deliver: {connection: mail, to: a@example.com, subject: Hi, body: Hi}}"
    run = ran(f"steps: [{{id: each, for_each: {items}, steps: [{send}]}}]")
    approve_all(actor)
    assert state(run) == ("completed", outcome)


def test_a_loop_that_would_pass_the_limit_of_checkpoints_is_refused_before_it_begins(ran):
    body = ", ".join(f"{{id: s{number}, set: {{n: 1}}}}" for number in range(5))
    run = ran(f"steps: [{{id: each, for_each: 'range(10000) | list', on_error: continue, steps: [{body}]}}]")
    assert (state(run)[0], run.error_code, run.checkpoints.count()) == ("failed", "too_many_checkpoints", 1)
