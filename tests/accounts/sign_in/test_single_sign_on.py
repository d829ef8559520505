"""Against an OpenID provider on loopback, which checks the client's secret, the code and PKCE."""

import base64
import copy
import hashlib
import time
from urllib.parse import parse_qsl, urlsplit

import jwt
import pytest
from django.test import Client

from synapse.accounts.models import User
from tests.support.http import HttpServer, Reply


class Provider:
    def __init__(self, server):
        self.url, self.server = server.url, server
        endpoints = {f"{name}_endpoint": f"{self.url}/{name}" for name in ("authorization", "token", "userinfo")}
        found = {"issuer": self.url, "jwks_uri": f"{self.url}/keys", **endpoints}
        server.on("/.well-known/openid-configuration", Reply(json=found))
        server.on("/token", self.token)
        server.on("/userinfo", lambda request: Reply(json=self.claims))

    def token(self, request):
        proof = base64.urlsafe_b64encode(hashlib.sha256(request.form["code_verifier"].encode()).digest())
        sent = (request.form["client_secret"], request.form["code"], proof.decode().rstrip("="))
        if sent != ("s", "the-code", self.asked["code_challenge"]):
            return Reply(400, json={"error": "invalid_grant"})
        claims = {"iss": self.url, "aud": "synapse", "exp": int(time.time()) + 60, **self.claims}
        return Reply(json={"access_token": "access", "id_token": jwt.encode(claims, "k" * 32)})

    def sign_in(self, client=None, *, next="", answer=None, **claims):
        self.claims = {"sub": "1", "email": "Admin@example.com", "email_verified": True, **claims}
        client = client or Client()
        self.asked = dict(parse_qsl(urlsplit(client.post("/sign-in/sso/start/", {"next": next}).url).query))
        return client.get(
            self.asked["redirect_uri"], {"code": "the-code", "state": self.asked["state"], **(answer or {})}
        )


@pytest.fixture
def provider(settings, member):
    with HttpServer() as server:
        providers = copy.deepcopy(settings.SOCIALACCOUNT_PROVIDERS)
        providers["openid_connect"]["APPS"][0]["settings"]["server_url"] = server.url
        settings.SOCIALACCOUNT_PROVIDERS, settings.SYNAPSE_OIDC_URL = providers, server.url
        yield Provider(server)


def test_the_button_shows_only_when_a_provider_is_set(provider, client, settings):
    assert "/sign-in/sso/start/" in client.get("/admin/login/").text
    settings.SYNAPSE_OIDC_URL = ""
    assert "/sign-in/sso/start/" not in client.get("/admin/login/").text


def test_a_member_gets_in_and_has_no_password_from_then_on(provider, client):
    assert provider.sign_in(client, next="/admin/accounts/tenant/").url == "/admin/accounts/tenant/"

    assert client.get("/admin/accounts/tenant/").status_code == 200
    assert not User.objects.get().has_usable_password()


def test_it_never_leads_on_to_another_site(provider):
    assert provider.sign_in(next="https://other.example/").url == "/admin/"


def test_a_person_stays_known_when_their_email_changes(provider):
    provider.sign_in()

    assert provider.sign_in(email="renamed@example.com").status_code == 302


def test_someone_who_is_given_a_members_address_gets_only_what_they_are_invited_to(provider, api):
    api.post("/api/v1/members/", {"email": "kim@example.com", "roles": ["admin"]})
    provider.sign_in(sub="first", email="kim@example.com")

    assert "another account" in provider.sign_in(sub="second", email="kim@example.com").text

    api.delete("/api/v1/members/kim@example.com/")
    api.post("/api/v1/members/", {"email": "kim@example.com", "roles": ["viewer"]})
    assert provider.sign_in(sub="second", email="kim@example.com").status_code == 302
    assert provider.sign_in(sub="first", email="kim@example.com").status_code == 403


def test_it_accepts_an_invitation(provider, api):
    api.post("/api/v1/members/", {"email": "kim@example.com", "roles": ["viewer"]})

    assert provider.sign_in(email="kim@example.com", name="Kim").status_code == 302
    assert api.get("/api/v1/members/kim@example.com/").json()["name"] == "Kim"


def test_a_stranger_gets_no_account(provider):
    assert "not a member" in provider.sign_in(email="stranger@example.com").text
    assert User.objects.count() == 1


def test_a_removed_member_stays_out(provider, member):
    provider.sign_in()
    member.delete()

    assert provider.sign_in().status_code == 403


def test_an_unverified_email_counts_only_where_the_provider_is_trusted(provider, settings):
    assert "verified email" in provider.sign_in(email_verified=None).text
    settings.SYNAPSE_OIDC_TRUST_EMAIL = True
    assert provider.sign_in(email_verified=None).status_code == 302


@pytest.mark.parametrize(
    "fault",
    [
        {"aud": "another-client"},
        {"iss": "https://other.example"},
        {"exp": 1},
        {"answer": {"state": "not-ours"}},
        {"answer": {"code": "stale"}},
        {"answer": {"error": "access_denied"}},
    ],
    ids=str,
)
def test_a_bad_answer_signs_nobody_in(provider, client, fault):
    assert provider.sign_in(client, **fault).status_code == 401
    assert client.get("/admin/").status_code == 302


def test_a_provider_that_is_down_gives_a_plain_page(provider, client):
    provider.server.on("/.well-known/openid-configuration", Reply(503))

    assert client.post("/sign-in/sso/start/").status_code == 502
