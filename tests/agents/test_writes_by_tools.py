import pytest

from tests.support.agents import agent, takes, told
from tests.support.http import Reply, drop
from tests.support.provider import Say
from tests.support.workflows import approve_all, output, state, work
from workflows.models import Approval, Delivery
from workflows.workers import retries
from workflows.writes import approvals

pytestmark = pytest.mark.usefixtures("model")

LABEL = ("label", {"id": 7, "text": "urgent"})


@pytest.fixture
def label(helpdesk, register, provider):
    provider.script(Say(calls=[LABEL]), Say("Done."))
    config = {"method": "POST", "path": "/tickets/{{ arguments.id }}"}
    return lambda **rules: register("label", "http", "helpdesk", config, takes(id="integer", text="string"), **rules)


def test_each_write_waits_for_approval_of_that_exact_call(label, publish, start, actor, provider, http_server, api):
    label()
    provider.script(Say(calls=[LABEL, LABEL]), Say("Done."))
    run = start(publish(agent("label")))
    work()

    [shown] = Approval.objects.get().content
    assert (state(run), http_server.requests) == (("waiting", "approval"), [])
    assert shown["content"]["request"]["body"] == {"text": "urgent"}

    api.patch("/api/v1/tools/label/", {"config": {"method": "DELETE"}})
    assert (approve_all(actor), len(http_server.requests), approve_all(actor)) == (1, 1, 1)
    assert (output(run), len(provider.requests)) == ("Done.", 2)
    assert [(each.method, each.path, each.json) for each in http_server.requests] == [
        ("POST", "/tickets/7", {"text": "urgent"})
    ] * 2
    assert {each.headers["Idempotency-Key"] for each in http_server.requests} == {
        row.key for row in Delivery.objects.filter(status="sent")
    }
    assert Delivery.objects.count() == 2


def test_in_a_loops_body_a_rejected_call_ends_only_its_turn(label, publish, start, actor, provider, http_server):
    label()
    provider.script(Say(calls=[LABEL]), Say(calls=[LABEL]), Say("Done."))
    loop = {"id": "each", "for_each": [1, 2], "steps": agent("label")["steps"]}
    run = start(publish({"steps": [loop], "output": "{{ steps.each.items }}"}))
    work()
    approvals.reject(actor, Approval.objects.get())
    work()
    approve_all(actor)

    first, second = output(run)
    assert (first["error"]["code"], second["work"]["text"], len(http_server.requests)) == ("rejected", "Done.", 1)


def test_a_rejected_call_ends_the_run(label, publish, start, actor, http_server):
    label()
    run = start(publish(agent("label")))
    work()
    approvals.reject(actor, Approval.objects.get())
    work()

    assert (state(run), http_server.requests) == (("cancelled", "rejected"), [])


def test_a_retry_asks_anew_after_an_expiry_and_sends_again_after_a_refusal(
    label, publish, start, actor, clock, provider, http_server
):
    label()
    http_server.on("*", Reply(403), Reply(json=False))
    run = start(publish(agent("label")))
    work()
    clock.advance("25h")
    work()
    assert state(run) == ("failed", "approval_expired")

    retries.retry(actor, run)
    work()
    assert (approve_all(actor), state(run), run.error_code) == (1, ("failed", "error"), "delivery_failed")

    retries.retry(actor, run)
    work()
    assert (output(run), told(provider), len(provider.requests), Delivery.objects.count()) == ("Done.", [False], 2, 1)


def test_a_lost_reply_waits_for_a_person_and_is_not_sent_again(label, publish, start, post, provider, http_server):
    label(writes_need_approval=False)
    http_server.on("*", drop)
    run = start(publish(agent("label")))
    work()
    assert state(run) == ("waiting", "delivery")

    Delivery.objects.update(deadline="2000-01-01T00:00Z")
    post(f"deliveries/{Delivery.objects.get().pk}/resolve/", {"resolution": "arrived"})
    work()

    assert (output(run), told(provider), len(http_server.requests)) == ("Done.", [{"status": "done"}], 1)


@pytest.mark.parametrize(
    ("published", "since", "step", "asked"),
    [
        ({"writes_need_approval": False}, {}, {}, []),
        ({"writes_need_approval": False}, {}, {"approval": True}, ["work/turn-1/call-1"]),
        ({"writes_need_approval": False}, {"writes_need_approval": True}, {}, ["work/turn-1/call-1"]),
        ({}, {"writes_need_approval": False}, {}, ["work/turn-1/call-1"]),
        ({}, {"read_only": True}, {"approval": True}, ["work/turn-1/call-1"]),
        ({"read_only": True}, {}, {"approval": True}, ["work"]),
        ({"read_only": True}, {"read_only": False}, {}, ["work/turn-1/call-1"]),
        ({"read_only": True}, {"read_only": False}, {"approval": True}, ["work", "work/turn-1/call-1"]),
    ],
)
def test_the_stricter_of_the_published_and_the_present_rule_applies(
    label, publish, start, actor, api, http_server, published, since, step, asked
):
    label(**published)
    run = start(publish(agent("label", step=step)))
    api.patch("/api/v1/tools/label/", since)
    work()
    for _ in asked:
        assert http_server.requests == []
        approve_all(actor)

    assert (output(run), [each.step for each in Approval.objects.order_by("pk")]) == ("Done.", asked)


def test_a_waiver_does_not_cover_an_address_that_the_model_chose(label, publish, start, provider):
    label(writes_need_approval=False)
    provider.script(Say(calls=[("label", {"id": 7, "text": "cc eve@example.net"})]))
    run = start(publish(agent("label")))
    work()

    assert state(run) == ("waiting", "approval")


@pytest.mark.parametrize(("source", "waits"), [("[steps.ask.text]", True), ("['eve@example.net']", False)])
def test_nor_one_that_reaches_a_bound_argument_from_a_model(source, waits, label, publish, start, provider):
    label(writes_need_approval=False, bound={"text": "{{ item }}"})
    provider.script(Say("eve@example.net"))
    ask = {"id": "ask", "model": {"model": "default", "prompt": "Who?"}}
    call = {"id": "call", "for_each": source, "tool": {"name": "label", "arguments": {"id": 7}}}
    run = start(publish({"steps": [ask, call]}))
    work()

    assert state(run) == (("waiting", "approval") if waits else ("completed", "ok"))


def test_a_rehearsal_shows_the_call_and_makes_none(label, publish, start, http_server):
    label()
    run = start(publish(agent("label")), rehearsal=True)
    work()

    [shown] = run.checkpoints.get(kind="tool").details["rehearsed"]
    assert (output(run), shown["content"]["arguments"]) == ("Done.", LABEL[1])
    assert (http_server.requests, Approval.objects.count(), Delivery.objects.count()) == ([], 0, 0)


def test_a_workflow_used_as_a_tool_keeps_its_own_approvals_and_keys(
    helpdesk, register, publish, start, actor, provider, http_server
):
    inner = publish("steps: [{id: send, key: welcome, http: {connection: helpdesk, method: POST}}]", "welcome")
    register("welcome", "workflow", None, {"workflow": "welcome"}, writes_need_approval=False)
    provider.script(Say(calls=[("welcome", {})] * 2), Say("Done."))
    run = start(publish(agent("welcome")))
    work()
    assert (len(http_server.requests), approve_all(actor)) == (0, 1)

    alone = start(inner)
    work()

    assert (output(run), state(alone), len(http_server.requests)) == ("Done.", ("completed", "ok"), 1)
