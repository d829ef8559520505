"""A loop costs the same for each item, however long it is and however often it waits."""

from collections import Counter

import pytest
from django.db import connection as database

from synapse import clock
from synapse.formats import exact
from synapse.process.helpers import Helper
from tests.support.http import Reply
from tests.support.workflows import approve_all, output, work
from workflows.engine import replay
from workflows.engine.interruptions import Suspend
from workflows.models import Checkpoint, Run
from workflows.templating import remembering
from workflows.writes import calls, resuming, writes

TEXT = "x" * 2000
PLACE = "{{ item.id }} of {{ steps.list.json | length }}"
LIST = {"id": "list", "http": {"connection": "helpdesk", "path": "/list"}}
EACH = {"id": "each", "if": "steps.list.json | length > 0", "for_each": "steps.list.json"}
CALL = {"connection": "helpdesk", "path": "/call"}
NEXT = "{'after': page.json.number} if page.json.number < steps.list.json | length else none"
STEPS = {
    "set": {**EACH, "set": {"place": PLACE}},
    "read": {**EACH, "http": {**CALL, "query": {"place": PLACE}}},
    "pages": {"id": "each", "http": {**CALL, "paginate": {"items": "page.json.rows", "next": NEXT, "max_pages": 100}}},
    "write": {**EACH, "key": "{{ run.id }}" + PLACE, "http": {**CALL, "method": "POST", "body": PLACE}},
}


@pytest.fixture
def begin(publish, start, helpdesk, http_server):
    def answer(request):
        number = int(request.query.get("after", 0)) + 1
        return Reply(json={"number": number, "rows": [number], "place": request.query.get("place"), "text": TEXT})

    helpdesk.writes_need_approval = False
    helpdesk.save()

    def begin(step, size, *more, **options):
        http_server.on("/list", Reply(json=[{"id": number, "text": TEXT} for number in range(size)]))
        http_server.on("/call", answer)
        return start(publish({"steps": [LIST, step, *more], "output": "{{ steps.each.items }}"}), **options)

    return begin


@pytest.fixture
def waits(monkeypatch):
    """Every second call finds its connection busy, so the run lets go of its worker before each request."""
    admitted, asked = calls.admitted, Counter()

    def busy(*arguments, **options):
        asked["calls"] += 1
        if asked["calls"] % 2:
            raise Suspend(Run.Wait.CONNECTION, until=clock.now())
        return admitted(*arguments, **options)

    monkeypatch.setattr(calls, "admitted", busy)


@pytest.fixture
def cost_of_work(monkeypatch):
    used, ask, loads = Counter(), Helper.ask, exact.loads
    monkeypatch.setattr(Helper, "ask", lambda self, sent: used.update(to_helpers=len(sent)) or ask(self, sent))
    monkeypatch.setattr(exact, "loads", lambda text, **more: used.update(decoded=len(text)) or loads(text, **more))

    def count(execute, *arguments):
        result = execute(*arguments)
        used.update(queries=1, rows=max(arguments[-1]["cursor"].rowcount, 0))
        return result

    def measure():
        used.clear()
        with database.execute_wrapper(count):
            work()
        return dict(used)

    return measure


def assert_linear(begin, cost_of_work, step, **options):
    costs = []
    for size in (8, 32):
        begin(step, size, **options)
        costs.append(cost_of_work())
        assert not Run.objects.exclude(status="completed").exists()
    assert {what: amount for what, amount in costs[1].items() if amount > 4.8 * costs[0][what]} == {}


@pytest.mark.parametrize("kind", STEPS)
def test_naming_the_listing_step_does_not_copy_it_for_each_item(begin, cost_of_work, kind):
    assert_linear(begin, cost_of_work, STEPS[kind], rehearsal=kind == "write")


@pytest.mark.parametrize("kind", ["read", "pages", "write"])
def test_resuming_costs_the_same_however_far_the_loop_has_come(begin, cost_of_work, waits, kind, monkeypatch):
    monkeypatch.setattr(resuming, "PAGE", 2)  # A whole page is read at each turn, so the lists must be longer.
    assert_linear(begin, cost_of_work, STEPS[kind])
    assert max(Run.objects.values_list("attempt", flat=True)) > 32


def test_a_write_that_waits_goes_straight_to_its_next_delivery(begin, cost_of_work, waits, helpdesk, monkeypatch):
    helpdesk.writes_need_approval = False
    helpdesk.save()
    monkeypatch.setattr(resuming, "PAGE", 2)
    monkeypatch.setattr(writes, "LISTED_WHILE_SENDING", 2)

    assert_linear(begin, cost_of_work, STEPS["write"])
    assert max(Run.objects.values_list("attempt", flat=True)) > 32


@pytest.mark.parametrize("remembers", [True, False])
def test_a_loop_that_waits_asks_for_each_item_once_and_keeps_their_order(
    begin, waits, http_server, monkeypatch, remembers
):
    if not remembers:  # As when each turn is another worker's.
        monkeypatch.setattr(remembering._answers, "most_bytes", 0)
    monkeypatch.setattr(replay, "READ_AHEAD", 3)
    run = begin(STEPS["read"], 7)
    work()

    places = [f"{number} of 7" for number in range(7)]
    assert [each["json"]["place"] for each in output(run)] == places
    assert [request.query["place"] for request in http_server.requests_to("/call")] == places
    assert run.checkpoints.get(name="each").details == {}


def test_pages_that_wait_are_each_read_once(begin, waits, http_server):
    run = begin(STEPS["pages"], 4)
    work()

    assert output(run) == [1, 2, 3, 4]
    assert [request.query.get("after") for request in http_server.requests_to("/call")] == [None, "1", "2", "3"]


def test_a_loop_that_has_no_note_of_its_progress_repeats_nothing(begin, http_server):
    """As after a crash, or in a run that an earlier version began."""
    run = begin(STEPS["read"], 6)
    work()
    expected = output(run)
    Checkpoint.objects.filter(name__in=["each", "each/item-5", "each/item-6"]).delete()
    Run.objects.update(status="queued", outcome="", finished_at=None, runnable_at=clock.now())
    work()

    assert output(run) == expected
    assert [request.query["place"] for request in http_server.requests_to("/call")[6:]] == ["4 of 6", "5 of 6"]


def test_resuming_loads_neither_the_items_of_a_finished_loop_nor_outputs_that_nothing_reads(begin, cost_of_work, actor):
    pause = {"id": "pause", "http": {**CALL, "method": "POST"}, "approval": True}
    run = begin(STEPS["read"], 20, pause)
    work()
    Run.objects.update(status="queued", waiting_for="", runnable_at=clock.now())

    cost = cost_of_work()

    assert cost["decoded"] < len(TEXT)
    assert approve_all(actor) == 1
    assert len(output(run)) == 20
