from pathlib import Path

from tests.support.provider import make_model
from workflows.models import Document, Tool, Workflow

FILE = """
kind: workflow
key: caller
definition: {steps: [{id: one, tool: {name: greet}}, {id: two, tool: {name: add, arguments: {a: 1, b: 2}}}]}
---
kind: tool
key: greet
type: workflow
config: {workflow: greeting}
read_only: true
---
kind: tool
key: add
type: mcp
connection: crm
config: {name: add}
---
kind: workflow
key: greeting
definition: {steps: [{id: one, set: {text: hello}}]}
---
kind: document
key: handbook
title: Handbook
content: Refunds take a week.
tenants: [north]
---
kind: tenant
key: north
"""


def test_tools_and_documents_apply_in_the_order_of_their_needs_and_export(apply, export, crm):
    apply(FILE)
    exported = export()
    apply(FILE)
    apply(exported)

    assert export() == exported
    assert Workflow.objects.get(key="caller").latest_version.number == 1
    assert Tool.objects.get(key="add").description == "Add two numbers."
    assert [tenant.key for tenant in Document.objects.get().tenants.all()] == ["north"]


def test_a_change_reaches_the_caller_and_a_reader_left_out_loses_access(apply, crm):
    apply(FILE)
    apply(FILE.replace("hello", "hi").replace("tenants: [north]\n", ""))

    assert Workflow.objects.get(key="caller").latest_version.tools["greet"]["config"]["version"] == 2
    assert not Document.objects.get().tenants.exists()


def test_the_example_in_the_manual_applies(apply, organization, helpdesk, provider):
    make_model(organization, provider)
    manual = (Path(__file__).parents[2] / "docs" / "agents.md").read_text()

    apply(manual.split("```yaml")[1].split("```")[0])

    assert list(Workflow.objects.get(key="triage").latest_version.tools) == ["label"]


def test_a_workflow_is_pruned_together_with_its_caller(apply, crm):
    apply(FILE.replace("key: caller", "key: later-in-order"))

    apply("{kind: workflow, key: other, definition: {steps: [{id: one, set: {ok: true}}]}}", "--prune")

    assert Workflow.objects.get().key == "other"
