from decimal import Decimal

import pytest

from ledger import entries, reconciliation, reports
from ledger.models import Entry, Refusal, Reservation
from synapse.accounts.models import CostCenter, EndUser, Tenant
from tests.support.http import Reply, drop
from tests.support.ledger import make_budget, reserve, worth
from tests.support.provider import API_KEY, Say
from tests.support.workflows import output, state, work, work_through_retries
from workflows.engine import claims
from workflows.models import Checkpoint, Run
from workflows.runs import runs
from workflows.workers import runner

MOOD = {"type": "object", "properties": {"mood": {"enum": ["good", "bad"]}}, "required": ["mood"]}


def kinds():
    return list(Entry.objects.order_by("pk").values_list("kind", flat=True))


def test_it_reserves_the_bytes_and_max_tokens_and_settles_to_what_was_reported(asking, provider):
    provider.script(Say("Fine.", input_tokens=40, output_tokens=3))
    run = asking(instructions="Be {{ 'kind' }}.", prompt="{{ {'rows': [1, 'é']} }}")
    work()

    assert output(run) == {"text": "Fine.", "data": None}
    [sent], [entry] = provider.requests, Entry.objects.all()
    assert [message["content"] for message in sent.json["messages"]] == ["Be kind.", '{"rows": [1, "é"]}']
    assert (entry.reserved_nano_usd, entry.nano_usd) == (len(sent.body) * 1000 + 100 * 2000, 46_000)
    assert reports.cost_of_runs([run.pk]) == {run.pk: Decimal("0.000046")}
    details = Checkpoint.objects.get(run=run, name="ask").details
    assert (details["model"], details["input_tokens"], details["cost_usd"]) == ("default", 40, "0.000046")


@pytest.mark.parametrize("budget_usd", [1, "0.000001"])
@pytest.mark.parametrize(
    ("change", "ending"), [({"stop_requested": "cancelled"}, "cancelled"), ({"attempt": 2}, "running")]
)
def test_a_run_that_was_stopped_or_lost_reserves_nothing(asking, provider, organization, budget_usd, change, ending):
    make_budget(organization, usd=budget_usd)
    run = asking()
    [claim] = claims.claim(1)
    Run.objects.update(**change)

    runner.execute(claim)

    assert (state(run)[0], provider.requests) == (ending, [])
    assert not (Reservation.objects.exists() or Entry.objects.exists() or Refusal.objects.exists())


def test_spend_counts_against_the_end_user_their_tenant_and_their_cost_center(asking, organization):
    own = {"organization": organization}
    tenant, center = Tenant.objects.create(key="north", **own), CostCenter.objects.create(key="sales", **own)
    user = EndUser.objects.create(key="ada", tenant=tenant, cost_center=center, **own)
    run = asking(run={"acts_as": user})
    work()

    ids = {"organization": organization.pk, "tenant": tenant.pk, "cost_center": center.pk, "end_user": user.pk}
    assert Entry.objects.get().scopes == {scope: str(pk) for scope, pk in (ids | {"workflow": run.workflow_id}).items()}


@pytest.mark.parametrize(
    ("schema", "text", "data"),
    [
        (MOOD, '{"mood": "good"}', {"mood": "good"}),
        (MOOD, '```json\n{"mood": "bad"}\n```\n', {"mood": "bad"}),
        ({"type": "array", "items": {"type": "integer"}}, "[1, 2]", [1, 2]),
    ],
)
def test_an_output_schema_gives_validated_data(asking, provider, schema, text, data):
    provider.script(Say(text))
    run = asking(output_schema=schema)
    work()

    assert output(run)["data"] == data


@pytest.mark.parametrize(
    ("said", "code", "words"),
    [
        (Say('{"mood": "meh"}'), "output_schema", "mood: 'meh' is not one of"),
        (Say("Quite good!"), "output_schema", "it is not JSON"),
        (Say('{"mood": "good", "score": NaN}'), "output_schema", "it is not JSON"),
        (Say('{"mood": "go', cut_off=True), "max_tokens", "cut off at max_tokens (100)"),
        (Say(""), "empty_answer", "no text"),
    ],
)
def test_an_unusable_answer_fails_the_run_and_is_still_paid_for(asking, provider, said, code, words):
    provider.script(said)
    run = asking(output_schema=MOOD)
    work()

    assert (state(run), run.error_code) == (("failed", "error"), code)
    assert words in run.error
    assert kinds() == ["settled"] * (2 if code == "output_schema" else 1)


def test_an_author_can_keep_a_cut_off_answer(asking, provider):
    provider.script(Say("Once upon", cut_off=True))
    run = asking(allow_cut_off=True)
    work()

    assert output(run)["text"] == "Once upon"


def test_a_provider_answering_500_sees_three_requests_each_with_its_own_reservation(asking, provider, clock):
    provider.script(Reply(500))
    run = asking()
    work_through_retries(clock)

    assert (state(run), len(provider.requests)) == (("failed", "error"), 3)
    assert len({entry.reservation_id for entry in Entry.objects.all()}) == 3
    assert (kinds(), list(reconciliation.faults())) == (["estimated"] * 3, [])


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        (Reply(401, {"error": {"message": f"Wrong key: {API_KEY}"}}), "unauthorized"),
        (Reply(429, {"error": {"code": "insufficient_quota", "message": "Top up."}}), "provider_quota"),
    ],
)
def test_a_wrong_key_or_an_exhausted_quota_is_asked_once_and_costs_nothing(asking, provider, clock, reply, code):
    provider.script(reply)
    run = asking()
    work_through_retries(clock)

    assert (state(run), run.error_code, len(provider.requests)) == (("failed", "error"), code, 1)
    assert kinds() == ["released"]
    assert API_KEY not in run.error


def test_each_attempt_is_charged_by_what_is_known_of_it(asking, provider, clock):
    provider.script(Reply(429, headers={"Retry-After": 90}), drop, Say("At last.", input_tokens=None))
    began, run = clock.now(), asking()
    work_through_retries(clock)

    assert output(run)["text"] == "At last."
    assert kinds() == ["released", "estimated", "estimated"]
    assert (clock.now() - began).total_seconds() > 90
    assert Decimal(Checkpoint.objects.get(name="ask").details["cost_usd"]) == reports.cost_of_runs([run.pk])[run.pk]


def test_a_budget_denies_the_run_before_anything_is_sent(asking, provider, organization):
    make_budget(organization, usd="0.0001", key="tiny")
    run = asking()
    work()

    assert (state(run), provider.requests) == (("failed", "budget_denied"), [])
    assert '"tiny"' in run.error


def test_the_runs_own_ceiling_is_an_error_that_names_it(asking, provider):
    run = asking(limits={"max_cost_usd": "0.0001"})
    work()

    assert (state(run), run.error_code, provider.requests) == (("failed", "error"), "max_cost_usd", [])


def test_a_run_waits_for_anothers_open_reservation(asking, provider, organization, clock):
    make_budget(organization, usd=1)
    other, run = reserve(organization, 1), asking()
    work()
    assert (state(run), provider.requests) == (("waiting", "budget"), [])

    entries.settle(other, worth(0.5))
    clock.advance("5s")
    work()

    assert state(run) == ("completed", "ok")


def test_a_waiting_run_charges_a_dead_workers_reservation_and_learns_its_fate(asking, organization, clock):
    make_budget(organization, usd=1)
    reserve(organization, 1, seconds=-3600)
    run = asking()
    work()
    clock.advance("5s")
    work()

    assert (state(run), kinds()) == (("failed", "budget_denied"), ["estimated"])


def test_a_model_without_a_price_is_not_called_and_zero_is_a_price(asking, provider, model):
    first = asking()
    type(model).objects.update(output_usd_per_million=None)
    work()
    assert (state(first), first.error_code, provider.requests) == (("failed", "error"), "model_unpriced", [])

    type(model).objects.update(input_usd_per_million=0, output_usd_per_million=0)
    second = asking()
    work()
    assert state(second) == ("completed", "ok")


@pytest.mark.parametrize("meanwhile", ["taken over", "cancelled"])
def test_a_worker_that_no_longer_has_the_run_sends_nothing(asking, provider, actor, meanwhile):
    run = asking()
    [claim] = claims.claim(1)
    if meanwhile == "cancelled":
        runs.cancel(actor, run)
    else:
        Run.objects.update(attempt=2)

    runner.execute(claim)

    assert (provider.requests, kinds(), Reservation.objects.count()) == ([], [], 0)
