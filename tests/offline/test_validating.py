import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from django.core.management import CommandError, call_command

from synapse.manifests import kinds, reading
from synapse.outbound import kinds as connection_kinds

COMMANDS = ("validate", "test_workflows")
ROOT = Path(__file__).parents[2]
EVERY_KIND = Path(__file__).with_name("every_kind.yaml").read_text()

BROKEN = [
    "kind: tenant\nkey: a\ntimezone: EST",
    "kind: tenant\nkey: north",
    "kind: end_user\nkey: b\ntenant: west",
    "kind: connection\nkey: a\ntype: http\nconfig: {url: nowhere}",
    "kind: connection\nkey: b\ntype: web\nsecret: {env: TOKEN}",
    "kind: model\nkey: m\nconnection: crm\nname: x",
    "kind: tool\nkey: t\ntype: sql\nconnection: crm\nconfig: {query: select 1}",
    "kind: budget\nkey: b\nscope: tenant\nsubject: west\nperiod: day\nlimit_usd: 1",
    "kind: budget\nkey: c\nscope: organization\nperiod: day",
    "kind: workflow\nkey: w\ndefinition: |\n  steps:\n    - id: a\n      sql: {connection: crm, query: select 1}\n"
    "    - id: b\n      set: {x: '{{ steps.c.rows }}'}",
    "kind: schedule\nkey: s\nname: S\nworkflow: brief\ncron: 61 * * * *",
    "kind: schedule\nkey: t\nname: T\nworkflow: brief\ncron: '@daily'\ninputs: {tone: 3}",
    "kind: schedule\nkey: u\nname: U\nworkflow: brief\ncron: '@daily'\nalerts: {channels: [gone]}",
    "kind: trigger\nkey: circle\nworkflow: brief\nafter: {workflow: brief}",
    "kind: event_hook\nkey: h\nurl: https://example.com\nevents: [run.failed]",
]


@pytest.fixture
def variables(monkeypatch):
    for name, value in {"TOKEN": "abcd", "CRM_URL": "https://crm.example.com", "CHAT": "https://example.com/x"}.items():
        monkeypatch.setenv(name, value)


def test_it_accepts_what_apply_accepts_in_every_kind_of_document(offline, organization, variables):
    assert {entry.kind.name for entry in reading.read({"a": EVERY_KIND}, os.environ)} == set(kinds.listed())

    passed, said = offline("validate", shop=EVERY_KIND)

    assert passed, said
    assert "is not a member" not in said
    call_command("apply", "shop.yaml", "--organization", "acme")


def test_it_refuses_what_apply_refuses_in_the_same_words(offline, organization, variables):
    passed, said = offline("validate", shop=EVERY_KIND, broken="\n---\n".join(BROKEN))
    with pytest.raises(CommandError) as refusal:
        call_command("apply", "shop.yaml", "broken.yaml", "--organization", "acme")

    faults = str(refusal.value).splitlines()[1:]
    assert not passed
    assert said.splitlines()[1:] == faults
    assert len({fault.split(": ")[1] for fault in faults if fault.startswith("broken.yaml:")}) == len(BROKEN)


def test_a_file_that_cannot_be_read_does_not_hide_the_faults_of_the_others(offline):
    files = {"a": "kind: [", "b": "kind: tennant\nkey: a", "c": "kind: tenant\nkey: a\ntimezone: X", "d": "kind: test"}

    _, said = offline("validate", **files)

    assert {line.split()[0] for line in said.splitlines()[1:]} == {"a.yaml:1:", "b.yaml:1:", "c.yaml:3:", "d.yaml:1:"}


def test_it_checks_a_fan_out_that_leaves_some_tenants_out(offline):
    passed, said = offline(
        "validate",
        shop="""
- {kind: tenant, key: north, attributes: {digest: true}}
- {kind: tenant, key: south, attributes: {digest: "Yes"}}
- {kind: tenant, key: west}
- {kind: workflow, key: w, definition: {fan_out: {where: {digest: true}}, steps: [{id: a, set: {x: 1}}]}}
- {kind: schedule, key: s, name: S, workflow: w, cron: "@daily"}
""",
    )

    assert passed, said
    assert "1 tenant is left out" in said


def test_it_says_what_it_cannot_know(offline):
    more = """
        - {kind: schedule, key: old, name: Old, workflow: brief, version: 7, cron: "@daily"}
        - {kind: connection, key: server, type: mcp, config: {url: "http://127.0.0.1:9"}}
        - {kind: tool, key: find, type: mcp, connection: server, config: {name: find}}
        - {kind: connection, key: books, type: postgres, config: {url: {env: BOOKS}}}
    """

    passed, said = offline("validate", shop=EVERY_KIND, more=more)

    assert passed, said
    assert "Not checked: The values of these variables, which are not set here: BOOKS, CHAT, CRM_URL, TOKEN." in said
    assert "Not checked: more.yaml:1: schedule old: Version 7 is not at hand" in said
    assert "Not checked: more.yaml:3: tool find: Its server was not asked" in said


def test_any_setting_of_any_connection_may_come_from_a_variable_that_is_not_set(offline):
    documents = []
    for kind in connection_kinds.KINDS.all():
        config = ", ".join(f"{name}: {{env: UNSET}}" for name in kind.form.base_fields)
        secret = ", secret: {env: UNSET}" * kind.form.takes_secret
        documents.append(f"- {{kind: connection, key: '{kind.name}', type: {kind.name}, config: {{{config}}}{secret}}}")

    passed, said = offline("validate", all="\n".join(documents))

    assert passed, said


def test_a_setting_beside_an_unknown_one_is_still_checked(offline):
    _, said = offline("validate", a="kind: connection\nkey: a\ntype: http\nconfig: {url: {env: UNSET}, auth: magic}")

    assert "a.yaml:4: connection a: config: auth: Choose one of" in said


def test_apply_passes_over_tests_and_sends_no_file_of_them(organization, tmp_path):
    test = "kind: Test\nkey: t\nworkflow: gone\ngiven: {a: {json: {env: TOKEN}}}\n"
    (tmp_path / "a.yaml").write_text(mixed := f"kind: tenant\nkey: north\n---\n{test}")
    (tmp_path / "b.yaml").write_text(test)

    call_command("apply", str(tmp_path), "--organization", "acme")

    assert list(kinds.listed()["tenant"].view.queryset.values_list("key", flat=True)) == ["north"]
    assert reading.without_tests({"a": mixed, "b": test}) == {"a": mixed}
    assert reading.variables({"a": mixed}, {"TOKEN": "secret"}) == {}


def test_in_a_fresh_folder_with_no_database_or_keys_the_example_passes_and_a_broken_one_does_not(tmp_path):
    shop = shutil.copytree(ROOT / "examples/shop", tmp_path / "shop")
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "PYTHONPATH": str(ROOT)}

    def both():
        commands = [[sys.executable, "-c", "from synapse.cli import main; main()", name, "."] for name in COMMANDS]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        started = [subprocess.Popen(command, cwd=shop, env=environment, **pipes) for command in commands]
        return [(each.communicate()[0], each.returncode) for each in started]

    (checked, checked_code), (tested, tested_code) = both()
    assert (checked_code, tested_code) == (0, 0), checked + tested
    assert "No faults in 16 documents." in checked
    assert "4 passed, 0 failed." in tested
    assert list(tmp_path.iterdir()) == [shop]

    workflow = shop / "synapse/statement.yaml"
    workflow.write_text(workflow.read_text().replace("if: steps.orders.count", "if: steps.ordres.count"))
    for said, code in both():
        assert code == 1
        assert "synapse/statement.yaml:15: workflow statement:" in said
