"""A live answer of `Say` costs 20,000 nano-USD here, and a batched one 10,000."""

from dataclasses import replace
from datetime import timedelta
from decimal import Decimal

import psycopg
import pytest
from django import db

from ledger.models import Reservation
from synapse.accounts.actors import Actor
from synapse.accounts.models import EndUser, Tenant
from tests.support.batch_provider import EXPIRES, LATE, LEFT_OUT, NEVER, make_batch_model, prompt_of, refusal
from tests.support.batches import as_scheduled, carry, charges, is_all_over
from tests.support.http import Reply, drop
from tests.support.ledger import make_budget
from tests.support.provider import API_KEY, Say
from tests.support.token_services import CLIENT_SECRET, Entra
from tests.support.workflows import output, state, work
from workflows.authoring import publishing
from workflows.batches import gathering, leases, results, tending
from workflows.batches.services.openai import Batches
from workflows.models import Batch, BatchedRequest, Credential, Run, Workflow
from workflows.runs import erasure, runs
from workflows.workers import retries
from workflows.workers.dispatcher import Dispatcher

HALF, FULL = ("settled", 10_000), ("settled", 20_000)
RELEASED = ("released", 0)
SERVICES = {
    "chat": {},
    "responses": {"api": "responses"},
    "azure": {"provider": "azure"},
    "azure-dated": {"provider": "azure", "api_version": "2024-10-21"},
    "anthropic": {"provider": "anthropic"},
}


@pytest.fixture(params=["chat", "anthropic"])
def either(request, organization, provider):
    return make_batch_model(organization, provider, **SERVICES[request.param])


def echo(request):
    return Say(f"Re: {prompt_of(request)}")


def note(run):
    return run.checkpoints.get(name="ask").details["batch"]


def through(clock, provider):
    carry(clock)
    provider.finish()
    carry(clock)


@pytest.mark.parametrize("service", SERVICES)
def test_many_runs_share_a_batch_and_each_gets_its_own_answer_at_half_price(
    service, organization, provider, ask, clock
):
    make_batch_model(organization, provider, **SERVICES[service])
    provider.answer = echo
    prompts = ["One", 'Two "é"\u2028\n{x}', "Three"]
    started = [ask(prompt, max_tokens=30_000) for prompt in prompts]

    carry(clock)
    assert {state(run) for run in started} == {("waiting", "retry")}
    assert "waiting in a batch" in started[0].waiting_detail
    assert not BatchedRequest.objects.exclude(body="").exists()
    provider.finish()
    carry(clock)

    assert [output(run)["text"] for run in started] == [f"Re: {prompt}" for prompt in prompts]
    assert (len(provider.batches), provider.live, charges()) == (1, [], [HALF] * 3)
    assert {each.json["model"] for each in provider.submitted} == {
        "scripted-batch" if "azure" in service else "scripted"
    }
    details = started[0].checkpoints.get().details
    assert (details["cost_usd"], details["input_tokens"], details["batch"]["status"]) == ("0.00001", 10, "answered")
    assert is_all_over(provider)
    results.sweep()
    assert not BatchedRequest.objects.exists()


@pytest.mark.parametrize("config", [{}, {"api_version": "2024-10-21"}])
def test_azure_takes_a_batch_from_an_entra_app(config, organization, provider, http_server, ask, clock):
    entra = Entra(http_server)
    connection = make_batch_model(organization, provider, provider="azure", **entra.config, **config).connection
    connection.secret = CLIENT_SECRET
    connection.save()
    run = ask()
    through(clock, provider)
    assert (output(run)["text"], provider.batches[0].key) == ("From the batch.", entra.issued[0])


@pytest.mark.django_db(transaction=True)
def test_a_worker_that_drains_moves_batches_along_too(model, provider, ask, clock):
    run = ask()
    for _ in range(3):
        Dispatcher(lambda job: job(), concurrency=1, grace_seconds=1).serve(drain=True)
        provider.finish()
        clock.advance("1m")
    assert output(run)["text"] == "From the batch."


def test_what_fails_expires_or_is_left_out_is_asked_live(either, provider, ask, clock):
    fates = {"ok": Say("Yes"), "fails": refusal(500, f"Oops {API_KEY}"), "expires": EXPIRES}
    provider.answer = lambda request: fates[prompt_of(request)]
    ok, fails, expires = (ask(prompt) for prompt in fates)
    through(clock, provider)

    assert [output(run)["text"] for run in (ok, fails, expires)] == ["Yes", "Live.", "Live."]
    assert note(fails) == {"status": "live", "why": "It failed in the batch: Oops [redacted]"}
    assert "expired" in note(expires)["why"]
    assert sorted(charges()) == [RELEASED, RELEASED, HALF, FULL, FULL]

    provider.answer = lambda request: LEFT_OUT
    lost = ask()
    through(clock, provider)
    assert output(lost)["text"] == "Live."
    assert [kind for kind, _ in charges()[5:]] == ["estimated", "settled"]
    assert is_all_over(provider)


@pytest.mark.parametrize("body", [["?"], {"choices": [7]}, {"note": "No answer"}], ids=str)
def test_a_result_that_is_no_answer_is_estimated_and_holds_up_no_other(body, model, provider, ask, clock):
    provider.answer = lambda request: Reply(json=body) if prompt_of(request) == "odd" else Say("Yes")
    odd, usual = ask("odd"), ask()
    through(clock, provider)
    assert (output(odd)["text"], output(usual)["text"]) == ("Live.", "Yes")
    assert sorted(kind for kind, _ in charges()) == ["estimated", "settled", "settled"]


def test_a_batch_is_cancelled_in_time_to_use_the_answers_that_it_has(either, provider, ask, clock):
    provider.answer = lambda request: NEVER if prompt_of(request) == "slow" else Say("Quick")
    quick, slow = ask("quick"), ask("slow")
    carry(clock)
    carry(clock, "5h48m")
    assert provider.batches[0].status == "in_progress"
    carry(clock)
    assert provider.batches[0].status == "cancelling"
    provider.finish()
    carry(clock)

    assert (output(quick)["text"], output(slow)["text"]) == ("Quick", "Live.")
    assert sorted(charges()) == [RELEASED, HALF, FULL]


def test_at_the_deadline_it_is_asked_live_and_a_late_answer_is_charged_too(either, provider, ask, clock, api):
    provider.answer = lambda request: LATE
    run = ask(limits={"wall_clock": "30s"})
    carry(clock)
    carry(clock, "5h58m")
    assert state(run) == ("waiting", "retry")
    carry(clock)

    assert (output(run)["text"], note(run)["why"]) == ("Live.", "No batch had answered within 6h.")
    assert (charges(), Reservation.objects.get().batched) == ([FULL], True)
    provider.finish()
    carry(clock)
    assert charges() == [FULL, HALF]
    assert is_all_over(provider)
    assert BatchedRequest.objects.get().answer == ""
    assert Decimal(api.get("/api/v1/spend/").json()["results"][0]["saved_by_batches_usd"]) == Decimal("-0.00001")


def test_a_cancelled_runs_reservation_stays_open_until_the_providers_last_word(either, provider, ask, clock, actor):
    sent = ask()
    carry(clock)
    unsent = ask("Never sent")
    work()
    for run in (sent, unsent):
        runs.cancel(actor, run)
    carry(clock)

    assert (charges(), Reservation.objects.count()) == ([RELEASED], 1)
    assert [batch.status for batch in provider.batches] == ["cancelling"]
    provider.finish()
    carry(clock)
    assert charges() == [RELEASED, HALF]
    assert is_all_over(provider)


def test_a_batched_reservation_counts_as_spent_for_other_runs(model, provider, ask, clock, organization):
    make_budget(organization, tokens=300, key="small")
    first, second = ask(), ask()
    through(clock, provider)

    assert (state(first), state(second)) == (("completed", "ok"), ("failed", "budget_denied"))
    assert "that is reserved for requests waiting in batches" in second.error


@pytest.mark.django_db(transaction=True)
def test_a_run_waits_for_its_own_batched_reservations_to_make_room(model, provider, ask, clock, organization):
    make_budget(organization, tokens=300)
    run = ask("{{ item }}", beside={"for_each": "[1, 2]"})
    through(clock, provider)
    through(clock, provider)

    assert (output(run)["count"], charges(), run.attempt) == (2, [HALF, HALF], 3)


@pytest.mark.django_db(transaction=True)
def test_items_that_had_to_wait_for_room_share_their_steps_deadline(model, provider, ask, clock):
    make_budget(model.organization, tokens=300)
    run = ask("{{ item }}", beside={"for_each": "[1, 2, 3]"})
    carry(clock)
    clock.advance("4h")
    provider.finish()
    provider.answer = lambda request: NEVER
    carry(clock)
    carry(clock)
    carry(clock, "1h50m")
    provider.finish()
    carry(clock)
    carry(clock, "10m")
    provider.finish()
    carry(clock)

    assert [each["text"] for each in output(run)["items"]] == ["From the batch.", "Live.", "Live."]


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.django_db(transaction=True)
def test_a_loops_items_share_a_batch(grouped, model, provider, actor, publish, clock):
    provider.answer = echo
    step = {"id": "ask", "model": {"model": "default", "prompt": "{{ item }}", "batch": {"within": "2 Hours"}}}
    loop = {"id": "each", "max_concurrent": 2, "steps": [step]} if grouped else step | {"id": "each"}
    document = {"steps": [loop | {"for_each": "['a', 'b', 'c', 'd', 'e']"}], "output": "{{ steps.each.items }}"}
    run = as_scheduled(actor, publish(document))
    through(clock, provider)

    assert [(each["ask"] if grouped else each)["text"] for each in output(run)] == [f"Re: {each}" for each in "abcde"]
    assert (len(provider.batches), charges(), run.attempt) == (1, [HALF] * 5, 2)


def test_no_batch_crosses_organizations_or_credentials(model, provider, ask, clock, organization, other_organization):
    make_batch_model(other_organization, provider)
    them, workflow = Actor.system(other_organization, "test"), Workflow(key="theirs")
    step = {"model": "default", "prompt": "other", "batch": {"within": "6h"}}
    publishing.save_draft(them, workflow, {"steps": [{"id": "ask", "model": step}]})
    as_scheduled(them, publishing.publish(them, workflow))
    ask("ours")
    scoped = make_batch_model(organization, provider, "scoped").connection
    scoped.scope = "tenant"
    scoped.save()
    for key in ("north", "south"):
        tenant = Tenant.objects.create(organization=organization, key=key)
        credential = Credential(organization=organization, connection=scoped, tenant=tenant)
        credential.secret = f"key-of-{key}"
        credential.save()
        ask(key, model="scoped", run={"tenant": tenant})
    through(clock, provider)

    sent = sorted(([prompt_of(each) for each in batch.requests.values()], batch.key) for batch in provider.batches)
    assert sent == [(["north"], "key-of-north"), (["other"], API_KEY), (["ours"], API_KEY), (["south"], "key-of-south")]
    assert charges() == [HALF] * 4


@pytest.mark.parametrize(("limit", "value"), [("MOST_REQUESTS", 2), ("MOST_BYTES", 1200)])
def test_a_full_batch_goes_at_once_and_the_rest_in_another(limit, value, model, provider, ask, clock, monkeypatch):
    monkeypatch.setattr(gathering, limit, value)
    for _ in range(3):
        ask()
    carry(clock, "1s")
    assert [len(batch.requests) for batch in provider.batches] == [2]
    carry(clock)
    assert [len(batch.requests) for batch in provider.batches] == [2, 1]


def test_a_steady_trickle_is_sent_after_ten_minutes(model, provider, ask, clock):
    for _ in range(12):
        assert not provider.batches
        ask()
        carry(clock, "50s")
    assert len(provider.submitted) == 12


@pytest.mark.parametrize("rehearsal", [False, True])
def test_a_run_on_demand_asks_live(rehearsal, model, provider, ask):
    run = ask()
    Run.objects.update(**({"rehearsal": True} if rehearsal else {"triggered_by": "user:1"}))
    work()
    assert (output(run)["text"], charges()) == ("Live.", [FULL])


def test_a_correction_and_a_fallback_are_asked_live(model, provider, ask, clock, organization):
    make_batch_model(organization, provider, "backup", name="other")
    provider.script(Reply(503), Say('{"n": 1}'))
    run = ask(output_schema={"type": "object", "required": ["n"]}, fallback=["backup"])
    through(clock, provider)

    assert output(run)["data"] == {"n": 1}
    assert [each.json["model"] for each in provider.live] == ["scripted", "other"]
    assert provider.live[1].json["messages"][-2]["content"] == "From the batch."
    assert (charges(), run.checkpoints.get().details["cost_usd"]) == ([HALF, RELEASED, FULL], "0.00003")


def test_an_answer_that_is_cut_off_fails_its_step_and_a_retry_begins_anew(either, provider, ask, clock, actor):
    provider.answer = lambda request: Say("Half a", cut_off=True)
    run = ask()
    through(clock, provider)
    assert (state(run), run.error_code) == (("failed", "error"), "max_tokens")

    provider.answer = echo
    retries.retry(actor, run)
    through(clock, provider)
    assert (output(run)["text"], charges()) == ("Re: Hello?", [HALF, HALF])


def test_a_submission_whose_reply_is_lost_is_found_and_not_made_again(either, provider, ask, clock):
    provider.interrupt("create", drop, acts=True)
    run = ask()
    carry(clock)
    carry(clock, "10m")
    through(clock, provider)

    assert (output(run)["text"], len(provider.batches), charges()) == ("From the batch.", 1, [HALF])
    assert is_all_over(provider)


@pytest.mark.parametrize("reply", [drop, Reply(503), Reply(json={})], ids=["dropped", "503", "no id"])
def test_a_submission_in_doubt_that_is_not_found_is_estimated(reply, either, provider, ask, clock):
    provider.interrupt("create", reply)
    run = ask()
    carry(clock)
    carry(clock)
    assert state(run) == ("waiting", "retry")
    reserved = Reservation.objects.get().nano_usd
    carry(clock, "5m")

    assert (output(run)["text"], provider.batches, charges()) == ("Live.", [], [("estimated", reserved), FULL])
    assert run.checkpoints.get().details["estimated"]
    assert is_all_over(provider)


def test_another_programs_batch_of_the_same_size_is_left_alone(organization, provider, ask, clock):
    make_batch_model(organization, provider, provider="anthropic")
    ask("Theirs", within="24h")
    carry(clock)
    Batch.objects.all().delete()
    provider.interrupt("create", drop)
    run = ask(within="1h")
    carry(clock)
    carry(clock, "1h")
    assert (output(run)["text"], provider.batches[0].status) == ("Live.", "in_progress")
    through(clock, provider)
    assert ([kind for kind, _ in charges()], provider.kept()) == (["settled", "estimated"], [provider.batches[0].id])


@pytest.mark.parametrize(
    ("call", "reply", "acts"), [("upload", drop, True), ("create", refusal(429), False), ("content", drop, False)]
)
def test_a_call_that_certainly_cost_nothing_is_made_again(call, reply, acts, model, provider, ask, clock):
    provider.interrupt(call, reply, acts=acts)
    run = ask()
    through(clock, provider)
    through(clock, provider)
    assert (output(run)["text"], len(provider.batches), charges()) == ("From the batch.", 1, [HALF])
    assert is_all_over(provider)


@pytest.mark.parametrize("how", ["no service", "no credit", "over quota"])
def test_a_batch_that_the_provider_refuses_is_asked_live_and_says_why(how, model, provider, ask, clock):
    if how == "no service":
        provider.interrupt("upload", refusal(404, how))
        provider.interrupt("list_files", refusal(404, how))
    elif how == "no credit":
        provider.interrupt("create", refusal(429, how, code="insufficient_quota"))
    else:
        provider.fails_validation_with = {"code": "token_limit_exceeded", "message": how, "line": None}
    run = ask()
    through(clock, provider)
    assert (output(run)["text"], charges()) == ("Live.", [RELEASED, FULL])
    assert how in note(run)["why"]
    assert is_all_over(provider)


def test_a_batch_that_cannot_be_reached_for_two_days_is_estimated(model, provider, ask, clock):
    run = ask()
    carry(clock)
    model.connection.secret = "another-accounts-key"
    model.connection.save()
    carry(clock, "47h")
    assert (output(run)["text"], charges()) == ("Live.", [FULL])
    carry(clock, "1h")
    assert ([kind for kind, _ in charges()], Batch.objects.count()) == (["settled", "estimated"], 0)


def test_a_batch_whose_tending_keeps_breaking_is_paced_and_then_given_up(model, provider, ask, clock, monkeypatch):
    ask()
    carry(clock)
    monkeypatch.setattr(Batches, "progress", lambda service: 1 / 0)
    carry(clock, "47h")
    assert Batch.objects.values_list("lease_expires_at", "due_at").get() == (None, clock.now() + timedelta(minutes=1))
    carry(clock, "1h")
    assert ([kind for kind, _ in charges()], Batch.objects.count()) == (["settled", "estimated"], 0)


def test_a_providers_request_for_a_long_pause_does_not_outlast_the_deadline(model, provider, ask, clock):
    run = ask(within="30m")
    provider.interrupt("create", replace(refusal(429), headers={"Retry-After": "3600"}))
    carry(clock)
    carry(clock, "25m")
    assert (output(run)["text"], charges()) == ("Live.", [RELEASED, FULL])


@pytest.mark.parametrize("has_released", [False, True])
def test_runs_go_on_at_once_though_a_worker_dies_while_it_releases_a_refused_batch(
    has_released, model, provider, ask, clock, monkeypatch
):
    def die(closing):
        record(closing if has_released else {})
        if closing:
            raise SystemExit

    run, record = ask(), results.record
    provider.interrupt("create", refusal(400))
    with monkeypatch.context() as dying, pytest.raises(SystemExit):
        dying.setattr(results, "record", die)
        carry(clock)
    Batch.objects.update(lease_expires_at="2020-01-01T00:00Z")
    carry(clock)
    assert (state(run), charges(), is_all_over(provider)) == (("completed", "ok"), [RELEASED, FULL], True)


def test_a_worker_that_has_lost_a_batch_does_not_submit_it(model, provider, ask, clock):
    ask()
    work()
    clock.advance("1m")
    gathering.gather()
    [stalled] = leases.take(1)
    assert leases.take(1) == []
    Batch.objects.update(lease_expires_at="2020-01-01T00:00Z")
    carry(clock)
    tending.tend(stalled)
    assert (len(provider.batches), len(provider.files), charges()) == (1, 1, [])


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("loses_its_reply", [False, True])
@pytest.mark.parametrize("loses_the_database", [False, True])
def test_an_upload_that_arrives_after_its_batch_is_over_is_deleted(
    loses_its_reply, loses_the_database, model, provider, ask, clock, monkeypatch
):
    def stall_then_upload(service, bodies):
        monkeypatch.setattr(Batches, "upload", upload)
        Batch.objects.update(lease_expires_at="2020-01-01T00:00Z")
        through(clock, provider)
        assert is_all_over(provider)
        if loses_its_reply:
            provider.interrupt("upload", drop, acts=True)
        if loses_the_database:
            monkeypatch.setattr(leases, "still_held", away_once)
        return upload(service, bodies)

    def away_once(batch):
        monkeypatch.setattr(leases, "still_held", still_held)
        raise db.OperationalError("server closed the connection unexpectedly") from psycopg.OperationalError()

    upload, still_held = Batches.upload, leases.still_held
    monkeypatch.setattr(Batches, "upload", stall_then_upload)
    ask()
    carry(clock)
    assert len(provider.kept()) == 1
    carry(clock)
    assert (len(provider.batches), charges(), is_all_over(provider)) == (1, [HALF], True)


@pytest.mark.parametrize("rounds", [0, 1, 2], ids=["unsent", "with the provider", "answered"])
def test_an_erasure_leaves_no_prompt_or_answer(rounds, model, provider, ask, clock, actor):
    end_user = EndUser.objects.create(organization=actor.organization, key="ana")
    ask("Their secret", run={"acts_as": end_user})
    work()
    for _ in range(rounds):
        provider.finish()
        carry(clock)
    erasure.erase(actor, end_user)
    assert list(BatchedRequest.objects.values_list("body", "answer")) == [("", "")]
    through(clock, provider)
    assert list(BatchedRequest.objects.values_list("body", "answer")) == [("", "")]
    assert (len(provider.batches), is_all_over(provider)) == (min(rounds, 1), True)
