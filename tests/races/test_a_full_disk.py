"""Postgres has no room, under a real worker."""

import threading

import psycopg
import pytest
from django import db

from ledger.models import Entry, Reservation
from synapse.database import outages, space
from tests.support.http import Reply
from tests.support.processes import wait_until
from tests.support.provider import Say, make_model
from tests.support.workflows import approve_all, output, state, work
from workflows.engine import claims
from workflows.engine.interruptions import HandBack
from workflows.models import Delivery, Run

TWO_REQUESTS = """
steps:
  - {id: first, model: {model: default, prompt: One}}
  - {id: second, model: {model: default, prompt: Two}}
output: "{{ steps.first.text }} {{ steps.second.text }}"
"""
FULL = "The database's disk is full: could not extend file"
KEPT = "It is kept until it can be."


def all_completed():
    return not Run.objects.exclude(status="completed").exists()


@pytest.mark.parametrize("tables", [["workflows_checkpoint"], []], ids=["only large writes fail", "all writes fail"])
def test_answers_in_hand_are_stored_later_and_nothing_more_is_paid_for_meanwhile(
    processes, full_disk, organization, provider, publish, start, tables
):
    together = threading.Barrier(3, action=lambda: full_disk.fill(*tables))

    def answer_once_the_disk_is_full(request):
        together.wait(60)
        return Say("Kept.")

    make_model(organization, provider)
    provider.script(*[answer_once_the_disk_is_full] * 3, Say("Later."))
    version = publish(TWO_REQUESTS)
    runs = [start(version) for _ in range(5)]
    worker = processes.start("worker", "--concurrency", "3")

    wait_until(lambda: worker.output.count(KEPT) == 3)
    worker.wait_for_output("No run starts, and no call is made")
    assert FULL in worker.output
    assert len(provider.requests) == 3

    full_disk.free()

    wait_until(all_completed)
    assert sorted(map(output, runs)) == ["Kept. Later."] * 3 + ["Later. Later."] * 2
    assert (len(provider.requests), {run.crashes for run in runs}) == (10, {0})
    assert (list(Entry.objects.values_list("kind", flat=True)), Reservation.objects.count()) == (["settled"] * 10, 0)


def test_a_worker_that_starts_on_a_full_disk_takes_no_run(processes, full_disk, organization, provider, publish, start):
    make_model(organization, provider)
    run = start(publish(TWO_REQUESTS))
    full_disk.fill("workflows_checkpoint")

    processes.start("worker").wait_for_output(FULL)

    assert (state(run), run.attempt, provider.requests) == (("queued", ""), 0, [])
    full_disk.free()
    wait_until(all_completed)


def test_a_send_that_could_not_be_recorded_is_recorded_later_and_not_left_unknown(
    processes, full_disk, actor, connect, http_server, publish, start, monkeypatch
):
    def accept_as_the_disk_fills(request):
        full_disk.fill()
        return Reply()

    connect("hook", "webhook", {"url": f"{http_server.url}/hook"}, "a-secret-to-sign-with")
    http_server.on("/hook", accept_as_the_disk_fills)
    start(publish("steps: [{id: send, deliver: {connection: hook, body: {n: 1}}}]"))
    work()
    monkeypatch.setattr("tests.support.workflows.work", lambda: None)
    approve_all(actor)

    processes.start("worker").wait_for_output(KEPT)
    full_disk.free()

    wait_until(all_completed, timeout=30)
    assert (Delivery.objects.get().status, len(http_server.requests)) == ("sent", 1)


def test_a_run_about_to_pay_lets_go_if_another_has_found_the_disk_full(publish, start):
    start(publish("steps: [{id: one, set: {ok: true}}]"))
    [claim] = claims.claim(1)

    with space.awaited(), pytest.raises(HandBack):
        claim.confirm()


@pytest.mark.parametrize(
    ("said", "is_full"), [("FATAL:  could not write init file", True), ("FATAL:  sorry, too many clients", False)]
)
def test_the_reason_that_a_connection_is_refused_is_not_lost_in_the_pool(transactional_db, monkeypatch, said, is_full):
    def turn_away(*arguments, **options):
        raise psycopg.OperationalError(f"connection failed: {said}")

    db.connection.close()
    db.connection.close_pool()
    with monkeypatch.context() as patch, pytest.raises(db.OperationalError) as raised:
        patch.setattr(psycopg.Connection, "connect", turn_away)
        patch.setattr(db.connection.pool, "timeout", 1)
        db.connection.ensure_connection()
    space.require_room()

    assert said in outages.cause(raised.value)
    assert outages.is_disk_full(raised.value) == is_full


def refuse(condition):
    with db.connection.cursor() as cursor:
        cursor.execute(f"DO $$ BEGIN RAISE {condition} USING MESSAGE = 'planted content'; END $$")


@pytest.mark.parametrize("condition", ["program_limit_exceeded", "unique_violation", "deadlock_detected"])
def test_a_fault_of_the_statement_is_not_waited_out_or_quoted(transactional_db, condition):
    with pytest.raises(db.Error) as raised:
        outages.outlast(lambda: refuse(condition), sleep=lambda seconds: pytest.fail("It waited."))

    assert "planted" not in outages.cause(raised.value)


def test_a_statement_too_large_for_postgres_fails_its_run_and_is_not_tried_for_ever(
    transactional_db, publish, start, monkeypatch
):
    run = start(publish("steps: [{id: one, set: {ok: true}}]"))
    monkeypatch.setattr("workflows.workers.runner._play", lambda execution: refuse("program_limit_exceeded"))

    work()

    assert (state(run), run.error_code) == (("failed", "error"), "internal_error")
