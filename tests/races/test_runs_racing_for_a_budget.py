"""Fifty runs on real workers. Each request reserves and costs $0.10, and the budget fits seventeen."""

import threading
from collections import Counter

import pytest
from django.db import connection
from django.db.models.functions import Now

from ledger import reconciliation, reports
from ledger.models import Entry, Reservation
from synapse import clock
from tests.support.ledger import make_budget
from tests.support.processes import wait_until
from tests.support.provider import Say, make_model
from workflows.models import Run

RUNS, FITS = 50, 17
ANSWER = Say("Done.", output_tokens=100)

DIES_AT = """
import os, pkgutil, signal, sys, django
from django.core.management import call_command
django.setup()
setattr(pkgutil.resolve_name(sys.argv[1]), sys.argv[2], lambda *_: os.kill(os.getpid(), signal.SIGKILL))
call_command("worker", concurrency=1)
"""


@pytest.fixture
def slow_reservations(transactional_db):
    """Widen the gap between a check and its commit, so that without the lock the race is always lost."""
    with connection.cursor() as cursor:
        cursor.execute("ALTER TABLE ledger_reservation ADD CONSTRAINT slow CHECK (pg_sleep(0.1) IS NOT NULL)")
    yield
    with connection.cursor() as cursor:
        cursor.execute("ALTER TABLE ledger_reservation DROP CONSTRAINT slow")


@pytest.fixture
def fifty_runs(processes, organization, provider, publish, start):
    make_model(organization, provider, prices=(0, 1000))
    provider.script(ANSWER)
    version = publish("steps: [{id: ask, model: {model: default, prompt: Go, max_tokens: 100}}]")
    for _ in range(RUNS):
        start(version)


def outcomes_at_the_end(budget):
    wait_until(lambda: not Run.objects.filter(status__in=Run.ACTIVE).exists(), timeout=180, interval=0.2)
    assert reports.standings(budget, now=clock.now())[0].spent_usd == budget.limit_usd
    assert (Reservation.objects.count(), list(reconciliation.faults())) == (0, [])
    return Counter(Run.objects.values_list("outcome", flat=True))


def test_the_provider_sees_exactly_as_many_requests_as_fit(
    slow_reservations, fifty_runs, processes, organization, provider
):
    budget = make_budget(organization, period="total", usd="1.70")
    for _ in range(3):
        processes.start("worker", "--concurrency", 16)

    assert outcomes_at_the_end(budget) == {"ok": FITS, "budget_denied": RUNS - FITS}
    assert len(provider.requests) == FITS
    processes.run("ledger_reconcile")


def test_a_budget_made_mid_race_counts_the_requests_under_way(fifty_runs, processes, organization, provider):
    budget_exists = threading.Event()
    provider.script(ANSWER, ANSWER, ANSWER, lambda request: budget_exists.wait(120) and ANSWER)
    for _ in range(2):
        processes.start("worker", "--concurrency", 6)
    provider.wait_for(9, timeout=120)

    budget = make_budget(organization, period="total", usd="1.70")
    budget_exists.set()

    assert outcomes_at_the_end(budget) == {"ok": FITS, "budget_denied": RUNS - FITS}
    assert len(provider.requests) == FITS


def test_workers_killed_between_reserve_call_and_settle_overspend_nothing(
    fifty_runs, processes, organization, provider
):
    budget = make_budget(organization, period="total", usd="1.70")
    doomed = [
        processes.python("-c", DIES_AT, "workflows.llm.exchange:Exchange", "send"),  # Reserved, and not sent.
        processes.python("-c", DIES_AT, "ledger.entries", "settle"),  # Answered, and not settled.
    ]
    assert [worker.finish() for worker in doomed] == [-9, -9]
    in_the_call = processes.start("worker", "--concurrency", 1)
    provider.script(lambda request: in_the_call.kill(), ANSWER)
    assert in_the_call.finish() == -9
    assert (Reservation.objects.count(), len(provider.requests)) == (3, 2)

    Run.objects.filter(status="running").update(lease_expires_at=Now())
    for _ in range(2):
        processes.start("worker", "--concurrency", 16)

    assert outcomes_at_the_end(budget) == {"ok": FITS - 3, "budget_denied": RUNS - FITS + 3}
    assert Counter(Entry.objects.values_list("kind", flat=True)) == {"settled": FITS - 3, "estimated": 3}
    assert len(provider.requests) == FITS - 1
