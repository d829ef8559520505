from datetime import timedelta

import pytest

from ledger.models import Entry
from synapse import clock as product_clock
from tests.support.http import Reply
from tests.support.provider import Say, make_model
from tests.support.smtp import ACCEPT
from tests.support.workflows import approve_all, output, state, work, work_through_retries
from workflows.models import Checkpoint, Connection, Delivery, Gate, Run
from workflows.outages import gates
from workflows.runs import runs
from workflows.writes import deliveries

ASK = "steps: [{id: ask, model: {model: default, prompt: Hello}}]\n"
READ = "steps: [{id: read, http: {connection: helpdesk, path: /tickets}}]\n"
MAIL = "steps: [{id: send, deliver: {connection: mail, to: [a@example.com, b@example.com], subject: Hi, body: Hi}}]"
POST = "steps: [{id: post, http: {connection: helpdesk, method: POST, path: /notes}}]"
DONE = ("completed", "ok")


def until(time, down, up):
    """Answer one way before a time of day, and another from then on."""
    return lambda request: (down if f"{product_clock.now():%H:%M:%S}" < time else up)(request)


def states(some):
    return {state(run) for run in some}


def ended_at(run):
    run.refresh_from_db()
    return f"{run.finished_at:%H:%M:%S}"


def test_scheduled_runs_wait_out_an_outage_while_one_call_at_a_time_probes(
    organization, provider, publish, planned, pass_time
):
    make_model(organization, provider)
    provider.script(until("09:02:00", Reply(503), Say("Hello.")))
    some = planned(publish(ASK), 30)

    pass_time("09:01:59")
    assert states(some) == {("waiting", "retry")}
    assert len(provider.requests) <= 12
    assert max(run.attempt for run in some[15:]) == 1  # Those at the back of the line are never woken.
    assert some[-1].waiting_detail == (
        'The connection "default" is paused for the model "default". Its service is down. The run will go on by itself.'
    )

    pass_time()
    assert states(some) == {DONE}
    assert max(map(ended_at, some)) < "09:03:10"
    assert not any("retry_until" in each.details for each in Checkpoint.objects.all())


def test_a_server_that_cannot_be_reached_is_waited_for(helpdesk, http_server, publish, planned, pass_time):
    Connection.objects.update(config={"url": "http://127.0.0.1:1"})
    [run] = planned(publish(READ))
    pass_time("09:20")
    assert state(run) == ("waiting", "retry")
    Connection.objects.update(config=helpdesk.config)
    pass_time()
    assert state(run) == DONE


@pytest.mark.parametrize(
    ("document", "cron", "ends"),
    [
        (READ, "0 9 * * *", "10:00:00"),
        (READ, "*/10 * * * *", "09:09:45"),  # Before the next planned time.
        (READ + "limits: {retry_for: 75m}", "*/10 * * * *", "10:15:00"),  # Past that, and past the usual hour.
        (READ.replace("id: read", "id: read, retry_for: 5m") + "limits: {retry_for: 3h}", "0 9 * * *", "09:05:00"),
    ],
)
def test_runs_give_up_at_the_end_of_retry_for(document, cron, ends, helpdesk, http_server, publish, planned, pass_time):
    http_server.on("/tickets", Reply(503, body="About tenant 7"))
    some = planned(publish(document), 4, cron=cron)
    pass_time()
    assert {(state(run), run.error_code) for run in some} == {(("failed", "error"), "server_error")}
    assert all(ends <= ended_at(run) <= ends[:-1] + "9" for run in some)
    assert all(run.error.endswith("could not wait any longer (retry_for).") for run in some)
    assert "tenant 7" not in some[-1].error  # It made no call, and is not told what another was.


def test_a_service_that_comes_back_in_the_last_second_is_in_time(helpdesk, http_server, publish, planned, pass_time):
    http_server.on("/tickets", until("09:59:59", Reply(503), Reply()))
    some = planned(publish(READ), 5)
    pass_time()
    assert states(some) == {DONE}


def test_a_wait_that_is_longer_than_retry_for_is_not_sat_out(helpdesk, http_server, publish, planned, pass_time):
    http_server.on("/tickets", Reply(429, headers={"Retry-After": 1200}))
    [run] = planned(publish(READ + "limits: {retry_for: 10m}"))
    pass_time()
    assert (state(run), ended_at(run), len(http_server.requests)) == (("failed", "error"), "09:00:00", 1)


def test_a_run_started_by_hand_makes_three_quick_attempts_whatever_is_paused(
    helpdesk, http_server, publish, planned, start, clock, pass_time
):
    http_server.on("/tickets", Reply(503))
    version = publish(READ)
    [scheduled] = planned(version)
    pass_time("09:10")
    by_hand = start(version)
    pass_time("09:10:15")
    assert state(by_hand) == ("failed", "error")
    assert by_hand.error.endswith("(tried 3 times)")

    http_server.on("/tickets", Reply())
    start(version)
    work()
    assert Gate.objects.get().paused_since is None  # Its answer ends the pause for all.
    pass_time()
    assert state(scheduled) == DONE


def test_a_run_started_by_hand_waits_if_its_document_says_so(helpdesk, http_server, publish, start, clock, pass_time):
    http_server.on("/tickets", until("08:05:00", Reply(503), Reply(json={"ok": True})))
    run = start(publish(READ + "limits: {retry_for: 10m}\noutput: '{{ steps.read.json.ok }}'"))
    pass_time()
    assert output(run) is True


def test_retry_for_of_zero_makes_a_scheduled_run_fail_quickly(helpdesk, http_server, publish, planned, clock):
    http_server.on("/tickets", Reply(503))
    [run] = planned(publish(READ + "limits: {retry_for: 0s}"))
    work_through_retries(clock)
    assert (state(run), len(http_server.requests)) == (("failed", "error"), 3)


def test_an_exhausted_quota_is_not_waited_for(organization, provider, publish, planned, pass_time):
    make_model(organization, provider)
    error = {"type": "insufficient_quota", "code": "insufficient_quota", "message": "You exceeded your current quota."}
    provider.script(Reply(429, json={"error": error}))
    [run] = planned(publish(ASK))
    pass_time()
    assert (state(run), run.error_code, Gate.objects.count()) == (("failed", "error"), "provider_quota", 0)


def test_attempts_that_may_be_billed_stay_three_and_are_spread(organization, provider, publish, planned, pass_time):
    make_model(organization, provider)
    times = []
    provider.script(lambda request: times.append(f"{product_clock.now():%H:%M}") or Reply(502))
    [run] = planned(publish(ASK))
    pass_time()
    assert (state(run), times) == (("failed", "error"), ["09:00", "09:03", "10:00"])


def test_a_person_can_have_a_spread_attempt_made_early(helpdesk, http_server, publish, planned, pass_time):
    http_server.on("/tickets", Reply(502), Reply(502), Reply())
    [run] = planned(publish(READ))
    pass_time("09:10")
    gates.reopen(helpdesk)
    pass_time("09:11")
    assert state(run) == DONE


def test_a_run_that_reaches_a_worker_late_does_not_give_up_on_old_word(
    helpdesk, http_server, publish, planned, pass_time, clock
):
    http_server.on("/tickets", Reply(503))
    some = planned(publish(READ + "limits: {retry_for: 1m}"), 3)
    pass_time("09:00:30")
    clock.set("09:01:10")
    Gate.objects.update(refused_at=clock.now())  # As another run's probe leaves it.
    http_server.on("/tickets", Reply())
    clock.set("09:03")
    pass_time()
    assert states(some) == {DONE}


def test_a_receiver_that_drops_second_copies_is_probed_each_minute(helpdesk, http_server, publish, planned, pass_time):
    Connection.objects.update(writes_need_approval=False, deduplicates_for=timedelta(days=7))
    http_server.on("/notes", until("09:08:00", Reply(502), Reply()))
    some = planned(publish("steps: [{id: post, http: {connection: helpdesk, method: POST, path: /notes}}]"), 20)
    pass_time("09:10:15")
    assert states(some) == {DONE}


def test_thirty_runs_during_502s_are_charged_for_a_few_probes(organization, provider, publish, planned, pass_time):
    make_model(organization, provider)
    provider.script(until("09:30:00", Reply(502), Say("Hello.")))
    some = planned(publish(ASK), 30)
    pass_time()
    assert states(some) == {DONE}
    assert Entry.objects.filter(kind="estimated").count() == len(provider.requests) - 30 <= 8
    assert max(map(ended_at, some)) < "09:46:00"


def test_one_request_that_always_fails_holds_up_no_other(helpdesk, http_server, publish, planned, pass_time):
    http_server.on("/broken", Reply(503))
    [broken] = planned(publish(READ.replace("/tickets", "/broken"), "broken"))
    others = planned(publish(READ), 5)
    pass_time("09:00:10")
    assert (state(broken), states(others)) == (("waiting", "retry"), {DONE})


def test_a_line_moves_on_when_its_first_run_is_cancelled(helpdesk, http_server, publish, planned, actor, pass_time):
    http_server.on("/tickets", Reply(503), Reply())
    refused, called, *rest = planned(publish(READ), 4)
    work()
    for run in (refused, called):
        runs.cancel(actor, run)
    pass_time("09:00:10")
    assert states(rest) == {DONE}


def test_a_probe_that_never_reaches_the_service_makes_way(organization, provider, publish, planned, pass_time):
    make_model(organization, provider)
    provider.script(Reply(503), Say("Hello."))
    planned(publish(ASK, "first"))
    [poor] = planned(publish(ASK + "limits: {max_cost_usd: '0.000001'}", "poor"))
    [last] = planned(publish(ASK, "last"))
    pass_time("09:00:05")
    assert (state(poor)[0], poor.error_code, state(last)) == ("failed", "max_cost_usd", DONE)


def test_reopening_tries_at_once_and_a_gate_is_removed_when_it_is_done(
    helpdesk, http_server, publish, planned, pass_time, clock
):
    http_server.on("/tickets", Reply(503, headers={"Retry-After": 1800}), Reply())
    some = planned(publish(READ), 2)
    pass_time("09:01")
    gates.reopen(helpdesk)
    pass_time("09:01:01")
    assert states(some) == {DONE}
    clock.advance(gates.KEPT_UNWANTED + timedelta(seconds=1))
    gates.tend()
    assert not Gate.objects.exists()


@pytest.mark.parametrize("stage", ["RCPT", "DATA"])
def test_mail_passes_a_greylist_and_other_recipients_do_not_wait(stage, mail, smtp_server, publish, planned, pass_time):
    Connection.objects.update(writes_need_approval=False)
    greylisted = "451 4.7.1 Greylisted, try again in 5 minutes"
    smtp_server.on(stage, greylisted, ACCEPT, greylisted)
    [run] = planned(publish(MAIL))
    pass_time("09:05")
    [held] = Delivery.objects.filter(status="pending")
    assert (len(smtp_server.recipients), held.failures, held.sends <= 5) == (1, 0, True)
    assert not Gate.objects.exists()

    smtp_server.on(stage, ACCEPT)
    pass_time()
    assert (state(run), sorted(smtp_server.recipients)) == (DONE, ["a@example.com", "b@example.com"])


def test_mail_waits_for_a_server_that_is_down_and_fails_if_it_stays_so(mail, smtp_server, publish, planned, pass_time):
    Connection.objects.update(writes_need_approval=False)
    smtp_server.on("MAIL", "421 Service not available")
    [patient] = planned(publish(MAIL + "\nlimits: {retry_for: 2h}", "patient"))
    [hasty] = planned(publish(MAIL, "hasty"))
    pass_time("10:30")
    assert (state(hasty), hasty.error_code) == (("failed", "error"), "delivery_failed")
    assert set(hasty.deliveries.values_list("status", flat=True)) == {"failed"}

    smtp_server.on("MAIL", ACCEPT)
    pass_time()
    assert (state(patient), len(smtp_server.messages)) == (DONE, 2)


def test_a_write_that_may_have_arrived_is_not_repeated_and_pauses_the_rest(
    helpdesk, http_server, publish, planned, pass_time
):
    Connection.objects.update(writes_need_approval=False)
    http_server.on("/notes", until("09:00:04", Reply(503), Reply()))
    document = "steps: [{id: post, for_each: '[1, 2, 3]', http: {connection: helpdesk, method: POST, path: /notes}}]"
    [run] = planned(publish(document))
    pass_time()
    assert sorted(Delivery.objects.values_list("status", "sends")) == [("sent", 1), ("sent", 1), ("unknown", 1)]
    assert state(run) == ("waiting", Run.Wait.DELIVERY)


def test_hours_of_waiting_for_word_of_a_delivery_use_none_of_retry_for(
    helpdesk, http_server, publish, planned, pass_time, actor, clock
):
    Connection.objects.update(writes_need_approval=False)
    http_server.on("/notes", Reply(502), Reply(429), Reply())
    [run] = planned(publish(POST))
    pass_time()
    clock.set("14:00")
    deliveries.resolve(actor, Delivery.objects.get(), "send_again")
    pass_time()
    assert state(run) == DONE


def test_hours_of_waiting_for_a_second_approval_use_none_of_retry_for(
    helpdesk, http_server, publish, planned, pass_time, actor, clock
):
    http_server.on("/notes", until("14:00:30", Reply(429), Reply()))
    [run] = planned(publish(POST))
    work()
    approve_all(actor)
    pass_time("09:01")
    Connection.objects.update(revision=helpdesk.revision + 1)
    pass_time("14:00")
    assert state(run) == ("waiting", "approval")
    approve_all(actor)
    pass_time()
    assert state(run) == DONE


@pytest.mark.parametrize("answered_first", [0, 1, 2])
def test_runs_whose_turn_comes_late_outlast_one_more_refusal(
    answered_first, helpdesk, http_server, publish, planned, clock, pass_time
):
    """The service is back in time, but the workers reach these runs only after their `retry_for`."""
    http_server.on("/tickets", Reply(503))
    some = planned(publish(READ + "limits: {retry_for: 5m}"), 3)
    pass_time("09:00:01")
    gates.note_answer(list(Gate.objects.all()))
    clock.set("09:06")

    http_server.on("/tickets", *[Reply()] * answered_first, Reply(429), Reply())
    pass_time()
    assert states(some) == {DONE}


def test_a_run_that_is_always_late_and_always_refused_gives_up(helpdesk, http_server, publish, planned, clock):
    http_server.on("/tickets", Reply(503))
    [run] = planned(publish(READ + "limits: {retry_for: 5m}"))
    for _ in range(5):  # Its own time, three more, and a last try.
        work()
        gates.note_answer(list(Gate.objects.all()))
        clock.advance("6m")
    assert (state(run), len(http_server.requests)) == (("failed", "error"), 5)


def test_runs_that_are_still_in_line_when_a_second_outage_begins_wait_for_that_too(
    helpdesk, http_server, publish, planned, clock, pass_time
):
    http_server.on("/tickets", Reply(503))
    some = planned(publish(READ + "limits: {retry_for: 5m}"), 3)
    pass_time("09:00:01")
    clock.set("09:04")
    http_server.on("/tickets", Reply(), until("09:06:00", Reply(503), Reply()))
    pass_time()
    assert [state(run) for run in some[1:]] == [DONE, DONE]
