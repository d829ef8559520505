import re

import pytest

from audit.models import Event
from synapse.errors import Conflict
from tests.support.http import Reply
from tests.support.workflows import approve_all, output, state, work
from workflows.models import Approval, Connection, Delivery
from workflows.runs import runs
from workflows.writes import approvals, deliveries

MAIL = {"connection": "mail", "to": "c{{ item }}@example.com", "subject": "No. {{ item }}", "body": "Hi " * 2000}


@pytest.fixture
def ask(publish, start, mail):
    def run(count=3, **step):
        each = {"for_each": list(range(count)), "key": "n{{ item }}", "deliver": MAIL}
        started = start(publish({"steps": [{"id": "send", **(step or each)}], "output": "{{ steps.send }}"}))
        work()
        return started.approvals.first()

    return run


def approve(api, approval, **given):
    return api.post(f"/api/v1/approvals/{approval.pk}/approve/", given)


def test_the_rest_go_and_every_record_says_what_was_left_out(ask, api, smtp_server, admin_as):
    approval = ask()
    answer = approve(api, approval, leave_out=[1, 1]).json()
    work()

    assert (answer["left_out"], smtp_server.recipients) == ([1], ["c0@example.com", "c2@example.com"])
    assert "1 of its 3 messages was left out." in answer["standing"]["sentence"]
    assert state(approval.run) == ("completed", "ok")
    assert output(approval.run)["items"][1] == {"deliveries": [], "count": 0, "left_out": ["c1@example.com"]}
    assert Event.objects.get(action="approval.approved").data["left_out"] == [1]
    left_out = Delivery.objects.get(left_out=True)
    shown = api.get(f"/api/v1/deliveries/{left_out.pk}/").json()
    assert (shown["standing"]["label"], shown["approved_by"], shown["content"]["subject"]) == (
        "Left out",
        None,
        "No. 1",
    )
    admin = admin_as("admin")
    assert "Left out by the approver" in admin.get(f"/admin/workflows/approval/{approval.pk}/change/").text
    assert "Allow it to be sent" not in admin.get(f"/admin/workflows/delivery/{left_out.pk}/change/").text
    told = admin.get("/admin/audit/event/").text
    assert "leaving out 1 of its messages" in told
    assert "so that it is never sent" in told


def test_no_later_run_sends_it_even_if_the_first_was_cancelled(ask, actor, smtp_server):
    first, second = ask(), ask()
    approvals.approve(actor, first, leave_out=[0])
    runs.cancel(actor, first.run)
    approvals.approve(actor, second)
    work()
    Connection.objects.update(writes_need_approval=False)
    ask(4)
    assert smtp_server.recipients == ["c1@example.com", "c2@example.com", "c3@example.com"]
    with pytest.raises(Conflict, match="never sent"):
        deliveries.allow_again(actor, Delivery.objects.get(left_out=True))


def test_what_another_run_has_sent_meanwhile_cannot_be_left_out(ask, actor, api):
    first, second = ask(2), ask(3)
    approvals.approve(actor, first)
    work()
    answer = approve(api, second, leave_out=[1, 2])
    assert (answer.status_code, answer.json()["code"]) == (409, "already_sent")
    assert (Approval.objects.get(pk=second.pk).status, Delivery.objects.count()) == ("pending", 2)


def test_a_run_whose_messages_were_all_left_out_had_nothing_to_send(ask, actor):
    approval = ask(count=2)
    approvals.approve(actor, approval, leave_out=[0, 1])
    work()
    assert state(approval.run) == ("completed", "empty")


def test_a_request_that_is_left_out_is_no_failure(ask, actor, helpdesk, http_server):
    http_server.on("/notes", Reply(201))
    approval = ask(for_each=[1, 2], http={"connection": "helpdesk", "method": "POST", "path": "/notes"})
    approvals.approve(actor, approval, leave_out=[0])
    work()
    first, second = output(approval.run)["items"]
    assert (first["status"], first["left_out"], second["status"]) == (None, ["helpdesk"], 201)
    assert (state(approval.run), len(http_server.requests)) == (("completed", "ok"), 1)


@pytest.mark.parametrize(("positions", "told"), [([], []), ([1], ["b@example.com"])])
def test_a_document_can_read_who_was_left_out(positions, told, publish, start, mail, actor):
    send = {"id": "send", "deliver": {"connection": "mail", "to": "a@example.com, b@example.com", "body": "Hi"}}
    run = start(publish({"steps": [send], "output": ["{{ steps.send.count }}", "{{ steps.send.left_out }}"]}))
    work()
    approvals.approve(actor, run.approvals.get(), leave_out=positions)
    work()
    assert output(run) == [2 - len(told), told]


def test_a_changed_connection_asks_again_only_for_the_rest(ask, actor, smtp_server):
    approvals.approve(actor, ask(), leave_out=[2])
    Connection.objects.update(revision=9)
    work()
    assert len(Approval.objects.get(status="pending").content) == 2
    approve_all(actor)
    assert smtp_server.recipients == ["c0@example.com", "c1@example.com"]


@pytest.mark.parametrize(
    ("count", "positions", "said"),
    [(3, [3], "from 0 to 2"), (3, [-1], "from 0 to 2"), (3, ["c1@example.com"], "integer"), (1, [0], "as a whole")],
)
def test_a_position_that_names_no_message_approves_nothing(count, positions, said, ask, api):
    answer = approve(api, ask(count), leave_out=positions)
    assert (answer.status_code, Approval.objects.get().status) == (400, "pending")
    assert said in answer.text


def test_ticks_are_kept_across_pages_and_searches(ask, admin_as, smtp_server):
    approval, approver = ask(45), admin_as("approver")
    url = f"/admin/workflows/approval/{approval.pk}/change/"

    def press(page, ticks, **button):
        hidden = dict(re.findall(r'type="hidden" name="(left_out|page|found|content_hash)" value="(.*?)"', page))
        return approver.post(url, hidden | {"leave_out": ticks} | button, follow=True).text

    page = approver.get(url).text
    assert page.count('name="leave_out"') == 20
    page = press(page, [3, 4], go="2", comment="Paid today")
    assert "Ticked on other pages: c3@example.com, c4@example.com." in page
    assert "Paid today" in page
    page = press(page, [25], go="search", search=" C4 ")
    assert re.findall(r'name="leave_out" value="(\d+)"( checked)?', page)[:2] == [("4", " checked"), ("40", "")]
    assert Approval.objects.get().status == "pending"
    assert "Approved, with 3 left out." in press(page, [44], answer="approve")
    work()
    assert smtp_server.recipients == [f"c{n}@example.com" for n in range(45) if n not in (3, 25, 44)]
