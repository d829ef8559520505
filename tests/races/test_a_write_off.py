from functools import partial

import pytest

from ledger import entries, reconciliation, reports, reservations, write_offs
from synapse.errors import Conflict
from tests.support.ledger import reserve, worth
from tests.support.races import both_ways, overtaken

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def estimated(organization, clock):
    entries.estimate(held := reserve(organization, 2))
    return held


def write_off(actor):
    write_offs.write_off(actor, write_offs.Selection.of(actor), reason="Not billed")


@both_ways
def test_against_a_late_settlement_the_estimate_is_taken_back_once(actor, estimated, monkeypatch, locked):
    if not locked:
        monkeypatch.setattr(reservations, "lock_by_id", lambda organization_id: None)
    settle = partial(entries.settle, estimated, worth(0.5))

    overtaken(monkeypatch, partial(write_off, actor), at=(entries, "write_off"), by=settle).result()

    assert reports.cost_of_runs([estimated.run_id])[estimated.run_id] == (0.5 if locked else -1.5)
    assert (list(reconciliation.faults()) == []) is locked


def test_the_second_of_two_write_offs_finds_nothing_left(actor, estimated, monkeypatch):
    second = overtaken(monkeypatch, partial(write_off, actor), at=(entries, "write_off"), by=partial(write_off, actor))

    assert (type(second.exception()), list(reconciliation.faults())) == (Conflict, [])
