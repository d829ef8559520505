from urllib.parse import urlsplit

import pytest

from synapse.accounts.models import Invitation, Member, User
from tests.support.accounts import PASSWORD, make_member

CHOSEN = {"name": "Kim", "new_password1": "a quiet green lantern", "new_password2": "a quiet green lantern"}


def invite(api, email="Kim@Example.com"):
    return api.post("/api/v1/members/", {"email": email, "roles": ["approver"]})


def link(api, **kwargs):
    return urlsplit(invite(api, **kwargs).json()["url"]).path


def test_an_emailed_link_makes_a_member_once(api, client, mail):
    assert invite(api).json()["url"] is None
    assert mail.recipients in (["kim@example.com"], [["kim@example.com"]])
    assert "Join Acme" in client.get(mail.link()).text

    assert client.post(mail.link(), CHOSEN, follow=True).redirect_chain == [("/admin/", 302)]

    assert api.get("/api/v1/members/kim@example.com/").json() == {
        "email": "kim@example.com",
        "name": "Kim",
        "roles": ["approver"],
    }
    assert client.get(mail.link()).status_code == 404
    assert invite(api).json()["code"] == "already_member"


def test_the_admin_shows_the_link_when_it_cannot_be_emailed(admin_as, mail):
    mail.on("RCPT", "451 Try later")

    page = admin_as("admin").post("/admin/accounts/invitation/add/", {"email": "kim@example.com", "roles": ["viewer"]})

    assert "could not be sent" in page.text
    assert "/sign-in/invitation/syi_" in page.text
    assert admin_as("operator").get("/admin/accounts/invitation/add/").status_code == 403


def test_a_weak_password_is_refused(api, client):
    page = client.post(link(api), {"new_password1": "password", "new_password2": "password"})

    assert "at least 12 characters" in page.text
    assert not User.objects.filter(email="kim@example.com").exists()


def test_a_link_ends_when_replaced_withdrawn_or_a_week_old(api, client, clock):
    replaced, withdrawn, old = link(api), link(api), link(api, email="lee@example.com")
    assert [client.get(each).status_code for each in (replaced, withdrawn, old)] == [404, 200, 200]

    api.delete("/api/v1/invitations/kim@example.com/")
    assert client.get(withdrawn).status_code == 404
    clock.advance("7d")
    assert client.get(old).status_code == 404


def test_the_link_alone_does_not_open_an_account_that_exists(api, client, organization, other_organization):
    kim = make_member(other_organization, "admin", email="kim@example.com").user
    url = link(api)

    assert client.post(url, CHOSEN).status_code == 200
    assert client.post(url, {"password": "a guess"}).status_code == 200
    assert not Member.objects.filter(user=kim, organization=organization).exists()

    assert client.post(url, {"password": PASSWORD}).status_code == 302
    assert kim.memberships.count() == 2


@pytest.mark.parametrize("method", ["delete", "patch"])
def test_an_admin_who_is_removed_or_demoted_takes_their_invitations_with_them(api, admin_as, client, method):
    leaver, stays = admin_as("admin"), link(api)
    leaver.post("/admin/accounts/invitation/add/", {"email": "back-door@example.com", "roles": ["admin"]})
    assert Invitation.objects.count() == 2

    getattr(api, method)(f"/api/v1/members/{leaver.member}/", {"roles": ["viewer"]})

    assert Invitation.objects.get().email == "kim@example.com"
    assert client.get(stays).status_code == 200
