"""A tenant or an end user connects their own account, with no Synapse login."""

import threading
from contextlib import suppress

import pytest
from django.db import connection as database
from django.test import Client
from django.utils.html import strip_tags

from audit.models import Event
from synapse.accounts.models import EndUser, Tenant
from tests.support.consent import come_back, query, visit, whoami, words
from tests.support.http import Reply
from workflows.connections.consent import links
from workflows.models import Connection, ConnectLink, ConsentRequest, Grant

CRM = "/api/v1/connections/crm"
TOKENS = {"access_token": "access-token", "refresh_token": "refresh-token", "expires_in": 3600}


@pytest.fixture
def link(api_as, ada):
    app = api_as("operator")
    return lambda **given: app.post(f"{CRM}/connect-link/", {"owner": "ada", **given}).json()["url"]


@pytest.fixture
def crm(scripted, http_server):
    http_server.on("/token", Reply(json=TOKENS))
    return scripted("end_user", oauth_scope="read")


@pytest.mark.parametrize(("scope", "model", "field"), [("end_user", EndUser, "acts_as"), ("tenant", Tenant, "tenant")])
def test_each_owner_connects_and_runs_use_their_own_account(
    scope, model, field, connect, provider, organization, api, publish
):
    connect("crm", "http", provider.config, provider.client_secret, scope=scope)
    run = whoami(api, publish)
    for key, user in (("one", "ada"), ("two", "bob")):
        model.objects.create(organization=organization, key=key)
        status = f"{CRM}/grants/{scope.replace('_', '-')}/{key}/"
        assert api.get(status).json()["status"] == "not_connected"
        url, phone = api.post(f"{CRM}/connect-link/", {"owner": key}).json()["url"], Client()
        assert "is connected." in words(visit(phone, provider.consent(visit(phone, url, "post")["Location"], user)))
        assert api.get(status).json()["status"] == "connected"
    assert [run(**{field: key}) for key in ("one", "two")] == ["ada", "bob"]

    provider.revoke("bob")
    assert run(**{field: "two"}) == "grant_lapsed"
    for wanted, owners in {"": ["one", "two"], "?status=lapsed": ["two"], "?status=connected": ["one"]}.items():
        assert [each["owner"] for each in api.get(f"{CRM}/grants/{wanted}").json()["results"]] == owners


def test_opening_a_link_changes_nothing_and_says_who_asks_for_what(crm, link, stranger, organization):
    url = link()

    for method in ("head", "get", "get"):
        page = visit(stranger, url, method)

    assert all(part in words(page) for part in (str(organization), "Connect 127.0.0.1", "<li>read</li>"))
    assert "Ada &lt;b&gt;" in page.text
    assert (page["Referrer-Policy"], "no-store" in page["Cache-Control"]) == ("same-origin", True)
    assert not ConsentRequest.objects.exists()
    stored = str([*ConnectLink.objects.values(), *Event.objects.values()])
    assert url.split("/")[-2] not in stored


def test_connecting_spends_every_link_of_that_owner_and_returns_to_the_app(crm, link, stranger):
    older, url = link(), link(return_url="https://app.example.com/settings?tab=a%20b#crm")

    back = come_back(stranger, visit(stranger, url, "post"), follow=False)

    assert back["Location"] == "https://app.example.com/settings?tab=a%20b&connection=crm&status=connected#crm"
    assert [visit(stranger, each, "post").status_code for each in (older, url)] == [404, 404]


def test_a_denial_leaves_the_link_for_another_try(crm, link, stranger):
    url = link(return_url="https://app.example.com/")

    page = come_back(stranger, visit(stranger, url, "post"), error="access_denied")

    assert "Access was not allowed" in page.text and "status=denied" in page.text
    assert url.endswith(page.context["again"])
    assert query(come_back(stranger, visit(stranger, url, "post"), follow=False)["Location"])["status"] == "connected"


def test_a_caution_is_shown_before_the_way_back_to_the_app(crm, link, stranger, http_server):
    http_server.on("/token", Reply(json=TOKENS | {"scope": "other"}))

    page = come_back(stranger, visit(stranger, link(return_url="https://app.example.com/"), "post"), follow=False)

    assert "did not confirm these permissions: read" in page.text and "Back to app.example.com" in page.text
    assert "Try again" not in page.text


def test_a_sign_in_cannot_be_finished_in_another_browser_even_with_the_link(crm, link, stranger, http_server):
    url, other = link(), Client()
    sent = visit(stranger, url, "post")
    visit(other, url, "post")

    assert "began somewhere else" in come_back(other, sent).text
    assert http_server.requests == []


@pytest.mark.parametrize(("is_locked", "uses"), [(True, 1), (False, 2)])
def test_of_two_sign_ins_that_end_together_one_uses_the_link(
    transactional_db, crm, link, http_server, monkeypatch, is_locked, uses
):
    url, both_asked, both_checked, spend_all = link(), threading.Barrier(2), threading.Barrier(2), links.spend_all
    http_server.on("/token", lambda request: (both_asked.wait(30), Reply(json=TOKENS))[1])
    if not is_locked:
        monkeypatch.setattr(Connection, "locked", lambda connection: connection)

    def spend_together(*whose):
        with suppress(threading.BrokenBarrierError):
            both_checked.wait(0.3 if is_locked else 30)
        return spend_all(*whose)

    def finish(phone, sent):
        come_back(phone, sent)
        database.close()

    monkeypatch.setattr(links, "spend_all", spend_together)
    threads = [threading.Thread(target=finish, args=(each, visit(each, url, "post"))) for each in (Client(), Client())]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()

    assert Event.objects.filter(action="credential.connected").count() == uses
    assert ConsentRequest.objects.filter(outcome__status="failed").count() == 2 - uses


@pytest.mark.parametrize("ending", ["disconnect", "erase", "scope"])
def test_what_ends_a_link_also_ends_a_sign_in_under_way(ending, crm, link, stranger, api, http_server):
    sent = visit(stranger, url := link(), "post")

    if ending == "disconnect":
        assert api.delete(f"{CRM}/grants/end-user/ada/").status_code == 204
    elif ending == "erase":
        api.post("/api/v1/end-users/ada/erase/")
        assert not (ConnectLink.objects.exists() or ConsentRequest.objects.exists())
    else:
        api.patch(f"{CRM}/", {"scope": "tenant"})

    assert visit(stranger, url).status_code == 404
    come_back(stranger, sent)
    assert (Grant.objects.count(), http_server.requests) == (0, [])


def test_a_link_expires_and_is_then_forgotten(crm, link, stranger, clock):
    url = link(expires_in="10m")
    clock.advance("9m")
    sent = visit(stranger, url, "post")
    clock.advance("2m")
    links.delete_expired()

    assert "no longer works" in visit(stranger, url).text
    assert "is connected." in words(come_back(stranger, sent))
    clock.advance("1h")
    links.delete_expired()
    assert (ConnectLink.objects.count(), ConsentRequest.objects.count(), Grant.objects.count()) == (0, 0, 1)


def test_a_link_can_be_tried_only_so_often(crm, link, stranger):
    url = link()

    assert [visit(stranger, url, "post").status_code for _ in range(21)] == [302] * 20 + [429]


def test_bad_input_for_a_link_is_named(crm, ada, api, connect):
    faults = {"owner": "nobody", "expires_in": "31d", "return_url": "javascript:alert(1)"}
    for name, value in faults.items():
        refusal = api.post(f"{CRM}/connect-link/", {"owner": "ada", name: value})
        assert (refusal.status_code, name in refusal.text) == (400, True)
    connect("plain", "http", {"url": "https://example.com"}, scope="end_user")

    assert api.post("/api/v1/connections/plain/connect-link/", {"owner": "ada"}).json()["code"] == "no_consent"
    assert api.post(f"{CRM}/disconnect/").json()["code"] == "wrong_scope"


def test_the_admins_page_makes_links_withdraws_them_and_disconnects(crm, ada, admin_as, stranger, other_organization):
    url, operator = f"/admin/workflows/connection/{crm.pk}/grants/", admin_as("operator")

    def made():
        return operator.post(url, {"owner": "ada", "link": ""}).context["secret"]

    come_back(stranger, visit(stranger, made(), "post"))
    unused = made()
    assert "1 connected" in words(page := operator.get(url)) and "A link is open" in page.text
    operator.post(url, {"owner": "ada", "withdraw": ""})
    assert visit(stranger, unused).status_code == 404

    confirmed = {"owner": "ada", "disconnect": "confirmed"}
    assert admin_as("viewer").get(url).status_code == admin_as("auditor").post(url, confirmed).status_code == 403
    assert operator.post(url, {"owner": "ada", "_test": ""}).status_code == 403
    assert admin_as("admin", organization=other_organization).post(url, confirmed).status_code == 404
    assert "Yes, disconnect" in operator.post(url, {"owner": "ada", "disconnect": ""}).text
    assert Grant.objects.exists()
    operator.post(url, confirmed)
    assert not Grant.objects.exists()


def test_the_form_keeps_the_client_secret_of_a_connection_for_each_end_user(browser):
    typed = {f"config_{name}": "https://crm.example.com/" for name in ("url", "authorize_url", "token_url")}
    typed |= {"config_auth": "oauth2_code", "config_client_id": "id", "secret": "the-client-secret", "_save": ""}

    page = browser.post(
        "/admin/workflows/connection/add/?kind=http", typed | {"key": "crm", "scope": "end_user"}, follow=True
    )

    assert (Connection.objects.get().secret, page.context["title"]) == ("the-client-secret", "Accounts for crm")


def test_the_audit_log_names_whom_a_link_was_for(crm, link, browser):
    link()

    told = " ".join(strip_tags(browser.get("/admin/audit/event/").text).split())

    assert "issued a single-use link of the connection “crm” for the end user “Ada" in told
