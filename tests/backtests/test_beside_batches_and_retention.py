from decimal import Decimal

import pytest

from schedules.reporting import forecast
from tests.support.batch_provider import make_batch_model
from tests.support.batches import as_scheduled, carry
from tests.support.provider import Say
from tests.support.ticking import make_enabled
from tests.support.workflows import work
from workflows.authoring import tried_drafts
from workflows.models import Backtest, Run, Version

PLAIN = "steps: [{id: a, set: {n: 1}}]"


def asking(prompt="Hello?", batch=True):
    body = {"model": "default", "prompt": prompt, "max_tokens": 100} | ({"batch": {"within": "6h"}} if batch else {})
    return {"steps": [{"id": "ask", "model": body}], "output": "{{ steps.ask.text }}"}


@pytest.fixture
def batching(organization, batch_provider):
    """A live answer costs $0.00002, and a batched one half of that."""
    batch_provider.answer = lambda request: Say("Hi")
    batch_provider.script(Say("Hi"))
    return make_batch_model(organization, batch_provider)


@pytest.mark.parametrize("was_batched", [True, False])
def test_a_case_asks_live_and_counts_at_the_price_that_a_real_run_would_pay(
    batching, batch_provider, actor, publish, clock, backtest, was_batched
):
    as_scheduled(actor, publish(asking(batch=was_batched)))
    carry(clock)
    if was_batched:
        batch_provider.finish()
        carry(clock)

    def costs(draft):
        [case] = backtest(draft)["cases"]
        assert case["result"] == "same"
        return [Decimal(each) * 100_000 for each in (case["paid_usd"], case["after"]["cost_usd"])]

    assert [costs(asking()), costs(asking(batch=False))] == [[0, 1], [0, 2]]
    assert [costs(asking("Well?")), costs(asking("Well?", batch=False))] == [[2, 1], [2, 2]]


@pytest.mark.parametrize("batch", [True, False])
def test_a_forecast_goes_by_whole_runs_alone(batching, batch_provider, publish, start, backtest, api, post, batch):
    version = publish(asking(batch=batch))
    schedule = make_enabled(version, "0 9 * * *")
    start(version)
    work()
    before = forecast.of(schedule)

    batch_provider.script(Say(PLAIN, input_tokens=50))
    assert Decimal(backtest(asking("Well?"))["cost_usd"])
    post("workflows/report/rehearse/", {"version": "draft", "stop_after": "ask"})
    work()
    assert api.post("/api/v1/workflows/report/describe/", {"sentence": "Shorter"}).status_code == 200

    after = forecast.of(schedule)
    assert before.expected_usd
    assert (after.expected_usd, after.batch_saving_usd) == (before.expected_usd, before.batch_saving_usd)


def test_old_backtests_and_tries_go_and_then_the_runs_that_they_played(ran, backtest, api, post, clock, swept_after):
    ran(PLAIN)
    clock.advance("5d")
    backtest(PLAIN.replace("1", "2"))
    post("workflows/report/rehearse/", {"version": "draft", "stop_after": "a"})
    work()

    swept_after("4d", days_kept=7)
    assert Run.objects.count() == 4
    assert api.post("/api/v1/workflows/report/backtests/", {}).json()["code"] == "no_past_runs"
    swept_after("400d", days_kept=7)
    swept_after("1d", days_kept=7)
    tried_drafts.remove_expired()

    assert (Run.objects.count(), Backtest.objects.count(), Version.with_drafts.exclude(source="").count()) == (0, 0, 1)


def test_a_previous_run_that_was_removed_is_not_taken_for_none(ran, backtest, clock, swept_after):
    ran(PLAIN)
    clock.advance("5d")
    ran(PLAIN)
    swept_after("4d", days_kept=7)

    [case] = backtest("steps: [{id: a, set: {n: '{{ previous.window.end }}'}}]")["cases"]

    assert (case["result"], case["error_code"]) == ("failed", "not_recorded")
