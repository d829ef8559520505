"""Real Chromium against `live_server`: `page`, signed in as an admin, or `page_as("viewer")`.

A script error, or a request to another host, fails the test.
"""

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.left_out import require

PATIENCE_MS = 30_000


@pytest.fixture(scope="module")
def browser(live_server, django_db_setup):
    """Not for the whole session: Playwright keeps an event loop in this thread, which other tests must not meet."""
    chromium = require("chromium-headless-shell")  # The same engine as the whole browser, at half the cost.
    expect.set_options(timeout=PATIENCE_MS)
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def other_sites():
    """The test's own servers that its pages may also reach."""
    return []


@pytest.fixture
def page_as(browser, live_server, transactional_db, admin_as, other_sites):
    contexts, problems = [], []

    def note_a_stranger(request):
        if request.url.startswith("http") and not request.url.startswith((live_server.url, *other_sites)):
            problems.append(request.url)

    def sign_in(*roles, email=None, **options):
        contexts.append(context := browser.new_context(base_url=live_server.url, **options))
        cookies = admin_as(*roles, email=email).cookies.values()
        context.add_cookies([{"name": each.key, "value": each.value, "url": live_server.url} for each in cookies])
        context.on("weberror", lambda error: problems.append(error.error))
        context.on("request", note_a_stranger)
        return context.new_page()

    yield sign_in
    for context in contexts:
        context.close()
    assert problems == []


@pytest.fixture
def page(page_as):
    return page_as("admin")
