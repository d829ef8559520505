import pytest

URL = "/api/v1/organization/"


def test_an_admin_changes_policies_and_everyone_reads_them(api, api_as):
    api.patch(URL, {"require_second_reviewer": True, "payload_retention": "30 days", "timezone": "europe/oslo"})

    shown = api_as("viewer").get(URL).json()
    assert (shown["require_second_reviewer"], shown["payload_retention"]) == (True, "30d")
    assert shown["timezone"] == "Europe/Oslo"
    assert api_as("operator").patch(URL, {"frozen": True}).status_code == 403


def test_a_freeze_and_its_end_are_on_record(api):
    assert api.post(f"{URL}freeze/").json()["frozen"] is True
    assert api.post(f"{URL}unfreeze/").json()["frozen"] is False

    events = api.get("/api/v1/audit-events/?action=organization.changed").json()["results"]
    assert [event["data"]["values"] for event in events] == [{"frozen": False}, {"frozen": True}]


def test_origins_are_spelled_as_browsers_send_them(api):
    typed = ["HTTPS://App.Example.com/", "https://app.example.com:443", "http://localhost:3000"]

    assert api.patch(URL, {"allowed_origins": typed}).json()["allowed_origins"] == [
        "https://app.example.com",
        "http://localhost:3000",
    ]


@pytest.mark.parametrize(
    "change",
    [
        {"allowed_origins": ["*"]},
        {"allowed_origins": ["app.example.com"]},
        {"allowed_origins": ["https://app.example.com/page"]},
        {"payload_retention": "90s"},
        {"content_retention": "90"},
    ],
    ids=str,
)
def test_a_bad_policy_is_refused_at_its_field(api, change):
    assert api.patch(URL, change).json()["errors"].keys() == change.keys()


def test_the_admin_form_saves_policies(admin_as, organization):
    form = {"name": "Acme", "timezone": "UTC", "payload_retention": "30d", "content_retention": "400d"}

    admin_as("admin").post(
        f"/admin/accounts/organization/{organization.pk}/change/",
        form | {"allowed_origins": "https://a.example, https://b.example/"},
    )

    organization.refresh_from_db()
    assert organization.payload_retention.days == 30
    assert organization.allowed_origins == ["https://a.example", "https://b.example"]
