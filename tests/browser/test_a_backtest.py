"""From editing a prompt to its backtest, and on to the schedule's review."""

from playwright.sync_api import expect

from schedules import lifecycle
from schedules.on_request import run_now
from tests.browser.aside import work
from tests.browser.person import Person
from tests.support.http import Reply
from tests.support.provider import Say, make_model

DIGEST = """\
steps:
  - id: sales
    for_each: "['north', 'south']"
    max_concurrent: 2
    http: {connection: helpdesk, path: "/{{ item }}"}
  - id: note
    if: steps.sales.items[0].json.total > 1
    model: {model: default, max_tokens: 50, prompt: Write a note.}
  - id: send
    deliver:
      connection: mail
      to: [ann@example.com, bob@example.com]
      subject: Sales
      blocks:
        - markdown: "{{ steps.note.text or 'A quiet day.' }}"
        - table: {rows: "{{ steps.sales.items | map(attribute='json') | list }}"}
"""


def test_a_changed_prompt_is_backtested_and_its_result_follows_it_to_the_review(
    page, actor, organization, publish, connect, helpdesk, http_server, smtp_server, provider
):
    connect("mail", "email", smtp_server.config, writes_need_approval=False)
    make_model(organization, provider, prices=(100, 400))
    provider.script(Say("Sales rose in the north, and held in the south.", output_tokens=30))
    workflow = publish(DIGEST).workflow
    schedule = lifecycle.create(actor, {"name": "Daily", "workflow": workflow, "cron": "0 9 * * *", "enabled": True})
    for total in (3, 1):
        for region in ("north", "south"):
            http_server.on(f"/{region}", Reply(json={"region": region, "total": total}))
        run_now.start(actor, schedule)
        work()
    provider.script(Say("Sales rose in the north.", output_tokens=12))
    person, editor = Person(page), f"/admin/workflows/workflow/{workflow.pk}/change/?view=yaml"

    page.goto(editor)
    page.locator("#id_draft").fill(DIGEST.replace("a note", "a short note"))
    page.get_by_role("button", name="Save and backtest").click()
    expect(page.get_by_label("How many past runs")).to_have_value("20")
    assert person.accessibility_faults() == []
    page.get_by_role("button", name="Start the backtest").click()
    expect(page.get_by_text("It has played 0 of 2")).to_be_visible()
    work()
    expect(page.locator("del")).to_contain_text("and held in the south")
    expect(page.get_by_role("status").get_by_text("$0.013 then, $0.0058 now")).to_be_visible()
    assert person.accessibility_faults() == []
    assert len(smtp_server.messages) == 4

    page.goto(editor)
    result = page.locator("#backtest-result")
    expect(result).to_contain_text("1 changed")
    page.get_by_role("button", name="Publish").click()
    expect(page.get_by_text("Version 2 is published")).to_be_visible()
    page.locator("#id_draft").fill(DIGEST)
    expect(result).to_be_hidden()
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(f"/admin/schedules/schedule/{schedule.pk}/change/")
    page.get_by_text("Version 2 is available").click()
    page.get_by_role("button", name="Move to version 2").click()
    expect(page.get_by_role("heading", name="Review Daily")).to_be_visible()
    expect(page.get_by_text("1 changed")).to_be_visible()
