"""The whole consent in Chromium, against django-oauth-toolkit.

Synapse is at localhost and the OAuth2 server at 127.0.0.1. They are two sites, so SameSite rules apply.
"""

import pytest
from playwright.sync_api import expect

from synapse.accounts.models import EndUser
from tests.browser.aside import work
from tests.support.consent import whoami
from tests.support.http import Reply
from tests.support.oauth_server import PASSWORD
from workflows.connections.consent import providers


@pytest.fixture
def provider(oauth_server, live_server, settings, other_sites):
    assert "localhost" in live_server.url
    settings.SYNAPSE_PUBLIC_URL = live_server.url
    oauth_server.allow_redirect(providers.redirect_url())
    other_sites.append(oauth_server.url)
    return oauth_server


def sign_in(page, user):
    page.get_by_label("Username").fill(user)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()


def test_an_admin_adds_a_connection_and_connects_it(page, provider, api, publish):
    page.goto("/admin/workflows/connection/add/?kind=http")
    expect(page.get_by_text(providers.redirect_url())).to_be_hidden()
    page.fill("[name=key]", "crm")
    page.select_option("[name=config_auth]", "oauth2_code")
    expect(page.get_by_text(providers.redirect_url())).to_be_visible()
    page.fill("[name=config_oauth_scope]", "read")
    for service in ("Google", "Microsoft"):
        page.get_by_label("Fill in the settings of").select_option(service)
    expect(page.locator("[name=config_url]")).to_have_value("https://graph.microsoft.com/v1.0")
    expect(page.locator("[name=config_authorize_params]")).to_have_value("prompt=select_account")
    expect(page.locator("[name=config_oauth_scope]")).to_have_value("read")

    for name in ("url", "test_path", "authorize_url", "token_url", "client_id", "authorize_params"):
        page.fill(f"[name=config_{name}]", provider.config.get(name, ""))
    page.fill("[name=secret]", provider.client_secret)
    page.locator("[name=_save]").click()
    expect(page.get_by_text("Not connected")).to_be_visible()
    page.get_by_role("button", name="Connect", exact=True).click()
    sign_in(page, "ada")
    page.get_by_role("button", name="Authorize").click()

    expect(page.get_by_role("button", name="Connect again")).to_be_visible()
    expect(page.get_by_role("status").filter(has_text="Connected since")).to_be_visible()
    assert whoami(api, publish, work)() == "ada"


def test_an_end_user_declines_and_then_connects_on_a_phone(
    page, page_as, provider, connect, organization, api, publish, http_server, other_sites
):
    EndUser.objects.create(organization=organization, key="u-17", name="Bob Noyce")
    EndUser.objects.create(organization=organization, key="u-18")
    crm = connect("crm", "http", provider.config, provider.client_secret, scope="end_user")
    other_sites.append(http_server.url)
    http_server.on("/settings", Reply(body="The app"))
    asked = {"owner": "u-17", "return_url": f"{http_server.url}/settings"}
    phone = page_as("viewer", viewport={"width": 360, "height": 640})
    phone.context.clear_cookies()

    phone.goto(api.post("/api/v1/connections/crm/connect-link/", asked).json()["url"])
    expect(phone.get_by_text("Bob Noyce")).to_be_visible()
    assert phone.evaluate("document.documentElement.scrollWidth") == 360
    phone.get_by_role("button", name="Continue to sign in").click()
    sign_in(phone, "bob")
    phone.get_by_role("button", name="Cancel").click()
    expect(phone.get_by_text("Access was not allowed")).to_be_visible()
    phone.get_by_role("link", name="Try again").click()
    phone.get_by_role("button", name="Continue to sign in").click()
    phone.get_by_role("button", name="Authorize").click()

    expect(phone).to_have_url(f"{http_server.url}/settings?connection=crm&status=connected")
    assert whoami(api, publish, work)(acts_as="u-17") == "bob"

    page.goto(f"/admin/workflows/connection/{crm.pk}/change/")
    expect(page.locator("[name=secret]")).to_be_visible()
    page.get_by_role("link", name="Accounts and links").click()
    page.get_by_role("button", name="Test").click()
    expect(page.get_by_text("The server answered 200")).to_be_visible()
    page.get_by_role("button", name="Make a link").last.click()
    phone.goto(page.locator("#secret").inner_text())
    expect(phone.get_by_text("u-18")).to_be_visible()
