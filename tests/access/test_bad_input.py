"""No input gets a 500. These try a seeded sample; FUZZ=10 makes it ten times as large."""

import json
import os
import random
import re
import subprocess
import sys
from pathlib import Path
from wsgiref.simple_server import WSGIRequestHandler, make_server

import pytest
from django.core import signals
from django.core.handlers.wsgi import WSGIHandler
from django.db import close_old_connections, connection

from synapse.accounts.models import Tenant
from synapse.local.tether import Tethered
from tests.access import calls, routes
from tests.access.probes import probe, undone
from tests.access.visits import Visit

FUZZ = int(os.environ.get("FUZZ", "1"))
UNSTORABLE = ["a\x00b", "a\ud800b"]
HUGE = "9" * 30
INSTANTS = ["9999-12-31T23:59:59-12:00", "0001-01-01T00:00:00+14:00"]
EXTREME = [HUGE, f"{HUGE}d", "1e999", "²", "9999-12-31", "9999-12-31T23:59", "0001-01-01", *INSTANTS]
# What a form's text can spell, where it is read as JSON or YAML.
ESCAPED = ['{"a": "\\u0000"}', '{"a": "\\ud800"}', '{"a": 1e999}', "[" * 5000]


def sample(cases, count):
    return random.Random(7).sample(cases, min(count * FUZZ, len(cases)))


def crashes(client, cases):
    """For each address and field, one value that crashed it and how."""
    found = {}
    for method, url, body, name, value in cases:
        if (seen := probe(client, method, url, body | {name: value})).status >= 500:
            found[f"{method} {url} {name}"] = f"{value!r:.40} {seen.text:.150}"
    return found


def api_cases(world, values_for):
    return [
        (call.method, url, body, name, value)
        for call in calls.every()
        for url, body in [(call.route.url(world), call.body(world))]
        if call.method != "PUT" or "PATCH" not in call.route.methods
        for name, field in call.fields.items()
        for value in values_for(call, field)
    ]


def test_the_api_says_what_is_wrong_with_a_nul_or_half_a_surrogate_pair(ours):
    for call in calls.every():
        if call.method != "GET" and call.fields:
            body = call.body(ours) | {next(iter(call.fields)): random.Random(str(call)).choice(UNSTORABLE)}
            seen = probe(ours.api["admin"], call.method, call.route.url(ours), body)
            assert (seen.status, "Remove it" in seen.text) == (400, True), call


def test_the_api_refuses_the_years_1_and_9999_by_field(ours):
    cases = api_cases(ours, lambda call, field: INSTANTS * (field.get("format") == "date-time"))

    for method, url, body, name, value in cases:
        seen = probe(ours.api["admin"], method, url, body | {name: value})
        assert seen.status == 400, (url, name)
        assert json.loads(seen.text)["errors"][name] == ["Give a year from 1970 to 2199."]
    assert len(cases) > 30


def test_no_extreme_value_crashes_the_api(ours):
    def values_for(call, field):
        if call.method == "GET":
            return EXTREME
        if field.get("type") == "array":
            return [[each] for each in (int(HUGE), "9999-12-31", None, [], {})]
        return [int(HUGE), -int(HUGE), 2**31 - 1, 1e308, None, [], {"a": int(HUGE)}, HUGE, f"{HUGE}d", "x" * 9000]

    assert crashes(ours.api["admin"], sample(api_cases(ours, values_for), 200)) == {}


def test_no_row_name_crashes_a_route(ours):
    cases = [
        ("GET", route.url(ours).replace(f"/{own}/", f"/{name}/"), {}, "page_size", 1)
        for route in [*routes.of_the_api(), *routes.of_the_admin()]
        if route.names_a_row
        for own in [route.url(ours).split("/")[route.pattern.partition("{")[0].count("/") + 1]]
        for name in (HUGE, "²", "a%00b", "a_00b", "%ED%A0%80")
    ]
    client = ours.browser["admin"]

    assert crashes(ours.api["admin"], sample([each for each in cases if "/api/" in each[1]], 40)) == {}
    assert crashes(client, sample([each for each in cases if "/admin/" in each[1]], 40)) == {}


def test_no_extreme_value_crashes_the_admin(ours):
    visit, values = Visit(ours), ["a\x00b", *EXTREME[:2], *EXTREME[3:6], INSTANTS[0]]
    fields = {
        (url, name): ("POST", url, form, name)
        for url, form in visit.filled_forms()
        for name in form
        if not name.startswith("_")
    }
    queries = {
        (path, name): ("GET", path, query, name) for path, query in visit.queries() for name in [*query, "q", "p"]
    }
    cases = [(*each, value) for each in [*fields.values(), *queries.values()] for value in values]
    cases += [(*each, value) for each in fields.values() if visit.is_long_text(each[3]) for value in ESCAPED]

    assert crashes(ours.browser["admin"], sample(cases, 60)) == {}


@pytest.mark.parametrize(("page", "field"), [("workflows/document", "tenants"), ("accounts/enduser", "tenant")])
def test_an_autocomplete_box_refuses_what_is_no_id_and_keeps_what_is(ours, page, field):
    tenant = ours.row(Tenant)

    seen = probe(ours.browser["admin"], "POST", f"/admin/{page}/add/", {field: [tenant.pk, "acme"]})
    kept = probe(ours.browser["admin"], "POST", f"/admin/{page}/add/", {field: [tenant.pk]})

    assert (seen.status, "valid" in seen.text, seen.wrote) == (200, True, set())
    assert f'<option value="{tenant.pk}" selected>' in kept.text
    assert ("multiple" in re.search(f'<select name="{field}"[^>]*>', kept.text)[0]) == (field == "tenants")


class Quiet(WSGIRequestHandler):
    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(ours):
    """The product on loopback, served by the test's own thread. Each request is rolled back."""
    product, answered = WSGIHandler(), []

    def application(environ, start_response):
        with undone():
            response = product(environ, start_response)
            if response.status_code < 500:
                connection.check_constraints()
        answered.append(response.status_code)
        return response

    for signal in (signals.request_started, signals.request_finished):
        signal.disconnect(close_old_connections)
    with make_server("127.0.0.1", 0, application, handler_class=Quiet) as made:
        made.timeout, made.answered = 0.1, answered
        yield made
    for signal in (signals.request_started, signals.request_finished):
        signal.connect(close_old_connections)


def configuration(world):
    """Real rows in the paths, or nearly every request would end at a 404."""
    lines = []
    for route in routes.of_the_api():
        parts = zip(f"/{route.pattern}".split("/"), route.url(world).split("/"), strict=True)
        values = {name.strip("{}").replace("pk", "id"): value for name, value in parts if name.startswith("{")}
        given = ", ".join(f'"path.{name}" = "{value}"' for name, value in values.items())
        token = world.token if route.name.startswith("me/") else world.api["admin"].token
        lines += ["[[operations]]", f'include-path = "/{route.pattern.replace("{pk}", "{id}")}"']
        lines += [f"parameters = {{ {given} }}", f'headers = {{ Authorization = "Bearer {token}" }}']
    return "\n".join(lines)


def test_schemathesis_finds_no_server_error(ours, server, tmp_path):
    (tmp_path / "schema.json").write_text(json.dumps(calls.schema()))
    (tmp_path / "schemathesis.toml").write_text(configuration(ours))
    command = [Path(sys.executable).with_name("schemathesis"), "run", "schema.json", "--seed=7", "--max-redirects=0"]
    command += [f"--url=http://127.0.0.1:{server.server_port}", "--checks=not_a_server_error", "--no-shrink"]
    command += ["--phases=fuzzing", f"--max-examples={3 * FUZZ}", "--suppress-health-check=all"]

    with (tmp_path / "report").open("w") as report:
        fuzzer = Tethered(command, cwd=tmp_path, stdout=report, stderr=subprocess.STDOUT)
        try:
            while fuzzer.poll() is None:
                server.handle_request()
        finally:
            fuzzer.reap()

    print((tmp_path / "report").read_text())
    print(len(server.answered), "requests")
    assert (fuzzer.returncode, max(server.answered) < 500) == (0, True)
    assert sum(status < 300 for status in server.answered) > len(calls.every()) / 2
