import socket

import pytest
from django.core.exceptions import ValidationError

from schedules import lifecycle, tick
from tests.support.http import Reply
from tests.support.provider import make_model
from tests.support.workflows import output, state, work, work_through_retries
from workflows.connections import connection_checks, connections
from workflows.connections.web import client, hosts
from workflows.models import Connection, Gate, Run


@pytest.fixture
def web(connect):
    return connect("web", "web", {})


def allow(web, *entries):
    Connection.objects.filter(pk=web.pk).update(config={"allowed_hosts": list(entries)})


def get(path, step="page", **more):
    return {"id": step, "http": {"connection": "web", "path": path, **more}}


@pytest.fixture
def read(web, publish, start):
    def run(address, **more):
        version = publish({"steps": [get("{{ inputs.link }}", **more)], "output": "{{ steps.page }}"})
        started = start(version, inputs={"link": address})
        work()
        started.refresh_from_db()
        return started

    return run


@pytest.fixture
def nobody():
    """An address of this test's own that refuses every connection."""
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{bound.getsockname()[1]}"


def test_an_address_that_is_one_expression_stands_as_it_is(read, http_server):
    run = read(f" {http_server.url}/a%2Fb/größe 1?x=a%20b&y#top\n", query={"page": 2})

    assert output(run) == {"status": 200, "json": None, "text": "ok"}
    [request] = http_server.requests
    assert request.target == "/a%2Fb/gr%C3%B6%C3%9Fe%201?x=a%20b&y&page=2"
    assert request.headers["Authorization"] is None


def test_a_value_within_an_address_stays_one_segment(web, publish, start, http_server):
    start(publish({"steps": [get(http_server.url + "/tags/{{ 'a/b?c' }}")]}))
    work()

    assert http_server.requests[0].target == "/tags/a%2Fb%3Fc"


@pytest.mark.parametrize(
    ("address", "words"),
    [(None, "gave no address"), ("/posts/1", "not a whole address"), ("mailto:ada", "not a whole address")],
)
def test_what_is_no_address_fails_in_words(read, address, words):
    run = read(address)

    assert (run.error_code, words in run.error) == ("invalid_path", True)


def test_an_address_with_a_password_is_not_called(read, http_server):
    run = read(http_server.url.replace("//", "//ada:hunter2@"))

    assert ("sends no credentials" in run.error, "hunter2" in run.error, http_server.requests) == (True, False, [])


def test_the_address_guard_holds(read, http_server, settings):
    settings.SYNAPSE_PRIVATE_NETWORKS = []

    assert (read(http_server.url).error_code, http_server.requests) == ("address_not_allowed", [])


def test_allowed_hosts_cover_every_redirect(read, web, http_server, other_http_server):
    http_server.on("/a", Reply(302, headers={"Location": "/b"}))
    http_server.on("/b", Reply(302, headers={"Location": f"{other_http_server.url}/c"}))
    allow(web, f"127.0.0.1:{http_server.port}")

    runs = [read(f"{http_server.url}/a"), read(other_http_server.url)]

    assert ([run.error_code for run in runs], other_http_server.requests) == (["host_not_allowed"] * 2, [])
    assert f"redirected to 127.0.0.1:{other_http_server.port}" in runs[0].error
    allow(web, "127.0.0.1")
    assert output(read(f"{http_server.url}/a"))["text"] == "ok"


@pytest.mark.parametrize(
    ("typed", "address", "is_allowed"),
    [
        ("https://Example.com/", "http://EXAMPLE.com./a", True),
        ("example.com", "https://www.example.com", False),
        ("example.com", "https://example.com.example.org", False),
        ("*.example.com", "https://a.b.example.com", True),
        ("*.example.com", "https://notexample.com", False),
        ("bücher.example", "https://xn--bcher-kva.example", True),
        ("example.com:443", "https://example.com", True),
        ("example.com:8443", "https://example.com", False),
        ("[2001:db8::1]", "https://[2001:db8::1]:8443/", True),
    ],
)
def test_which_addresses_an_entry_covers(typed, address, is_allowed):
    assert hosts.allow([hosts.entry(typed)], client.locate(address, {})) is is_allowed


@pytest.mark.parametrize(
    "fields",
    [
        *({"config": {"allowed_hosts": each}} for each in ("*", "example.com/news", "a@example.com", [1], {"a": 1})),
        {"scope": "tenant"},
        {"secret": "a-token"},
    ],
)
def test_what_a_web_connection_cannot_have(actor, fields):
    fields = dict(fields)
    secret = fields.pop("secret", None)
    with pytest.raises(ValidationError):
        connections.save(actor, Connection(key="web", kind="web", **fields), secret=secret)


def test_its_settings_are_tidied_and_its_test_reads_the_page_to_test(actor, http_server):
    web = Connection(key="web", kind="web", config={"allowed_hosts": "Example.com, 127.0.0.1\nexample.com"})
    connections.save(actor, web)

    assert web.config == {"allowed_hosts": ["example.com", "127.0.0.1"]}
    assert connection_checks.run(actor, web).verdict == "unproven"
    web.config["test_url"] = http_server.url
    assert connection_checks.run(actor, web).verdict == "works"
    http_server.on("*", Reply(404))
    assert connection_checks.run(actor, web).verdict == "fails"


@pytest.mark.parametrize(
    ("step", "words"),
    [
        (get("/feed"), "not a whole address"),
        (get("{{ inputs.site }}/feed"), "Write one expression"),
        (get("https://example.org/{{ task }}"), "not among the connection's allowed hosts"),
        (get("https://example.com", method="POST"), "only reads, by GET"),
        (get("https://example.com", headers={"Cookie": "a=b"}), "sends no credentials"),
        ({"id": "a", "http": {"connection": "web"}}, "Give the whole address"),
        ({"id": "a", "http": {"connection": "helpdesk", "path": "https://example.com"}}, "comes from the connection"),
    ],
)
def test_what_publishing_refuses(web, helpdesk, publish, step, words):
    allow(web, "example.com")
    with pytest.raises(ValidationError, match=words):
        publish({"steps": [step]})


@pytest.mark.parametrize(
    "shaped",
    [{"path": "{{ steps.ask.text }}"}, {"query": {"q": "{{ steps.ask.text }}"}}, {"headers": {"a": "{{ previous }}"}}],
)
def test_a_models_say_needs_allowed_hosts_at_publishing_and_in_the_run(
    web, publish, start, organization, provider, http_server, shaped
):
    make_model(organization, provider, "main")
    ask = {"id": "ask", "if": False, "model": {"model": "main", "prompt": "Where?"}}
    document = {"steps": [ask, get(**{"path": http_server.url, **shaped})]}
    with pytest.raises(ValidationError, match="must first list the allowed hosts"):
        publish(document)

    allow(web, "127.0.0.1")
    run = start(publish(document))
    allow(web)
    work()

    assert (state(run), run.error_code, http_server.requests) == (("failed", "error"), "allowed_hosts_required", [])


def test_a_link_that_the_web_gave_is_followed_without_allowed_hosts(web, publish, start, http_server):
    http_server.on("/list", Reply(json={"link": f"{http_server.url}/post"}))
    run = start(publish({"steps": [get(f"{http_server.url}/list", "list"), get("{{ steps.list.json.link }}")]}))
    work()

    assert (state(run)[0], http_server.requests[1].path) == ("completed", "/post")


@pytest.fixture
def scheduled(web, publish, actor, clock):
    def run(key, step):
        clock.set("08:59")
        workflow = publish({"steps": [step]}, key).workflow
        lifecycle.create(actor, {"name": key, "workflow": workflow, "cron": "0 9 * * *", "enabled": True})
        clock.set("09:00")
        tick.run()
        work()
        return Run.objects.get(workflow=workflow)

    return run


def test_a_scheduled_run_does_not_wait_for_a_host_that_is_away(scheduled, nobody, clock):
    run = scheduled("gone", get(f"http://{nobody}/"))
    work_through_retries(clock)

    assert (state(run), "(tried 3 times)" in run.error) == (("failed", "error"), True)


def test_a_host_that_is_away_pauses_only_itself(scheduled, nobody, http_server):
    waits = scheduled("gone", get(f"http://{nobody}/") | {"retry_for": "1h"})
    goes = scheduled("well", get(http_server.url) | {"retry_for": "1h"})

    assert (state(waits), state(goes)) == (("waiting", "retry"), ("completed", "ok"))
    assert [gate.part for gate in Gate.objects.all()] == [f"host {nobody}"]


def test_a_host_is_not_paused_for_one_that_it_redirects_to(read, nobody, http_server):
    http_server.on("*", Reply(302, headers={"Location": f"http://{nobody}/"}))

    assert (state(read(http_server.url)), Gate.objects.count()) == (("waiting", "retry"), 0)
