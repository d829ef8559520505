import json
import re
from pathlib import Path
from textwrap import dedent

import pytest
from jsonschema import Draft202012Validator

from synapse.formats import documents
from synapse.manifests import schema as manifest_schema
from tests.support.catalog import fill_catalog
from tests.workflows.test_checking_a_document import faults
from workflows import definition
from workflows.authoring import publishing
from workflows.authoring.catalog import Catalog
from workflows.definition import Definition, grammar
from workflows.models import Tool, Workflow
from workflows.templating import engine, syntax

NESTED = """\
steps:
  - id: list
    set: {rows: [1, 2]}
  - id: branch
    if: true
    steps:
      - id: total
        set: {n: 1}
  - id: each
    for_each: steps.list.rows
    as: customer
    max_concurrent: 5
    steps:
      - id: look
        on_error: continue
        poll: {until: result.status == 200, every: 1m, timeout: 1h}
        http: {connection: api, path: "/c/{{ customer }}"}
      - id: bills
        for_each: steps.look.json
        steps:
          - id: send
            key: "{{ customer }}-{{ item.id }}"
            deliver: {connection: mail, to: a@example.com, body: "{{ steps.branch.total.n }}"}
output: "{{ steps.each.failed }}"
"""
KEY, OUTPUT = '"{{ customer }}-{{ item.id }}"', "steps.each.failed"


def grouped(levels):
    step = {"id": "leaf", "set": {"a": 1}}
    for level in range(levels):
        step = {"id": f"g{level}", "steps": [step]}
    return documents.dump({"steps": [step]})


@pytest.mark.parametrize(
    ("right", "wrong", "line", "said"),
    [
        ("set: {n: 1}", "sett: {n: 1}", 8, "Step 1 of this group has no setting “sett”. Did you mean “set”?"),
        ("set: {n: 1}", "if: true", 7, "Step 1 of this group does nothing"),
        ("    if: true", "    set: {}", 4, "has both “set” and “steps”"),
        ("set: {n: 1}", "set: {n: 1}\n        prompt: Hi", 9, "Indent it under the step's kind"),
        ("connection: api,", "connection: api, as: x,", 17, "indent it less"),
        ("max_concurrent: 5", "concurrency: 5", 12, "Did you mean “max_concurrent”?"),
        ("id: send", "id: total", 21, "also called “total”"),
        ("    if: true", "    key: a", 5, "A group takes no “key”"),
        ("    if: true", "    approval: true", 5, "A group takes no “approval”"),
        ("    if: true", "    poll: {until: true}", 5, "A group takes no “poll”"),
        ("    if: true", "    as: row", 5, "Add “for_each”"),
        ("    if: true", "    max_concurrent: 2", 5, "Add “for_each”"),
        ("id: send", "id: item", 21, "gives its item as “item”"),
        ("id: send", "id: error", 21, "gives its own failure as “error”"),
        ("id: send", "id: item-1", 21, "parts of a step"),
        ("set: {n: 1}", "on_error: continue\n        set: {n: 1, error: x}", 9, "its own “error”"),
        (f"key: {KEY}", "poll: {until: true}", 22, "this one writes"),
        ("timeout: 1h", "timeout: 367d", 16, "at most 366 days"),
        ("timeout: 1h", "timeout: 30d", 16, "43,200 reads"),
        ("every: 1m", "every: 2h", 16, "longer “timeout”"),
        ("every: 1m", "every: 0s", 16, "such as 90s"),
        ("every: 1m", "every: [1]", 16, "must be text"),
        (KEY, '"{{ item.id }}"', 22, "the items of “each” apart"),
        (KEY, '"{{ steps.look.text }}"', 22, "the items of “bills” apart"),
        (KEY, '"{{ steps.list.rows }}{{ item }}"', 22, "as in {{ customer.id }}"),
        ("steps.branch.total.n", "steps.branch.total.m", 23, "Step “total” gives no “m”"),
        ("steps.branch.total.n", "steps.branch.totl.n", 23, "Did you mean “total”?"),
        ("steps.branch.total.n", "steps.total.n", 23, "inside the group “branch”. Write steps.branch.total."),
        ("steps.branch.total.n", "steps.each.look", 23, "“each” has not finished"),
        ("steps.branch.total.n", "steps.list.error", 23, "It would with “on_error: continue”"),
        ("/c/{{ customer }}", "/c/{{ item }}", 17, "calls its item “customer”"),
        ("max_concurrent: 5", "if: customer.active", 12, "decided once"),
        (OUTPUT, "steps.send.count", 24, "steps.each.items[0].bills.items[0].send"),
        (OUTPUT, "steps.each.look", 24, "“look” runs for each item of “each”"),
        (OUTPUT, "steps.each.error", 24, "“failed” counts them"),
        (OUTPUT, "customer", 24, "only within the loop “each”"),
        ('"{{ steps.branch.total.n }}"', "steps.branch.total.n", 23, 'braces: "{{ steps.branch.total.n }}"'),
        ('"{{ steps.each.failed }}"', "steps.each.items[0]['look']", 24, "Put it in braces"),
        ('"{{ steps.each.failed }}"', "steps.lists.rows", 24, "Put it in braces"),
    ],
)
def test_a_slip_gets_one_message_at_its_line(right, wrong, line, said):
    assert NESTED.count(right) == 1
    [(at, message)] = faults(NESTED.replace(right, wrong))

    assert at == line
    assert said in message


@pytest.mark.parametrize("name", ["steps", "result", "page", "error", "loop", "none", "range", "_missing", "row", "x"])
def test_an_item_cannot_take_a_name_that_is_taken(name):
    [(line, message)] = faults(
        dedent(f"""\
        steps:
          - id: outer
            for_each: [1]
            as: row
            steps:
              - id: inner
                for_each: [1]
                as: {name}
                steps: [{{id: x, set: {{a: 1}}}}]
        """)
    )
    assert (line, "Choose another name for the item" in message) == (8, True)


def test_every_function_of_templates_is_a_taken_name():
    assert engine.GLOBALS <= syntax.WORDS


def test_a_key_cannot_reach_an_outer_item_that_an_inner_one_hides():
    text = NESTED.replace("    as: customer\n", "").replace("{{ customer }}", "{{ item }}")

    [(_, message)] = faults(text)

    assert "name the item of “each” with “as”" in message


def test_groups_go_three_levels_deep():
    assert faults(grouped(3)) == []
    for levels in (4, 12):
        assert [message for _, message in faults(grouped(levels))] == [
            "Groups can be at most 3 levels deep. Move these steps up a level."
        ]


def test_steps_are_counted_over_the_whole_document():
    def of(count):
        inner = [{"id": f"s{n}", "set": {"a": 1}} for n in range(count - 2)]
        return documents.dump({"steps": [{"id": "a", "steps": inner[:50]}, {"id": "b", "steps": inner[50:]}]})

    [(line, message)] = faults(of(101))

    assert faults(of(100)) == []
    assert ("id: s98" in of(101).splitlines()[line - 1], "at most 100 steps" in message) == (True, True)


@pytest.mark.parametrize(
    "text",
    [
        NESTED,
        NESTED.replace(KEY, '"{{ steps.look.text }}-{{ item.id }}"'),
        "steps: [{id: steps, set: {steps: [{id: 1}]}}, {id: b, set: {a: '{{ steps.steps.steps }}'}}]",
        "steps: [{id: error, set: {error: 1}}, {id: item, set: {}}, {id: item-1, set: {}}]",
        "steps: [{id: a, set: {file: steps.csv, host: steps.example.com, words: steps.a is first}}]",
        "steps: [{id: a, for_each: [1], key: march, deliver: {connection: mail, body: B}}]",
    ],
)
def test_these_are_valid(text):
    assert faults(text) == []


def test_the_published_schemas_check_inner_steps_and_hold_each_kind_once():
    workflow, manifest = Draft202012Validator(definition.schema()), Draft202012Validator(manifest_schema.build())

    for text, is_valid in ((NESTED, True), (NESTED.replace("body:", "bdy:"), False)):
        value = documents.load(text).value
        assert workflow.is_valid(value) is is_valid
        assert manifest.is_valid({"kind": "workflow", "key": "a", "definition": value}) is is_valid
    assert json.dumps(definition.schema()["properties"]["steps"]).count(json.dumps(grammar.bodies()["sql"])) == 1


@pytest.mark.parametrize(
    ("beside", "tool", "said"),
    [
        ({"poll": {"until": True}}, {"read_only": True}, None),
        ({"poll": {"until": True}}, {"read_only": False}, "the tool “look” writes"),
        ({"for_each": [1], "as": "row"}, {"bound": {"id": "{{ item.id }}"}}, "Remove “as”"),
    ],
)
def test_a_tool_must_fit_how_its_step_repeats(organization, connect, beside, tool, said):
    api = connect("api", "http", {"url": "https://api.example.com"})
    Tool.objects.create(organization=organization, key="look", kind="http", connection=api, **tool)
    text = documents.dump({"steps": [{"id": "g", "steps": [{"id": "a", **beside, "tool": {"name": "look"}}]}]})

    found = publishing.check(Workflow(organization=organization), text)

    assert [said in fault.message for fault in found] == ([True] if said else [])


@pytest.mark.parametrize("name", ["id", "steps", "as", "for_each", "if", "key", "poll", "on_error", "set", "http"])
def test_a_draft_with_any_value_in_an_inner_step_is_checked_without_a_crash(organization, name):
    fill_catalog(organization)
    valid = []
    for value in (None, 7, "{{", "steps", [], [None, {}], {"until": {}, "every": None}):
        for kind in ({"steps": [{"id": "c", "key": "k", "set": {}}]}, {"http": {"connection": "billing"}}):
            inner = {"id": "b", "for_each": "inputs.a", **kind, name: value}
            text = documents.dump({"steps": [{"id": "a", "steps": [inner]}], "output": "{{ steps.a.b.count }}"})
            if not publishing.check(Workflow(organization=organization), text):
                valid.append(value)

    assert None not in valid
    assert 7 not in valid


def test_a_write_has_the_same_footprint_alone_with_a_list_and_in_a_loop(organization):
    fill_catalog(organization)
    send = {"id": "send", "deliver": {"connection": "mail", "to": "a@example.com", "body": "B"}}
    ways = [send, send | {"for_each": [1]}, {"id": "each", "for_each": [1], "steps": [send]}]

    catalog = Catalog(Workflow(organization=organization))
    alone, *others = (catalog.footprint(Definition.from_json({"steps": [step]})) for step in ways)

    assert (alone["connections"], len(alone["writes"]), others) == (["mail"], 1, [alone, alone])


def test_the_examples_of_the_manual_can_be_published(organization):
    fill_catalog(organization)
    examples = re.findall(r"```yaml\n(.*?)```", (Path(__file__).parents[3] / "docs/loops.md").read_text(), re.DOTALL)

    assert [publishing.check(Workflow(organization=organization), text) for text in examples] == [[]] * 4
