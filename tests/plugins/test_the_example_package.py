"""Build examples/acme as a wheel, install it, use each of its kinds from outside, and then take it away again."""

import json
import os
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
from hatchling.builders.wheel import WheelBuilder

from tests.released.installation import Installation, new_database
from tests.support import migrated
from tests.support.http import HttpServer, Reply
from tests.support.processes import CHECKOUT

EXAMPLE = CHECKOUT / "examples" / "acme"
EMAIL = "admin@example.com"
CONNECTIONS = {"acme.board": "Acme notice board", "acme.warehouse": "Acme warehouse", "acme.pager": "Acme pager"}
NAMES_THE_PACKAGE = "the plug-in “acme”, which is not installed"


@pytest.fixture(scope="module")
def seen(postgres_server, tmp_path_factory):
    """What was seen with the package and without it. The journey takes too long to repeat for each test."""
    folder, seen = tmp_path_factory.mktemp("plugin"), SimpleNamespace()
    with new_database(postgres_server) as database_url, HttpServer() as server:
        server.on("/board", Reply(json={"id": 7}))
        server.on("/warehouse", answer_query)
        migrated.restore(database_url)
        synapse = Installation(CHECKOUT, database_url, folder)
        synapse.env["PYTHONPATH"] = str(install(folder))
        password = set_up(synapse, server, seen)
        with synapse.serving():
            assert synapse.sign_in(EMAIL, password)
            use(synapse, server, seen)
        del synapse.env["PYTHONPATH"]
        with synapse.serving():
            assert synapse.sign_in(EMAIL, password)
            go_on_without(synapse, server, seen)
    return seen


def install(folder):
    [wheel] = WheelBuilder(str(EXAMPLE)).build(directory=str(folder), versions=["standard"])
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-index", "--target", folder / "packages", wheel]
    # Compiled files would hide an edit of the same length that is made within the same second.
    subprocess.run([*pip, "--no-compile"], check=True, capture_output=True)
    return folder / "packages"


def answer_query(request):
    with closing(sqlite3.connect(":memory:")) as database:
        database.row_factory = sqlite3.Row
        database.executescript("create table pay(team, amount); insert into pay values ('north', 30), ('north', 12)")
        rows = database.execute(re.sub(r"%\((\w+)\)s", r":\1", request.json["sql"]), request.json["params"])
        return Reply(json=[dict(row) for row in rows])


def set_up(synapse, server, seen):
    synapse.set_clock("2027-01-25T08:00:00Z")
    synapse.run("migrate")
    seen.migrations = synapse.run("makemigrations", "--check", "--dry-run")
    made = json.loads(synapse.run("bootstrap", "--organization", "example", "--email", EMAIL, "--json"))
    manifest = synapse.folder / "organization.yaml"
    manifest.write_text(Path(__file__).with_name("organization.yaml").read_text().replace("SERVER", server.url))
    synapse.env["PAGER_KEY"] = "the-pager-key"
    synapse.run("apply", str(manifest), "--organization", "example")
    synapse.api_key = made["api_key"]
    return made["password"]


def use(synapse, server, seen):
    seen.schemas = {route: synapse.get(route) for route in ("schema/workflow/", "manifest-schema/")}
    seen.openapi = json.dumps(synapse.get("schema/?format=json"))
    seen.exported = synapse.run("export", "--organization", "example")
    seen.connections = synapse.listed("connections/")
    seen.payday = schedule(synapse, "payday")
    seen.footprint = synapse.get("workflows/payroll/versions/1/")["footprint"]

    rehearsal = synapse.post("workflows/payroll/rehearse/")
    synapse.work()
    seen.rehearsal = synapse.get(f"runs/{rehearsal['id']}/")
    seen.calls_in_rehearsal = paths(server)

    synapse.set_clock("2027-01-25T09:00:00Z")
    synapse.run("scheduler_tick")
    synapse.work()
    seen.calls_before_approval = paths(server)
    [approval] = synapse.listed("approvals/?status=pending")
    seen.approval_page = page(synapse, f"/admin/workflows/approval/{approval['id']}/change/")
    for _ in ("the note", "the page"):
        [approval] = synapse.listed("approvals/?status=pending")
        synapse.post(f"approvals/{approval['id']}/approve/", content_hash=approval["content_hash"])
        synapse.work()
    seen.run = synapse.get(f"runs/{approval['run']}/")
    seen.deliveries = synapse.listed("deliveries/")
    seen.notes, seen.paged = server.requests_to("/board"), server.requests_to("/pager/north%2Fpay")
    seen.admin = admin_pages(synapse)


def go_on_without(synapse, server, seen):
    calls = paths(server)
    started = {key: synapse.post(f"workflows/{key}/run/")["id"] for key in ("payroll", "paging")}
    synapse.set_clock("2027-02-25T09:00:00Z")
    synapse.run("scheduler_tick")
    synapse.work()
    synapse.run("watchdog")
    seen.failed = {key: synapse.get(f"runs/{run}/") for key, run in started.items()}
    seen.plain_runs = synapse.listed("runs/?workflow=plain")
    seen.calls_without = paths(server)[len(calls) :]
    seen.payday_without = page(synapse, f"/admin/schedules/schedule/{seen.payday['id']}/change/")
    seen.paging_without = page(synapse, f"/admin/schedules/schedule/{schedule(synapse, 'paging')['id']}/change/")
    headers = {"Authorization": f"Bearer {synapse.api_key}"}
    draft = {"key": "new", "definition": "steps: [{id: pin, acme.pin_note: {connection: board, text: Hi}}]"}
    synapse.client.post("/api/v1/workflows/", json=draft, headers=headers)
    seen.refusal = synapse.client.post("/api/v1/workflows/new/publish/", json={}, headers=headers)
    seen.admin_without = admin_pages(synapse)
    lists = ("connections", "alert-channels", "workflows", "schedules", "runs", "approvals", "deliveries", "alerts")
    seen.lists_without = {name: synapse.listed(f"{name}/") for name in lists}
    seen.exported_without = synapse.run("export", "--organization", "example")


def schedule(synapse, key):
    return next(each for each in synapse.listed("schedules/") if each["key"] == key)


def paths(server):
    return [request.path for request in server.requests]


def page(synapse, address):
    answer = synapse.client.get(address, follow_redirects=True)
    assert answer.status_code == 200, address
    return answer.text


def admin_pages(synapse):
    """The dashboard, each list that can hold a plug-in's kind, and the page of every row in those lists."""
    pages = {"/admin/": page(synapse, "/admin/")}
    models = ["alerts/alertchannel", "alerts/alert", "schedules/schedule"]
    for model in (
        *models,
        *(f"workflows/{name}" for name in ("connection", "workflow", "run", "approval", "delivery")),
    ):
        listing = pages[f"/admin/{model}/"] = page(synapse, f"/admin/{model}/")
        for address in set(re.findall(rf'href="(/admin/{model}/[^"?#]+/)"', listing)):
            pages[address] = page(synapse, address)
    return pages


def test_it_needs_no_migration(seen):
    assert seen.migrations.strip() == "No changes detected"


def test_its_kinds_are_in_the_admin(seen):
    assert [
        title for title in CONNECTIONS.values() if title not in seen.admin["/admin/workflows/connection/add/"]
    ] == []
    assert "Acme pager" in seen.admin["/admin/alerts/alertchannel/add/"]
    assert "@acme.payday 25" in seen.admin["/admin/schedules/schedule/add/"]
    cards = "".join(text for address, text in seen.admin.items() if re.search(r"/workflow/\d+/change/", address))
    assert [words for words in (">Pin a note<", ">Note</label>", ">Word count<") if words not in cards] == []
    assert "on payday, day 25 of the month" in seen.admin["/admin/schedules/schedule/"]


def test_its_kinds_are_in_the_api_and_its_schemas(seen):
    workflow, manifest = (json.dumps(schema) for schema in seen.schemas.values())

    assert {each["kind"] for each in seen.connections} == set(CONNECTIONS)
    assert "Pin a note to the board." in workflow
    assert [name for name in (*CONNECTIONS, "@acme.payday") if name not in seen.openapi] == []
    assert [name for name in (*CONNECTIONS, "@acme.payday", "acme.pin_note") if name not in manifest] == []


def test_its_kinds_are_exported(seen):
    assert [name for name in (*CONNECTIONS, "@acme.payday 25", "acme.pin_note") if name not in seen.exported] == []


def test_its_timetable_starts_the_run(seen):
    assert (seen.run["status"], seen.run["intended_at"]) == ("completed", "2027-01-25T09:00:00Z")
    assert seen.run["window"]["start"] == "2026-12-25T09:00:00Z"


def test_a_rehearsal_queries_and_sends_nothing(seen):
    assert seen.rehearsal["status"] == "completed"
    assert seen.calls_in_rehearsal == ["/warehouse"]


def test_its_step_is_a_write_in_the_footprint(seen):
    assert "Step pin writes with acme.pin_note through board" in seen.footprint["writes"]


def test_its_step_waits_for_an_approver_who_sees_the_note(seen):
    assert seen.calls_before_approval == ["/warehouse", "/warehouse"]
    assert "We pay 42 today." in seen.approval_page


def test_its_step_and_its_channel_each_send_once_as_a_delivery(seen):
    [note], [paged] = seen.notes, seen.paged

    assert note.json == {"text": "We pay 42 today."}
    assert paged.json == {"title": "Payday", "text": "See note 7, of 3 words."}
    assert paged.headers["Authorization"] == "Bearer the-pager-key"
    assert sorted((each["connection"], each["status"]) for each in seen.deliveries) == [
        ("board", "sent"),
        ("pager", "sent"),
    ]


@pytest.mark.parametrize("workflow", ["payroll", "paging"])
def test_without_it_a_run_of_its_workflows_fails_and_names_it(seen, workflow):
    assert seen.failed[workflow]["status"] == "failed"
    assert NAMES_THE_PACKAGE in json.dumps(seen.failed[workflow]["error"], ensure_ascii=False)
    assert seen.calls_without == []


def test_without_it_publishing_its_step_is_refused_and_names_it(seen):
    assert seen.refusal.status_code == 400
    assert NAMES_THE_PACKAGE in json.dumps(seen.refusal.json(), ensure_ascii=False)


def test_without_it_its_schedule_says_why_it_does_not_run(seen):
    assert NAMES_THE_PACKAGE in seen.payday_without
    assert "Its runs will fail. The kind of connection “acme.pager”" in seen.paging_without


def test_without_it_everything_else_goes_on(seen):
    assert [run["status"] for run in seen.plain_runs] == ["completed", "completed"]
    assert set(seen.admin_without) >= set(seen.admin)
    assert [name for name, rows in seen.lists_without.items() if not rows] == []
    assert set(seen.exported.splitlines()) <= set(seen.exported_without.splitlines())


@pytest.mark.parametrize(
    ("slips", "said"),
    [
        ([("pager", "def send(", "def sent(")], ["“acme.pager” cannot be loaded"]),
        ([("board", "title =", "name_of_it =")], ["It must set `title`"]),
        (
            [
                ("payday", "def previous(", "def before("),
                ("pager", ", *, key: str, timeout_seconds: float", ""),
                ("pager", "has_recipients", "has_recipient"),
                ("board", "def send(", "async def send("),
                ("apps", "connections = {", 'chanels = {}\n    connections = {"other": "acme.pager.Pager", '),
            ],
            [
                "“acme.payday” cannot be loaded",
                "acme.pager: (synapse.E003) `send` must be",
                "Did you mean `has_recipients`?",
                "acme.pin_note: (synapse.E003)",
                "Did you mean `channels`?",
                "acme.other: (synapse.E002)",
            ],
        ),
    ],
)
def test_check_names_the_slips_in_a_plug_in(tmp_path, slips, said):
    packages = install(tmp_path)
    for module, right, wrong in slips:
        path = packages / "acme" / f"{module}.py"
        path.write_text(path.read_text().replace(right, wrong))

    env = os.environ | {"PYTHONPATH": packages}
    done = subprocess.run([sys.executable, "manage.py", "check"], cwd=CHECKOUT, env=env, capture_output=True, text=True)

    assert done.returncode == 1
    assert [each for each in said if each not in done.stderr] == []
    assert "Traceback" not in done.stderr


def test_the_manual_shows_the_example_as_it_is():
    manual = (CHECKOUT / "docs" / "extending.md").read_text()
    shown = re.findall(r"```python\n# (acme/\w+\.py)\n(.*?)```", manual, re.DOTALL)

    assert dict(shown) == {f"acme/{path.name}": path.read_text() for path in (EXAMPLE / "acme").glob("[!_]*.py")}
