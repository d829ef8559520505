"""A bulk decision holds many root runs. Each race is over the last, which is not the one that it waits for."""

from functools import partial

import pytest
from django.db import transaction

from audit.models import Event
from synapse.errors import Conflict
from tests.support.races import both_ways, overtaken, unlock
from tests.support.workflows import state, work
from workflows.models import Approval
from workflows.runs import root_locks, runs
from workflows.transitions import approvals as transitions
from workflows.writes import approvals

pytestmark = pytest.mark.django_db(transaction=True)

LETTER = "steps: [{id: send, deliver: {connection: mail, to: ann@example.com, subject: Hi, body: B}}]"


@pytest.fixture
def pending(publish, start, mail, clock):
    version = publish(LETTER)
    for _ in range(3):
        start(version)
    work()
    return list(Approval.objects.select_related("run").order_by("pk"))


@pytest.fixture
def approve_all_against(pending, actor, monkeypatch, locked):
    if not locked:
        unlock(monkeypatch)
    approve_all = partial(approvals.decide_many, actor, pending, approved=True)
    return lambda other: overtaken(monkeypatch, approve_all, at=(transitions, "decide"), by=other)


def answers(approval):
    given = Event.objects.filter(subject_id=approval.pk).exclude(action="approval.requested").order_by("pk")
    return [action.removeprefix("approval.") for action in given.values_list("action", flat=True)]


@both_ways
def test_against_a_single_rejection_there_is_one_answer(pending, actor, approve_all_against, locked):
    rejection = approve_all_against(partial(approvals.reject, actor, pending[-1]))

    assert isinstance(rejection.exception(), Conflict) is locked
    assert answers(pending[-1]) == (["approved"] if locked else ["rejected", "approved"])


@both_ways
def test_against_a_cancel_no_ended_run_is_approved(pending, actor, approve_all_against, smtp_server, locked):
    approve_all_against(partial(runs.cancel, actor, pending[-1].run)).result()
    work()

    assert answers(pending[-1]) == (["approved"] if locked else ["cancelled", "approved"])
    assert (state(pending[-1].run), len(smtp_server.messages)) == (("cancelled", "cancelled"), 2)


@both_ways
def test_against_expiry_there_is_one_answer(pending, approve_all_against, clock, smtp_server, locked):
    def expire():
        clock.advance("24h")
        work()

    approve_all_against(expire).result()
    work()

    assert answers(pending[-1]) == (["approved"] if locked else ["expired", "approved"])
    assert len(smtp_server.messages) == (3 if locked else 0)


def test_what_was_decided_while_it_waited_is_refused(pending, actor, monkeypatch):
    reject = partial(approvals.reject, actor, pending[0])
    approve_all = partial(approvals.decide_many, actor, pending, approved=True)

    refused = overtaken(monkeypatch, reject, at=(transitions, "decide"), by=approve_all).result()

    assert refused == {str(pending[0].pk): "This is already rejected."}
    assert [answers(each) for each in pending] == [["rejected"], ["approved"], ["approved"]]


def test_a_second_root_that_someone_holds_is_not_waited_for(pending, actor, monkeypatch):
    monkeypatch.setattr(root_locks, "PATIENCE_SECONDS", 0.05)

    @transaction.atomic
    def hold():
        runs.lock(pending[-1].run)
        approvals.hash_of("")

    approve_all = partial(approvals.decide_many, actor, pending, approved=True)
    refused = overtaken(monkeypatch, hold, at=(approvals, "hash_of"), by=approve_all).result()

    assert refused == {str(pending[-1].pk): root_locks.busy().message}
    assert [answers(each) for each in pending] == [["approved"], ["approved"], []]
