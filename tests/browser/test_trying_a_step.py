from playwright.sync_api import expect

from tests.browser.aside import work
from tests.browser.person import Person
from workflows.authoring import publishing
from workflows.models import Workflow

DRAFT = """
inputs: {type: object, required: [most], properties: {most: {type: integer}}}
steps:
  - id: orders
    sql:
      connection: shop
      query: SELECT n * 1000.5 AS "Order total", '<img src=x>' AS note FROM generate_series(1, %(most)s) n
      params: {most: "{{ inputs.most }}"}
  - id: each
    for_each: steps.orders.rows
    steps:
      - id: large
        if: "true"
        steps: [{id: send, deliver: {connection: mail, to: ada@example.com, subject: Hi, body: Hello}}]
"""


def test_a_step_is_tried_and_its_values_go_into_a_condition_and_a_subject_by_keyboard(
    page, actor, shop, mail, smtp_server
):
    workflow = publishing.save_draft(actor, Workflow(key="orders"), DRAFT)
    page.goto(f"/admin/workflows/workflow/{workflow.pk}/change/")
    person, dialog = Person(page, by="keyboard"), page.get_by_role("dialog")
    orders, large, send = (page.locator(f"[data-step={name}] > details") for name in ("orders", "large", "send"))

    person.press(orders.locator("> summary"))
    person.press(orders.get_by_role("button", name="Try this step"))
    expect(dialog.get_by_label("Most")).to_be_focused()
    assert person.accessibility_faults() == []
    person.type(dialog.get_by_label("Most"), "3")
    person.choose(dialog.get_by_label("Period"), "Last week")
    person.press(dialog.get_by_role("button", name="Try it"))
    expect(orders).to_contain_text("Trying…")
    work()
    expect(orders.get_by_role("row").last).to_have_text("3001.5<img src=x>")

    person.press(large.locator("> summary"))
    person.press(large.get_by_role("button", name="Build a condition"))
    person.choose(dialog.locator("[name=value]"), "Order total (1000.5)")
    person.choose(dialog.locator("[name=comparison]"), "is more than")
    person.type(dialog.get_by_label("This number"), "3,000")
    page.keyboard.press("Enter")
    expect(dialog.get_by_role("alert")).to_contain_text("could mean two numbers")
    assert person.accessibility_faults() == []
    person.type(dialog.get_by_label("This number"), "3000")
    page.keyboard.press("Enter")
    expect(large.get_by_label("Only if", exact=True)).to_be_focused()

    person.press(send.locator("> summary"))
    person.type(send.get_by_label("Subject", exact=True), "An order of ")
    person.press(send.get_by_role("button", name="Insert a value: Subject"))
    person.choose(dialog.get_by_label("Write it as"), "Money")
    assert person.accessibility_faults() == []
    person.type(dialog.get_by_label("Find a value"), "current total")
    page.keyboard.press("Enter")
    as_money = '{{ item["Order total"] | money if item["Order total"] not in [none, ""] else "—" }}'
    expect(send.get_by_label("Subject", exact=True)).to_have_value(f"An order of {as_money}")

    person.press(send.get_by_role("button", name="Preview the message"))
    expect(send).to_contain_text("Trying…")
    work()
    expect(send.locator(".run-message h3")).to_have_text(["An order of 3,001.50"])
    assert (person.accessibility_faults(), smtp_server.messages) == ([], [])

    person.type(send.get_by_label("Subject", exact=True), "Changed")
    expect(send).to_contain_text("Out of date")
    expect(orders).not_to_contain_text("Out of date")
