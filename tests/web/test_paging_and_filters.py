from base64 import b64encode

import pytest

from synapse.accounts.models import Tenant


def test_following_next_visits_every_row_once(api, organization):
    keys = [f"t{number:02}" for number in range(7)]
    Tenant.objects.bulk_create(Tenant(organization=organization, key=key) for key in keys)

    seen, url = [], "/api/v1/tenants/?page_size=3"
    while url:
        page = api.get(url).json()
        seen, url = [*seen, [row["key"] for row in page["results"]]], page["next"]

    assert seen == [keys[:3], keys[3:6], keys[6:]]


def test_a_page_holds_at_most_a_thousand(api, organization):
    Tenant.objects.bulk_create(Tenant(organization=organization, key=f"t{number}") for number in range(1001))

    page = api.get("/api/v1/tenants/?page_size=5000").json()

    assert len(page["results"]) == 1000
    assert page["next"]


@pytest.mark.parametrize(
    "query",
    [
        {"page_size": "0"},
        {"page_size": "many"},
        {"cursor": "é"},
        {"cursor": b64encode(b"p=text").decode()},
        {"cursor": b64encode(b"p=%00").decode()},
        {"acton": "tenant.created"},
        {"since": "yesterday"},
        {"since": "2027-01-01T00:00:00"},
        {"until": "9999-12-31T23:59:59-10:00"},
    ],
    ids=str,
)
def test_a_bad_parameter_is_refused_by_name(api, query):
    response = api.get("/api/v1/audit-events/", query)

    assert response.status_code == 400
    assert response.json()["errors"].keys() == query.keys()
