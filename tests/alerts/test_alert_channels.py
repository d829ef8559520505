import pytest

from audit.models import Event
from synapse.alerts.models import AlertChannel
from tests.support.alerts import open_alerts, watch
from tests.support.http import Reply

URL = "/api/v1/alert-channels/"
MAIL = {"host": "smtp.example.com", "from": "synapse@example.com"}


@pytest.mark.parametrize(
    "to",
    [
        ["ada@example.com", "bob@example.com"],
        "Ada@Example.com; bob@example.com;",
        "ada@example.com bob@example.com\n\nada@example.com",
        '"Lovelace, Ada" <ada@example.com>, Bob B <bob@example.com>',
    ],
)
def test_recipients_are_read_however_they_are_typed(api, to):
    made = api.post(URL, {"key": "ops", "kind": "email", "config": MAIL, "to": to})
    assert made.json()["to"] == ["ada@example.com", "bob@example.com"]


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"kind": "email", "config": MAIL}, "to"),
        ({"kind": "email", "config": MAIL, "to": ["ada"]}, "to"),
        ({"kind": "email", "config": {"host": "smtp.example.com"}, "to": ["ada@example.com"]}, "config"),
        ({"kind": "slack"}, "secret"),
        ({"kind": "slack", "secret": "not a url"}, "secret"),
        ({"kind": "teams", "config": {"url": "https://example.com/x"}}, "config"),
        ({"kind": "webhook", "config": []}, "config"),
        ({"kind": "pager"}, "kind"),
    ],
)
def test_a_channel_that_could_send_nothing_is_refused(api, body, field):
    refused = api.post(URL, {"key": "ops", **body})
    assert (refused.status_code, list(refused.json()["errors"])) == (400, [field])


def test_the_secret_is_write_only_and_does_not_follow_a_change_of_address(api):
    made = api.post(URL, {"key": "ops", "kind": "email", "config": MAIL, "to": "a@example.com", "secret": "hunter22"})
    assert "hunter22" not in made.text + str(list(Event.objects.values())) + str(list(AlertChannel.objects.values()))

    events = Event.objects.count()
    assert api.patch(f"{URL}ops/", {"secret": "hunter22"}).json()["has_secret"]
    assert Event.objects.count() == events
    assert api.patch(f"{URL}ops/", {"is_default": False}).json()["has_secret"]
    assert not api.patch(f"{URL}ops/", {"config": MAIL | {"host": "other.example.com"}}).json()["has_secret"]


def test_a_test_message_says_how_it_went(api, hook, http_server):
    http_server.on(hook.path, Reply(), Reply(404))
    assert api.post(f"{URL}hook/test/").json() == {"detail": "A test message was sent."}
    failed = api.post(f"{URL}hook/test/")
    assert (failed.status_code, "404" in failed.json()["detail"]) == (409, True)


def test_only_an_admin_changes_or_tests_and_no_other_organization_sees(
    api_as, hook, other_organization, enabled, clock
):
    enabled()
    clock.advance("6m")
    watch()
    stranger, viewer = api_as("admin", organization=other_organization), api_as("viewer")

    assert api_as("operator").post(f"{URL}hook/test/").status_code == 403
    assert "config" not in viewer.get(f"{URL}hook/").json()
    assert len(viewer.get("/api/v1/alerts/?kind=clock_silent").json()["results"]) == 1
    assert stranger.get("/api/v1/alerts/").json()["results"] == stranger.get(URL).json()["results"] == []


def test_an_admin_adds_an_email_channel_on_the_form_and_tests_it(admin_as, smtp_server):
    admin = admin_as("admin")
    typed = {"key": "ops", "kind": "email", "is_default": "on", "recipients": "ops@example.com", **smtp_server.config}

    refused = admin.post("/admin/alerts/alertchannel/add/", typed | {"port": "smtp"})
    assert list(refused.context["adminform"].form.errors) == ["port"]
    assert admin.post("/admin/alerts/alertchannel/add/", typed).status_code == 302
    page = admin.post(f"/admin/alerts/alertchannel/{AlertChannel.objects.get().pk}/test/", follow=True)

    assert "A test message was sent to ops@example.com." in page.text
    assert f'value="{smtp_server.port}"' in page.text
    assert smtp_server.recipients == ["ops@example.com"]


def test_the_admin_shows_that_a_message_is_not_getting_through(admin_as, hook, http_server, enabled, clock):
    http_server.on(hook.path, Reply(410))
    enabled()
    clock.advance("6m")
    watch()
    auditor, viewer = admin_as("auditor"), admin_as("viewer")

    for page in (
        f"/admin/alerts/alert/{open_alerts('clock_silent')[0].pk}/change/",
        "/admin/alerts/alertchannel/",
        f"/admin/alerts/alertchannel/{hook.channel.pk}/change/",
    ):
        assert "answered 410" in auditor.get(page).text
        assert (viewer.get(page).status_code, http_server.url in viewer.get(page).text) == (200, False)
