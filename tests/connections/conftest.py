import pytest

from synapse.accounts.models import Tenant


@pytest.fixture
def tenants(organization):
    return [
        Tenant.objects.create(organization=organization, key=key, name=f"{key.title()} Ltd")
        for key in ("north", "south")
    ]
