"""One transaction is held open while another connection asks for the same room."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, transaction

from ledger import entries, reconciliation, reports, reservations
from ledger.reservations import BudgetBusy, Denied
from synapse import clock
from tests.support.ledger import make_budget, reserve, worth
from tests.support.processes import wait_until
from tests.support.races import someone_waits

pytestmark = pytest.mark.django_db(transaction=True)


def try_to_reserve(organization, usd, **subjects):
    try:
        return reserve(organization, usd, **subjects)
    except (BudgetBusy, Denied):
        return None
    finally:
        connection.close()


@pytest.mark.parametrize("first", ["a reservation", "a new budget"])
@pytest.mark.parametrize("locked", [True, False], ids=["locked", "control without the lock"])
def test_only_the_lock_keeps_a_second_request_out(organization, monkeypatch, first, locked):
    if not locked:
        monkeypatch.setattr(reservations, "LOCK", "SELECT 1;")
    steps = [lambda: make_budget(organization, usd=1), lambda: reserve(organization, 1)]
    committed, held_open = steps if first == "a reservation" else reversed(steps)
    committed()

    with ThreadPoolExecutor(1) as pool, transaction.atomic():
        held_open()
        second = pool.submit(try_to_reserve, organization, 1)
        wait_until(lambda: second.done() or someone_waits())

    assert (second.result() is None) == locked


def test_two_hundred_threads_that_reserve_and_settle_stop_at_the_limit(organization):
    budget = make_budget(organization, period="total", usd=150)

    def request(number):
        if reservation := try_to_reserve(organization, 1, tenant=number % 7, workflow=number % 3):
            entries.settle(reservation, worth(1))
            connection.close()
        return bool(reservation)

    with ThreadPoolExecutor(200) as pool:
        assert sum(pool.map(request, range(400))) == 150
    assert reports.standings(budget, now=clock.now())[0].spent_usd == 150
    assert list(reconciliation.faults()) == []
