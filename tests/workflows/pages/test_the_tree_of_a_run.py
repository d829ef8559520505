import json

import pytest
from django.db import connection as database
from django.test.utils import CaptureQueriesContext

from synapse.alerts.models import Alert
from tests.support import long_runs
from tests.support.alerts import watch
from tests.support.http import Reply
from tests.support.workflows import work
from workflows import standing
from workflows.admin.runs import timeline
from workflows.runs import traces


@pytest.fixture
def ran(publish, start):
    def run(document):
        started = start(publish(document))
        work()
        started.refresh_from_db()
        return started

    return run


@pytest.fixture
def long_run(publish, start):
    version = publish(long_runs.LONG_LOOP)
    return lambda ended: long_runs.seed(start(version), ended=ended, total=1000)


@pytest.fixture
def get(admin_as):
    client = admin_as("operator")
    return lambda run, part="change", **query: client.get(f"/admin/workflows/run/{run.pk}/{part}/", query)


def outline(run, under=""):
    return [(row.depth, row.label, row.about, row.state) for row in timeline.tree(run, under).rows]


def test_groups_and_turns_are_a_tree_with_failed_items_first(ran, get):
    run = ran("""
        steps:
          - id: branch
            if: not user
            steps:
              - id: each
                for_each: [{id: 7}, {id: 8}, {id: "<b>9"}]
                on_error: continue
                steps:
                  - {id: may, on_error: continue, check: {that: item.id != 8}}
                  - {id: must, check: {that: item.id is number, message: No number}}
                  - {id: after, set: {n: 1}}
          - {id: passed, if: false, steps: [{id: never, set: {n: 1}}]}
    """)
    assert run.checkpoints.filter(kind="decision").exists()
    assert outline(run) == [
        (0, "branch", "group", "Done"),
        (1, "each", "loop", "Partly failed"),
        (2, "Item 3", "id <b>9", "Failed"),
        (2, "Item 2", "id 8", "Partly failed"),
        (2, "Item 1", "id 7", "Done"),
        (0, "passed", "group", "Skipped"),
    ]
    assert [row[1::2] for row in outline(run, "branch/each/item-3")] == [
        ("may", "Done"),
        ("must", "Failed"),
        ("after", "Not reached"),
    ]
    page = get(run).text
    for words in ("3 items: 1 done, 1 partly failed, 1 failed", "id &lt;b&gt;9", "No number", "The run went on"):
        assert words in page
    assert "item-3%2Fmust" in get(run, "step", step="branch/each/item-3").text


def test_a_step_that_is_named_like_a_part_is_still_a_step(ran):
    run = ran("""
        steps:
          - id: both
            steps:
              - {id: page-2b, for_each: [a], steps: [{id: item-name, set: {n: 1}}]}
              - {id: page-count, set: {n: 1}}
    """)
    assert [row[:2] for row in outline(run)] == [(0, "both"), (1, "page-2b"), (2, "Item 1"), (1, "page-count")]
    assert outline(run, "both/page-2b/item-1") == [(0, "item-name", "set", "Done")]


def test_the_failed_items_of_a_step_that_writes_are_named(ran, connect, http_server):
    connect("out", "webhook", {"url": f"{http_server.url}/out"}, writes_need_approval=False)
    http_server.on("/out", Reply(), Reply(400))
    run = ran(
        "steps: [{id: send, for_each: [a, b], on_error: continue, deliver: {connection: out, body: '{{ item }}'}}]"
    )
    step, item = timeline.of(run)
    assert (step.state, step.progress.words, item.label, item.about) == (
        "Partly failed",
        "1 item failed",
        "Item 2",
        "b",
    )


def test_a_loop_at_work_shows_its_progress_and_is_not_waiting(long_run, get):
    run = long_run(200)
    assert [row[1::2] for row in outline(run)[:5]] == [
        ("each", "Running"),
        ("Item 97", "Failed"),
        ("Item 194", "Failed"),
        ("Item 201", "Running"),
        ("Item 1", "Done"),
    ]
    assert [row[3] for row in outline(run, "each/item-201")] == ["Done", "Running", "Not yet", "Not yet"]
    assert "200 of 1,000 items ended: 198 done, 2 failed, 1 unfinished" in get(run).text
    assert get(run, "step", step="each/item-201").status_code == 200
    assert get(run, "step", step="each/item-202").status_code == 404


def test_all_items_are_a_page_away(long_run, get):
    run = long_run(200)
    assert "?under=each" in get(run).text
    pages = [get(run, under="each", page=page).context["rows"] for page in ("x", 2, 99)]
    assert sorted(row.name for rows in pages for row in rows) == sorted(f"each/item-{n}" for n in range(1, 202))
    assert get(run, under="nothing/item-1").status_code == 200


def test_the_page_s_queries_and_bytes_do_not_grow_with_the_items(long_run, get):
    def cost(run):
        with CaptureQueriesContext(database) as queries:
            size = len(get(run, "live").content)
        return len(queries), size

    short, long = long_run(20), long_run(600)
    cost(short)
    (few, small), (many, large) = cost(short), cost(long)
    assert (many, large < small * 1.2) == (few, True)


def test_a_long_trace_is_streamed_whole_and_can_be_narrowed(long_run, api):
    run = long_run(110)
    path = f"/api/v1/runs/{run.pk}/trace/"
    whole = json.loads(b"".join(api.get(path).streaming_content))
    assert (whole["run"], [each["name"] for each in whole["steps"]]) == (str(run.pk), [e.name for e in traces.of(run)])
    assert api.get(f"{path}?offset=495&limit=10").json() == whole | {"steps": whole["steps"][495:505]}
    assert len(api.get(f"{path}?step=each/item-1").json()["steps"]) == 5
    failed = api.get(f"{path}?status=failed").json()["steps"]
    assert [each["name"] for each in failed] == ["each/item-97", "each/item-97/keep"]


def test_a_wait_says_until_when_and_raises_no_alert(ran, get, clock):
    run = ran("steps: [{id: pause, wait: {for: 2d}}]")
    clock.advance("47h")
    watch()
    assert not Alert.objects.exists()
    assert standing.of_run(run) == ("Waiting", "info", f"{run.waiting_detail} That wait ends at 08:00:00 UTC.")
    page = get(run).text
    assert "Until Wed 6 Jan 2027, 08:00 UTC." in page
    assert "try again" not in page


def test_a_poll_says_how_often_it_has_tried_and_until_when_it_will(ran, helpdesk, http_server, clock):
    http_server.on("/export", Reply(404))
    run = ran(
        "steps: [{id: data, poll: {until: result.json, every: 10m}, http: {connection: helpdesk, path: /export}}]"
    )
    clock.advance("10m")
    work()
    run.refresh_from_db()
    poll, *tries = timeline.of(run)
    assert (standing.of_run(run).label, poll.progress.words) == ("Waiting", "2 tries")
    assert poll.note == "Its next try is on Mon 4 Jan 2027, 08:20 UTC, and its last on Mon 4 Jan 2027, 11:00 UTC."
    assert [(row.label, row.state) for row in tries] == [("Try 2", "Not ready"), ("Try 1", "Not ready")]


def test_a_run_that_waits_out_an_outage_says_when_it_gives_up(ran, helpdesk, http_server, clock):
    http_server.on("/busy", Reply(503))
    run = ran("steps: [{id: read, retry_for: 2h, http: {connection: helpdesk, path: /busy}}]")
    assert standing.of_run(run).sentence.endswith("If the service is not back, it gives up at 10:00:00 UTC.")
