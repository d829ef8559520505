import pytest

from ledger import reconciliation
from tests.support.agents import agent, takes, told
from tests.support.http import Reply, drip
from tests.support.provider import Say
from tests.support.timeouts import time_held
from tests.support.workflows import output, state, work, work_through_retries
from workflows.engine import claims
from workflows.models import Memory, Run
from workflows.steps.agents import memory
from workflows.workers import retries, runner

pytestmark = pytest.mark.usefixtures("model")

SEARCH = ("search_documents", {"query": "nothing"})


@pytest.fixture
def play(publish, start):
    def run(document, **options):
        started = start(publish(document), **options)
        work()
        started.refresh_from_db()
        return started

    return run


@pytest.fixture
def ticket(helpdesk, register, http_server):
    http_server.on("*", lambda request: Reply(json={"asked": request.target}))
    return register("ticket", "http", "helpdesk", {"path": "/t/{{ arguments.id }}"}, takes(id="string"), read_only=True)


def test_a_model_that_loops_on_an_empty_search_stops_and_a_retry_pays_nothing(play, provider, actor):
    provider.script(Say(calls=[SEARCH]))

    run = play(agent("search_documents", limits={"max_turns": 3}))
    retries.retry(actor, run)
    work()

    assert (state(run), run.error_code, len(provider.requests)) == (("failed", "error"), "max_turns", 3)
    assert "max_turns (3)" in run.error
    assert told(provider) == [{"documents": [], "count": 0}] * 2


def test_too_many_calls_at_once_make_none_and_a_retry_asks_again(play, provider, actor, ticket, http_server):
    provider.script(Say(calls=[("ticket", {"id": "1"})] * 3), Say("Done."))

    run = play(agent("ticket", limits={"max_tool_calls_per_turn": 2}))

    assert "max_tool_calls_per_turn (2)" in run.error
    retries.retry(actor, run)
    work()
    assert (output(run), http_server.requests) == ("Done.", [])


def test_max_cost_usd_stops_the_turn_that_would_pass_it(play, provider, actor):
    provider.script(Say(calls=[SEARCH], input_tokens=4950))

    run = play(agent("search_documents", limits={"max_cost_usd": "0.01"}))

    assert (run.error_code, "max_cost_usd" in run.error) == ("max_cost_usd", True)
    retries.retry(actor, run)
    work()
    assert (state(run)[0], len(provider.requests), list(reconciliation.faults())) == ("failed", 2, [])


def test_a_tool_that_drips_stops_at_the_wall_clock_and_a_retry_goes_on(play, provider, actor, ticket, http_server):
    provider.script(Say(calls=[("ticket", {"id": "1"})]), Say("Done."))
    http_server.on("*", drip, Reply(json={}))

    with time_held(until=lambda: http_server.requests):
        run = play(agent("ticket", limits={"wall_clock": "1s"}))

    assert (run.error_code, "wall_clock of 1s" in run.error) == ("wall_clock", True)
    retries.retry(actor, run)
    with time_held():
        work()
    assert (output(run), len(provider.requests)) == ("Done.", 2)


def test_a_crash_repeats_no_finished_turn_or_call(publish, start, provider, ticket, http_server, monkeypatch):
    def die(*args, **kwargs):
        raise SystemExit

    provider.script(Say(calls=[("ticket", {"id": "1"})]), Say(calls=[("recall", {})]), Say("Done."))
    run = start(publish(agent("ticket", "recall")))
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(memory, "_owner", die)
        runner.execute(claims.claim(1)[0])
    Run.objects.update(lease_expires_at="2000-01-01T00:00Z")
    claims.reclaim_expired()
    work()

    assert (output(run), run.crashes, len(provider.requests), len(http_server.requests)) == ("Done.", 1, 3, 1)
    assert told(provider) == [{"asked": "/t/1"}, {"notes": [], "count": 0}]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (("ticket", '{"id": "1'), "not one JSON object"),
        (("ticket", '["1"]'), "not one JSON object"),
        (("ticket", {"id": 1}), "not of type 'string'"),
        (("ticket", {}), "'id' is a required"),
        (("ticket", {"id": "1", "admin": True}), "'admin' was unexpected"),
        (("remember", {"key": "a", "value": "b"}), "no such tool"),
    ],
)
def test_wrong_arguments_go_back_to_the_model_and_never_to_the_tool(play, provider, ticket, http_server, call, words):
    provider.script(Say(calls=[call]), Say("Sorry."))

    assert output(play(agent("ticket"))) == "Sorry."
    assert words in told(provider)[0]["error"]
    assert (http_server.requests, Memory.objects.count()) == ([], 0)


def test_a_cut_off_call_is_not_made_even_if_it_parses(play, provider, ticket, http_server):
    provider.script(Say(calls=[("ticket", {"id": "1"})], cut_off=True))

    assert (play(agent("ticket", asking={"allow_cut_off": True})).error_code, http_server.requests) == (
        "max_tokens",
        [],
    )


def test_an_argument_stays_within_its_part_of_the_path(play, provider, ticket, http_server):
    provider.script(Say(calls=[("ticket", {"id": id}) for id in ("a/b?c={{ 1 }}", "", "..", "../admin")]), Say("Done."))

    assert output(play(agent("ticket"))) == "Done."
    assert [request.target for request in http_server.requests] == ["/t/a%2Fb%3Fc%3D%7B%7B%201%20%7D%7D"]


def test_a_bound_argument_is_neither_shown_nor_the_models_to_give(
    play, provider, helpdesk, http_server, register, people
):
    schema = takes(customer="string", month="string") | {"additionalProperties": True}
    register("bills", "http", "helpdesk", {}, schema, bound={"customer": "{{ tenant.key }}"}, read_only=True)
    provider.script(Say(calls=[("bills", {"month": "5", "customer": "south"}), ("bills", {"month": "5"})]), Say("Ok."))

    play(agent("bills"), acts_as=people[0])

    assert "customer" not in str(provider.requests[0].json["tools"])
    assert "not yours to give" in told(provider)[0]["error"]
    assert [request.query for request in http_server.requests] == [{"month": "5", "customer": "north"}]


def test_all_four_kinds_answer_the_model(play, publish, provider, ticket, shop, crm, register):
    greets = {"inputs": takes(name="string"), "steps": [{"id": "a", "set": {"text": "Hello {{ inputs.name }}"}}]}
    publish(greets | {"output": "{{ steps.a.text }}"}, "greet")
    register("greet", "workflow", None, {"workflow": "greet"}, read_only=True)
    register("day", "sql", "shop", {"query": "select %(day)s::date + 1 as next"}, takes(day="string"))
    register("plan", "mcp", "crm", {"name": "lookup_customer"}, read_only=True)
    calls = [("ticket", {"id": "7"}), ("day", {"day": "2027-02-28"}), ("plan", {"customer": "n"})]
    provider.script(Say(calls=[*calls, ("greet", {"name": "Ada"}), ("day", {"day": "soon"})]), Say("Done."))

    assert output(play(agent("ticket", "day", "plan", "greet"))) == "Done."
    *answers, mistake = told(provider)
    assert answers == [
        {"asked": "/t/7"},
        {"rows": [{"next": "2027-03-01"}], "count": 1},
        {"customer": "n", "plan": "gold"},
        "Hello Ada",
    ]
    assert "invalid input syntax for type date" in mistake["error"]


@pytest.mark.parametrize(("status", "requests"), [(401, 1), (503, 3)])
def test_a_retry_after_a_tool_failed_resumes_at_that_call(
    play, provider, actor, clock, ticket, http_server, status, requests
):
    provider.script(Say(calls=[("ticket", {"id": "1"})]), Say("Done."))
    http_server.on("*", Reply(status))
    run = play(agent("ticket"))
    work_through_retries(clock)
    assert (state(run)[0], len(http_server.requests)) == ("failed", requests)

    http_server.on("*", Reply(404))
    retries.retry(actor, run)
    work()

    assert (output(run), len(provider.requests)) == ("Done.", 2)
    assert "404" in told(provider)[0]["error"]


def test_the_final_answer_fits_output_schema_and_a_retry_asks_only_for_that(play, provider, actor):
    provider.script(Say(calls=[SEARCH]), Say('{"found": "no"}'), Say(calls=[SEARCH]), Say('{"found": false}'))
    asking = {"output_schema": takes(found="boolean")}

    run = play(agent("search_documents", asking=asking, output="{{ steps.work.data }}"))

    assert run.error_code == "output_schema"
    retries.retry(actor, run)
    work()
    assert (output(run), len(provider.requests)) == ({"found": False}, 4)


def test_a_tool_step_calls_once_for_each_item_and_fails_on_wrong_arguments(play, ticket):
    def each(items, arguments):
        step = {"id": "a", "for_each": items, "tool": {"name": "ticket", "arguments": arguments}}
        return play({"steps": [step], "output": "{{ steps.a.items }}"})

    assert output(each(["x", "y"], {"id": "{{ item }}"})) == [{"result": {"asked": f"/t/{id}"}} for id in "xy"]
    assert each([1], {"id": "{{ item }}"}).error_code == "invalid_arguments"
    assert each([1], "{{ item }}").error_code == "invalid_arguments"


def test_memory_is_kept_replaced_and_forgotten_but_not_by_a_rehearsal(play, provider):
    def remembers(value, **options):
        provider.script(Say(calls=[("remember", {"key": "seen", "value": value}), ("recall", {})]), Say("Done."))
        play(agent("remember", "recall"), **options)
        return [note["value"] for note in told(provider)[1]["notes"]]

    assert remembers("one") == ["one"]
    assert remembers("two", rehearsal=True) == remembers("", rehearsal=True) == ["one"]
    assert remembers("three") == ["three"]
    assert remembers("") == []
