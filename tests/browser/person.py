"""Someone who uses a page by mouse, or by keyboard alone, and whose actions are counted."""

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

MOST_TABS = 250

_WAY_TO = """element => {
    const isBehind = element.compareDocumentPosition(document.activeElement) & Node.DOCUMENT_POSITION_FOLLOWING;
    return element === document.activeElement ? null : isBehind ? "Shift+Tab" : "Tab";
}"""


class Person:
    """An action is one control used: a press, a choice, a tick, or a box typed in. Getting to it is not counted.

    By keyboard, they get there with Tab and Shift+Tab, so a control that those do not reach fails the test.
    """

    def __init__(self, page, by="mouse"):
        self.page, self.by_keyboard, self.actions = page, by == "keyboard", 0
        self.faults_met = []  # Of accessibility, on the pages that they have left by keyboard.

    def press(self, control):
        self._use(control, "Enter")

    def follow(self, role, name):
        """Leaves a page by a link or a button, once the page has been checked as it stands."""
        control = self.page.get_by_role(role, name=name, exact=True).first
        expect(control).to_be_visible()
        if self.by_keyboard:
            self.faults_met.extend((self.page.url, *each) for each in self.accessibility_faults())
        with self.page.expect_navigation():
            self.press(control)

    def tick(self, control):
        self._use(control, "Space")

    def type(self, box, text):
        """In place of what the box holds."""
        assert not set(text) & set("{}"), "They type no braces."
        self._use(box, None)
        self.page.keyboard.press("ControlOrMeta+a")
        self.page.keyboard.type(text)

    def choose(self, select, label):
        self._reach(select)
        expect(select.locator("option", has_text=label).first).to_be_attached()
        labels = [each.strip() for each in select.locator("option").all_text_contents()]
        wanted = labels.index(label) if label in labels else [label in each for each in labels].index(True)
        if not self.by_keyboard:
            select.select_option(index=wanted)
            return
        for key in ("Space", "Home", *["ArrowDown"] * wanted, "Enter"):
            self.page.keyboard.press(key)

    def add_step(self, title):
        """Returns its card."""
        self.wait_for_the_builder()
        cards = self.page.locator("[data-step]")
        before = cards.count()
        self.press(self.page.get_by_role("button", name="Add a step", exact=True))
        self.press(self.page.get_by_role("dialog").get_by_role("button", name=title, exact=True))
        expect(cards).to_have_count(before + 1)
        return cards.nth(before)

    def wait_for_the_builder(self):
        """Until the cards show all that has been done."""
        self.page.wait_for_function("!document.getElementById('id_draft')?.readOnly")

    def accessibility_faults(self):
        """What axe-core finds on the page as it is now, however slight."""
        found = Axe().run(self.page, options={"resultTypes": ["violations"]}).response["violations"]
        return [(each["id"], each["impact"], each["nodes"][0]["html"]) for each in found]

    def _use(self, control, key):
        self._reach(control)
        if not self.by_keyboard:
            control.click()
        elif key:
            self.page.keyboard.press(key)

    def _reach(self, control):
        self.actions += 1
        expect(control).to_be_visible()
        self.page.wait_for_load_state()
        if not self.by_keyboard:
            return
        for _ in range(MOST_TABS):
            if not (key := control.evaluate(_WAY_TO)):
                return
            self.page.keyboard.press(key)
        raise AssertionError(f"The keyboard does not reach {control}.")
