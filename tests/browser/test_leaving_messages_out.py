import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.workflows import work
from workflows.models import Approval

REMINDERS = """
steps:
  - id: send
    for_each: range(40) | list
    deliver: {connection: mail, to: "c{{ item }}@example.com", subject: "Invoice {{ item }}", body: Please pay.}
"""


@pytest.mark.parametrize("width", [360, 1280])
def test_an_approver_ticks_messages_on_several_pages_and_approves_the_rest(width, page_as, publish, start, mail):
    start(publish(REMINDERS))
    work()
    page = page_as("approver", viewport={"width": width, "height": 800})
    page.goto(f"/admin/workflows/approval/{Approval.objects.get().pk}/change/")
    page.get_by_label("to c1@example.com").check()
    page.get_by_label("Find a recipient").fill("c33")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Ticked on other pages: c1@example.com.")).to_be_visible()
    page.get_by_label("to c33@example.com").check()
    expect(page.get_by_text("Approving sends 38, and leaves out 2 for good.")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert Axe().run(page, context="#content").violations_count == 0

    page.get_by_role("button", name="Approve", exact=True).click()
    expect(page.get_by_text("Approved, with 2 left out.")).to_be_visible()
    assert Approval.objects.get().left_out == [1, 33]
