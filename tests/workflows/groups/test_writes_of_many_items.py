import threading

import pytest
from django.db import connection as database

from tests.support.http import Reply
from tests.support.workflows import approve_all, output, state, work, work_through_retries
from workflows.models import Approval, Connection, Delivery
from workflows.writes import approvals

POST = {"connection": "helpdesk", "method": "POST", "path": "/notes", "body": {"n": "{{ item.n }}"}}


@pytest.fixture
def posted(publish, start, helpdesk):
    def run(items, **beside):
        step = {"id": "post", "for_each": items, "on_error": "continue", "http": POST, **beside}
        started = start(publish({"steps": [step], "output": "{{ steps.post }}"}))
        work()
        return started

    return run


def numbered(count):
    return [{"n": n} for n in range(count)]


def errors(run):
    return [each["error"] and (each["error"]["code"], each["error"].get("status")) for each in output(run)["items"]]


def test_items_that_cannot_be_planned_or_are_refused_fail_alone(posted, actor, http_server):
    http_server.on("/notes", lambda request: Reply(422 if request.json["n"] == 3 else 201))
    run = posted([{"n": 1}, {}, {"n": 3}, {"n": 4}])
    assert len(Approval.objects.get().content) == 3
    approve_all(actor)
    assert errors(run) == [None, ("template_error", None), ("delivery_failed", 422), None]
    assert (state(run), output(run)["failed"], output(run)["items"][3]["status"]) == (("completed", "partial"), 2, 201)
    assert output(run)["items"][2]["error"]["message"].startswith("Item 3 of 4 (n 3): ")
    failed = run.checkpoints.filter(status="failed").order_by("name")
    assert [(each.name, each.details["handled"]) for each in failed] == [("post/item-2", True), ("post/item-3", True)]
    assert [request.json["n"] for request in http_server.requests] == [1, 3, 4]


def test_a_single_write_that_is_refused_gives_its_status(publish, start, helpdesk, http_server, actor):
    http_server.on("/notes", Reply(409))
    step = {"id": "post", "on_error": "continue", "http": POST | {"body": 1}}
    run = start(publish({"steps": [step], "output": "{{ steps.post.error.status }}"}))
    work()
    approve_all(actor)
    assert output(run) == 409


def test_an_item_in_doubt_holds_the_run(posted, actor, http_server):
    http_server.on("/notes", Reply(500), Reply())
    run = posted(numbered(2))
    approve_all(actor)
    assert (state(run), len(http_server.requests)) == (("waiting", "delivery"), 2)


def test_an_outage_that_outlasts_retry_for_fails_the_items_that_were_left(posted, actor, http_server, clock):
    http_server.on("/notes", Reply(), Reply(429))
    run = posted(numbered(3), retry_for="1m")
    approve_all(actor)
    work_through_retries(clock)
    assert [error and error[0] for error in errors(run)] == [None, "delivery_failed", "delivery_failed"]
    assert not Delivery.objects.filter(status="pending").exists()


def test_of_two_items_with_one_key_and_different_content_the_second_fails(posted, actor, http_server):
    http_server.on("/notes", Reply())
    run = posted([{"id": 1, "n": 1}, {"id": 1, "n": 2}, {"id": 1, "n": 1}], key="{{ item.id }}")
    approve_all(actor)
    assert errors(run) == [None, ("duplicate_key", None), None]
    assert [request.json for request in http_server.requests] == [{"n": 1}]


def test_max_concurrent_sends_that_many_at_once_and_keeps_the_order(transactional_db, posted, actor, http_server):
    together, under_way, peaks = threading.Barrier(4, timeout=20), set(), []

    def answer(request):
        under_way.add(request.json["n"])
        peaks.append(len(under_way))
        together.wait()
        under_way.remove(request.json["n"])
        return Reply(json=request.json)

    http_server.on("/notes", answer)
    run = posted(numbered(12), max_concurrent=4)
    approve_all(actor)
    assert ([each["json"] for each in output(run)["items"]], max(peaks)) == (numbered(12), 4)


def test_sends_at_once_wait_out_an_outage_and_each_arrives_once(transactional_db, posted, actor, http_server, clock):
    arrived, back_at = [], clock.now().timestamp() + 30

    def answer(request):
        if clock.now().timestamp() < back_at:
            return Reply(429)
        arrived.append(request.json["n"])
        return Reply()

    http_server.on("/notes", answer)
    run = posted(numbered(9), max_concurrent=3, retry_for="10m")
    approve_all(actor)
    work_through_retries(clock)
    assert (state(run), sorted(arrived)) == (("completed", "ok"), list(range(9)))


def rows_read():
    with database.cursor() as cursor:
        cursor.execute(
            """
            SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class
            WHERE oid = ANY (%(tables)s::regclass[])
                OR oid IN (SELECT indexrelid FROM pg_index WHERE indrelid = ANY (%(tables)s::regclass[]))
            """,
            {"tables": ["workflows_delivery", "workflows_approval"]},
        )
        return int(cursor.fetchone()[0])


def test_a_turn_reads_no_other_turns_approvals_or_deliveries(publish, start, helpdesk, http_server, actor):
    http_server.on("/notes", lambda request: Reply(400 if request.json["n"] % 2 else 200))
    with database.cursor() as cursor:
        cursor.execute("SET LOCAL enable_seqscan = off")  # As it would be for tables of a real size.
        cursor.execute("TRUNCATE workflows_approval CASCADE")  # Earlier tests leave statistics and dead entries.

    def cost(count):
        loop = {"id": "each", "for_each": numbered(count), "on_error": "continue"}
        before, run = rows_read(), start(publish({"steps": [loop | {"steps": [{"id": "post", "http": POST}]}]}))
        work()
        for number in range(count):
            asked = Approval.objects.filter(run=run, step=f"each/item-{number + 1}/post").get()
            (approvals.approve if number % 3 else approvals.reject)(actor, asked)
            work()
        assert state(run) == ("completed", "partial")
        return rows_read() - before

    few = cost(6)
    assert cost(24) < 4 * few * 1.3


def test_a_connection_that_is_gone_fails_each_item(publish, start, helpdesk):
    step = {"id": "post", "for_each": numbered(2), "on_error": "continue", "http": POST}
    run = start(publish({"steps": [step], "output": "{{ steps.post }}"}))
    Connection.objects.update(key="renamed")
    work()
    assert (state(run), errors(run)) == (("completed", "partial"), [("connection_missing", None)] * 2)


def test_a_connection_that_is_closed_part_way_fails_the_items_that_were_left(posted, actor, http_server, clock):
    http_server.on("/notes", Reply(201), Reply(429))
    run = posted(numbered(3))
    approve_all(actor)
    Connection.objects.update(allowed_workflows=["another"])
    work_through_retries(clock)
    assert errors(run) == [None, ("connection_refused", None), ("connection_refused", None)]
    assert (output(run)["items"][0]["status"], Delivery.objects.filter(status="pending").count()) == (201, 0)


def test_a_redirected_post_that_only_reads_is_not_called_a_write(posted, http_server, helpdesk):
    Connection.objects.update(config=helpdesk.config | {"read_paths": ["/notes"]})
    http_server.on("/notes", Reply(307, headers={"Location": "/elsewhere"}))
    run = posted(numbered(1), http=POST | {"read": True})
    assert "Synapse follows no redirect of this POST request." in output(run)["items"][0]["error"]["message"]
