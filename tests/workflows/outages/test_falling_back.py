import pytest

from ledger.models import Entry
from tests.support.http import Reply
from tests.support.provider import Provider, Say, make_model
from tests.support.workflows import output, state, work
from workflows.models import LanguageModel

ASK = "steps: [{id: ask, model: {model: main, fallback: [backup], prompt: Hello}}]\noutput: '{{ steps.ask.text }}'"


@pytest.fixture
def backup(organization, provider):
    make_model(organization, provider, "main")
    with Provider() as server:
        make_model(organization, server, "backup", provider="anthropic", prices=(10, 20))
        server.script(Say("From the backup."))
        yield server


@pytest.mark.parametrize(("status", "charged"), [(503, "released"), (429, "released"), (502, "estimated")])
def test_the_second_model_answers_at_once_under_its_own_reservation(status, charged, provider, backup, publish, start):
    provider.script(Reply(status))
    run = start(publish(ASK))
    work()
    assert (output(run), run.attempt) == ("From the backup.", 1)
    entries = list(Entry.objects.order_by("pk").values_list("model", "kind"))
    assert entries == [("main", charged), ("backup", "settled")]
    details = run.checkpoints.get().details
    assert (details["model"], [each["model"] for each in details["passed_over"]]) == ("backup", ["main"])


def test_a_paused_model_is_not_asked_until_it_is_time_to_probe(provider, backup, publish, start, clock):
    provider.script(Reply(503), Say("From the main one."))
    version = publish(ASK)
    some = [start(version) for _ in range(5)]
    work()
    assert ({output(run) for run in some}, len(provider.requests)) == ({"From the backup."}, 1)

    clock.advance("3s")
    run = start(version)
    work()
    assert output(run) == "From the main one."
    assert "passed_over" not in run.checkpoints.get().details


def test_a_pause_holds_only_the_model_that_was_refused(organization, provider, publish, start):
    main = make_model(organization, provider, "main", name="busy")
    prices = {"input_usd_per_million": 1, "output_usd_per_million": 1}
    LanguageModel.objects.create(
        organization=organization, key="backup", connection=main.connection, name="b", **prices
    )
    provider.script(lambda request: Reply(429) if request.json["model"] == "busy" else Say("From the backup."))
    run = start(publish(ASK + "\nlimits: {retry_for: 1h}"))
    work()
    assert output(run) == "From the backup."


def test_a_wrong_key_is_not_hidden_by_a_fallback(provider, backup, publish, start):
    provider.script(Reply(401))
    run = start(publish(ASK))
    work()
    assert (state(run), run.error_code, backup.requests) == (("failed", "error"), "unauthorized", [])


@pytest.mark.parametrize("returns", ["main", "backup"])
def test_with_all_models_down_runs_wait_for_whichever_returns(returns, provider, backup, publish, planned, pass_time):
    provider.script(Reply(503))
    backup.script(Reply(529))
    some = planned(publish(ASK), 3)
    pass_time("09:03")
    assert {state(run) for run in some} == {("waiting", "retry")}
    {"main": provider, "backup": backup}[returns].script(Say("Back."))
    pass_time("09:06")
    assert {output(run) for run in some} == {"Back."}


def test_a_fallback_with_a_wrong_key_does_not_end_the_wait_for_the_first(provider, backup, publish, planned, pass_time):
    provider.script(Reply(503), Reply(503), Say("Back."))
    backup.script(Reply(401))
    [run] = planned(publish(ASK))
    pass_time()
    assert output(run) == "Back."


def test_attempts_that_may_be_billed_are_three_over_all_models(provider, backup, publish, planned, pass_time):
    provider.script(Reply(502))
    backup.script(Reply(500))
    [run] = planned(publish(ASK))
    pass_time()
    assert (state(run), len(provider.requests) + len(backup.requests)) == (("failed", "error"), 3)


@pytest.mark.parametrize("returns", ["main", "backup"])
def test_attempts_used_on_one_model_do_not_keep_a_run_from_probing_the_other(
    returns, provider, backup, publish, planned, pass_time
):
    busy, failing = (provider, backup) if returns == "main" else (backup, provider)
    failing.script(Reply(502))
    busy.script(Reply(503))
    [run] = planned(publish(ASK))
    pass_time("09:10")
    busy.script(Say("Back again."))
    pass_time("09:12:30")
    assert (output(run), len(failing.requests)) == ("Back again.", 2)
