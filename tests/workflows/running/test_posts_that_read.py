import pytest
from django.core.exceptions import ValidationError

from synapse.outbound import kinds
from tests.support.http import Reply
from tests.support.workflows import output, state, work
from workflows.models import Approval, Connection, Delivery


@pytest.fixture
def search(connect, http_server, publish, start):
    connect("api", "http", {"url": f"{http_server.url}/v1", "read_paths": ["/search", "/bases/*/query"]})

    def begin(path="/search", inputs=None, **more):
        step = {"id": "find", "http": {"connection": "api", "method": "POST", "read": True, "path": path, **more}}
        return start(publish({"steps": [step], "output": "{{ steps.find }}"}), inputs=inputs or {})

    return begin


@pytest.mark.parametrize("path", ["/search", "search/?q=1", "/v1/search", "/bases/{{ 7 }}/query", "/{{ 'search' }}"])
def test_a_post_to_a_read_path_is_no_write(search, http_server, path):
    run = search(path, body={"q": "late"})
    work()

    assert (output(run)["text"], run.version.footprint["writes"]) == ("ok", [])
    assert (http_server.requests[0].json, Approval.objects.count(), Delivery.objects.count()) == ({"q": "late"}, 0, 0)


def test_without_read_it_is_still_a_write(search, http_server):
    run = search(read=False)
    work()

    assert (state(run), http_server.requests) == (("waiting", "approval"), [])


@pytest.mark.parametrize(
    "more",
    [
        *({"path": each} for each in ("/orders", "/search/delete", "/searches", "/search/../orders", "/o{{ task }}")),
        {"method": "DELETE"},
    ],
)
def test_publishing_refuses_any_other(search, more):
    with pytest.raises(ValidationError, match=r"read_paths|always a write|cannot contain"):
        search(**more)


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("/{{ inputs.x }}", "orders"),
        ("/{{ inputs.x }}", "\ue000"),
        *(("/bases/{{ inputs.x }}/query", each) for each in ("1/rows", "1%2Frows", "1;x", "1?")),
    ],
)
def test_the_rendered_path_is_checked_again(search, http_server, path, value):
    run = search(path, {"x": value})
    work()

    assert (state(run)[0], run.error_code, http_server.requests) == ("failed", "not_a_read", [])


def test_a_read_path_that_was_taken_away_or_another_method_stops_the_run(search, http_server):
    overridden = search(headers={"X-HTTP-Method-Override": "DELETE"})
    work()
    run = search()
    Connection.objects.update(config={"url": f"{http_server.url}/v1"})
    work()

    assert [(state(each)[0], each.error_code) for each in (run, overridden)] == [("failed", "not_a_read")] * 2
    assert http_server.requests == []


@pytest.mark.parametrize(
    "following",
    ['{"variables": {"after": page.json.end}}', 'page.json.end and {"variables": {"after": page.json.end}}'],
)
def test_a_mapping_from_next_is_merged_into_the_body(search, http_server, following):
    http_server.on("*", Reply(json={"rows": [1], "end": "a"}), Reply(json={"rows": [2], "end": None}))
    run = search(body={"query": "q", "variables": {"n": 1}}, paginate={"items": "page.json.rows", "next": following})
    work()

    assert output(run) == {"items": [1, 2], "count": 2}
    last = http_server.requests[-1]
    assert (last.target, last.json) == ("/v1/search", {"query": "q", "variables": {"n": 1, "after": "a"}})


def test_a_next_page_must_be_on_a_read_path_too(search, http_server):
    http_server.on("*", Reply(json={"rows": [1], "next": f"{http_server.url}/v1/orders"}))
    run = search(paginate={"items": "page.json.rows", "next": "page.json.next"})
    work()

    assert (state(run)[0], run.error_code, len(http_server.requests)) == ("failed", "not_a_read", 1)


def test_read_paths_are_tidied_and_left_out_when_there_are_none():
    def stored(paths):
        return kinds.clean_config("http", {"url": "https://example.com", "read_paths": paths}).get("read_paths")

    assert (stored("search, /a/*/b"), stored([]), stored(None)) == (["/search", "/a/*/b"], None, None)
    for wrong in ("https://example.com/search", "/search?q=1", "/a*", "/a/../b"):
        with pytest.raises(ValidationError, match="is not a path"):
            stored([wrong])
