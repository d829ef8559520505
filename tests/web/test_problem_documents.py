import pytest

from synapse.accounts.models import Tenant

TENANTS = "/api/v1/tenants/"


def problem(response, status, code):
    assert (response.status_code, response["Content-Type"]) == (status, "application/problem+json")
    assert response.json().keys() == {"type", "title", "status", "code", "detail", "errors"}
    assert response.json()["code"] == code
    return response.json()


def test_bad_input_names_each_field(api):
    found = problem(api.post(TENANTS, {"key": "a b", "name": "x" * 201}), 400, "invalid")

    assert found["errors"].keys() == {"key", "name"}


def test_an_unknown_field_is_refused_with_the_nearest_name(api):
    found = problem(api.post(TENANTS, {"key": "a", "timezon": "UTC"}), 400, "invalid")

    assert found["errors"] == {"timezon": ['There is no such field. Did you mean "timezone"?']}
    assert not Tenant.objects.exists()


def test_a_missing_or_wrong_key_is_401(db, client):
    assert "Bearer" in problem(client.get(TENANTS), 401, "not_authenticated")["detail"]
    problem(client.get(TENANTS, headers={"Authorization": "Bearer syn_wrong"}), 401, "authentication_failed")


def test_a_refused_role_is_told_which_would_do(api_as):
    assert "admin" in problem(api_as("viewer").post(TENANTS, {"key": "a"}), 403, "permission_denied")["detail"]


@pytest.mark.parametrize("path", ["/api/v1/nothing/", "/api/v1/tenants"])
def test_an_unknown_route_or_a_missing_slash_is_404(api, path):
    assert "slash" in problem(api.post(path, {"key": "a"}), 404, "not_found")["detail"]


def test_a_wrong_method_or_media_type_is_a_problem_too(api):
    problem(api.delete(TENANTS), 405, "method_not_allowed")
    assert (
        "JSON" in problem(api.post(TENANTS, "key=a", content_type="text/csv"), 415, "unsupported_media_type")["detail"]
    )


@pytest.mark.parametrize(
    ("body", "says"),
    [
        ('{"key": ', "JSON parse error"),
        (b'{"key": "\xff"}', "JSON parse error"),
        ("[]", "Expected a dictionary"),
        ("null", "No data"),
        (r'{"key": "a", "attributes": {"x": "\u0000"}}', "NUL"),
        (r'{"key": "a", "name": "\ud800"}', "surrogate"),
        ('{"key": "a", "attributes": {"x": 1e999}}', "too large"),
        ('{"key": "a", "attributes": {"x": ' + "9" * 5000 + "}}", "JSON parse error"),
        ("[" * 50 + "]" * 50, "40 levels"),
        ("[" * 100_000, "40 levels"),
        ('{"key": "a", "attributes": {"x": "' + "x" * 70_000 + '"}}', "64 KB"),
    ],
    ids=lambda value: value[:20],
)
@pytest.mark.parametrize("headers", [{}, {"Idempotency-Key": "k"}])
def test_a_body_that_cannot_be_stored_is_400(api, body, says, headers):
    response = api.post(TENANTS, body, content_type="application/json", headers=headers)

    assert response.status_code == 400
    assert says in response.json()["detail"]


def test_a_body_past_the_limit_is_413(api):
    assert "5 MB" in problem(api.post(TENANTS, {"key": "x" * 6_000_000}), 413, "too_large")["detail"]


@pytest.mark.parametrize("path", ["tenants/a%00b/", "tenants/?timezone=%00", "audit-events/?action=a%00"])
def test_nul_in_an_address_is_400(api, path):
    assert "NUL" in problem(api.get(f"/api/v1/{path}"), 400, "invalid")["detail"]


@pytest.mark.parametrize("path", ["?q=%00", "%00/change/"])
def test_nul_in_an_admin_address_is_400(admin_as, path):
    assert admin_as("admin").get(f"/admin/accounts/tenant/{path}").status_code == 400


@pytest.mark.parametrize("id_", ["x", "9" * 40])
def test_an_impossible_id_is_404(api, id_):
    problem(api.get(f"/api/v1/api-keys/{id_}/"), 404, "not_found")
