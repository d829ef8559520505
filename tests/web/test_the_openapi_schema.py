import re
from io import StringIO

from django.contrib.staticfiles import finders
from django.core.management import call_command


def test_it_is_valid_and_made_without_a_warning():
    out = StringIO()

    call_command("spectacular", "--validate", "--fail-on-warn", stdout=out)

    assert "/api/v1/tenants/" in out.getvalue()


def test_it_documents_problems_roles_and_idempotency_key(client):
    paths = client.get("/api/v1/schema/?format=json").json()["paths"]

    create, mint = paths["/api/v1/tenants/"]["post"], paths["/api/v1/api-keys/"]["post"]
    assert [each["name"] for each in create["parameters"]] == ["Idempotency-Key"]
    assert create["responses"]["422"]["content"] == {
        "application/problem+json": {"schema": {"$ref": "#/components/schemas/Problem"}}
    }
    assert create["description"].endswith("Roles: admin.")
    assert "parameters" not in mint
    assert all("401" in operation["responses"] for path in paths.values() for operation in path.values())


def test_swagger_ui_loads_from_no_other_host(client):
    page = client.get("/api/v1/docs/").text

    files = re.findall(r'(?:src|href)="([^"]+)"', page)
    assert len(files) >= 3
    assert all(finders.find(file.removeprefix("/static/")) for file in files)
    assert '"validatorUrl": null' in page
