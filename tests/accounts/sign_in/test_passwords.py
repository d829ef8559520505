import pytest
from django.core.management import CommandError, call_command
from django.test import Client

from tests.support.accounts import PASSWORD

NEW = {"new_password1": "a quiet green lantern", "new_password2": "a quiet green lantern"}


def ask(client, email="Admin@example.com"):
    return client.post("/sign-in/forgotten/", {"email": email}, follow=True)


def test_a_reset_link_sets_a_password_once_and_ends_other_sessions(member, client, mail):
    elsewhere = Client()
    elsewhere.force_login(member.user)
    ask(client)

    form = client.get(mail.link()).url
    assert "Password saved" in client.post(form, NEW, follow=True).text

    assert client.login(username="admin@example.com", password=NEW["new_password1"])
    assert elsewhere.get("/admin/").status_code == 302
    assert "has been used" in client.get(mail.link(), follow=True).text


def test_a_reset_link_lasts_an_hour(member, client, mail, clock):
    ask(client)
    clock.advance("61m")

    assert "has expired" in client.get(mail.link(), follow=True).text


def test_the_answer_does_not_tell_who_has_an_account_and_mail_is_limited(member, client, mail):
    pages = [ask(client, "nobody@example.com"), *(ask(client) for _ in range(5))]

    assert all("Check your email" in page.text for page in pages)
    assert len(mail.messages) == 3


def test_without_a_mail_server_the_page_says_what_to_do(db, client):
    assert "/sign-in/forgotten/" in client.get("/admin/login/").text
    assert "changepassword" in client.get("/sign-in/forgotten/").text


def test_a_change_needs_the_old_password_and_a_strong_new_one(admin_as, api):
    viewer = admin_as("viewer")
    weak = dict.fromkeys(NEW, "123456789012")

    assert (
        "old password was entered incorrectly"
        in viewer.post("/admin/password_change/", {"old_password": "x", **NEW}).text
    )
    assert "entirely numeric" in viewer.post("/admin/password_change/", {"old_password": PASSWORD, **weak}).text
    assert viewer.post("/admin/password_change/", {"old_password": PASSWORD, **NEW}).status_code == 302

    assert viewer.get("/admin/").status_code == 200
    assert len(api.get("/api/v1/audit-events/?action=user.password_changed").json()["results"]) == 1


def change_by_command(monkeypatch, email, *typed):
    answers = iter(typed)
    monkeypatch.setattr("synapse.accounts.management.commands.changepassword.getpass", lambda prompt: next(answers))
    call_command("changepassword", email)


def test_the_command_sets_a_password_and_says_so_in_the_trail(member, client, api, monkeypatch):
    change_by_command(monkeypatch, "Admin@Example.com", *NEW.values())

    [event] = api.get("/api/v1/audit-events/?action=user.password_changed").json()["results"]
    assert event["actor"] == "system:changepassword"
    assert client.login(username="admin@example.com", password=NEW["new_password1"])


@pytest.mark.parametrize(
    ("email", "typed", "message"),
    [
        ("nobody@example.com", (), "Nobody has an account"),
        ("admin@example.com", ("short", "short"), "too short"),
        ("admin@example.com", ("a quiet green lantern", "a quiet green lamp"), "match"),
    ],
)
def test_the_command_refuses_and_keeps_the_old_password(member, client, monkeypatch, email, typed, message):
    with pytest.raises(CommandError, match=message):
        change_by_command(monkeypatch, email, *typed)

    assert client.login(username="admin@example.com", password=PASSWORD)
