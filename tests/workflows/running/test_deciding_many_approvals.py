import re
from collections import Counter

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from audit.models import Event
from synapse.accounts.models import Tenant
from tests.support.workflows import state, work
from workflows.models import Approval, Connection, Run
from workflows.writes import approvals

SEND = {"id": "send", "deliver": {"connection": "mail", "to": "a@example.com", "subject": "S", "body": "B"}}


@pytest.fixture
def ask(publish, start, mail, organization, clock):
    """Leave this many approvals pending: of a run each, or of the children of one fan-out."""

    def make(count, *, fans_out=False):
        if fans_out:
            for number in range(count):
                Tenant.objects.get_or_create(organization=organization, key=f"t{number}")
            start(publish({"scope": "tenant", "fan_out": {}, "steps": [SEND]}, f"each-{count}"))
        else:
            version = publish({"steps": [SEND]}, f"plain-{count}")
            for _ in range(count):
                start(version)
        work()
        return list(Approval.objects.filter(status="pending").order_by("pk"))

    return make


@pytest.mark.parametrize("fans_out", [False, True], ids=["runs", "a fan-out"])
@pytest.mark.parametrize("answer", ["approve", "reject"])
@pytest.mark.parametrize("place", ["api", "admin"])
def test_more_approvals_take_no_more_queries_and_no_content_is_read(
    ask, api, admin_as, smtp_server, place, answer, fans_out
):
    browser, counts = admin_as("approver"), []
    browser.get("/admin/workflows/approval/")
    api.get("/api/v1/approvals/")
    for size in (2, 6):
        ids = [str(each.pk) for each in ask(size, fans_out=fans_out)]
        with CaptureQueriesContext(connection) as queries:
            if place == "api":
                api.post(f"/api/v1/approvals/{answer}/", {"ids": ids, "comment": "Read"})
            else:
                browser.post("/admin/workflows/approval/", {"ticked": ids, "answer": answer, "comment": "Read"})
        counts.append(len(queries))
        assert not [each for each in queries if re.search(r'"workflows_approval"\."content"', each["sql"])]
        work()

    status = "approved" if answer == "approve" else "rejected"
    assert counts[0] == counts[1]
    assert list(Approval.objects.values_list("status", "comment")) == [(status, "Read")] * 8
    events = Event.objects.filter(action=f"approval.{status}").values_list("subject_id", flat=True)
    assert Counter(events) == {str(each.pk): 1 for each in Approval.objects.all()}
    assert not Run.objects.filter(status__in=Run.ACTIVE).exists()
    assert len(smtp_server.messages) == (8 if answer == "approve" else 0)


def test_each_refusal_has_its_own_reason_and_the_rest_are_decided(ask, actor, clock):
    pending = fine, decided, expired, others, own, outdated, stopping = ask(7)
    approvals.reject(actor, decided)
    Approval.objects.filter(pk=expired.pk).update(expires_at=clock.now())
    Approval.objects.filter(pk=others.pk).update(approvers=["bo@example.com"])
    actor.organization.forbid_self_approval = True
    Run.objects.exclude(pk=own.run_id).update(started_by=None)
    Approval.objects.filter(pk=outdated.pk).update(connection_revision=Connection.objects.get().revision + 1)
    Run.objects.filter(pk=stopping.run_id).update(stop_requested="cancelled")

    refused = approvals.decide_many(actor, [*pending, fine], approved=True, if_current=True)

    assert [refused.get(str(each.pk)) for each in pending] == [
        None,
        "This is already rejected.",
        "This has expired.",
        "Only bo@example.com can decide this.",
        "You started this run, so someone else must approve it.",
        'The connection "mail" was changed after this was asked.',
        "Its run is being stopped.",
    ]
    assert list(Run.objects.filter(status="queued")) == [fine.run]
    assert Event.objects.filter(action="approval.approved").count() == 1


def test_a_runs_first_rejection_closes_its_other_approvals(ask, actor):
    first, second = ask(2)
    Approval.objects.filter(pk=second.pk).update(run=first.run, step="another")

    refused = approvals.decide_many(actor, Approval.objects.all(), approved=False)

    assert (refused, state(first.run)) == ({str(second.pk): "This is already cancelled."}, ("cancelled", "rejected"))
