import pytest

from synapse.accounts.models import EndUser, Tenant
from tests.support.provider import make_model


@pytest.fixture
def model(organization, provider):
    return make_model(organization, provider)


@pytest.fixture
def people(organization):
    """Two end users, each of a tenant of their own."""
    tenants = [Tenant.objects.create(organization=organization, key=key) for key in ("north", "south")]
    return [
        EndUser.objects.create(organization=organization, key=key, tenant=tenant)
        for key, tenant in zip(("ada", "bob"), tenants, strict=True)
    ]


@pytest.fixture
def as_end_user(post, client):
    def signed_in(key):
        headers = {"Authorization": f"Bearer {post(f'end-users/{key}/token/')['token']}"}
        return lambda route: client.get(f"/api/v1/me/{route}", headers=headers)

    return signed_in
