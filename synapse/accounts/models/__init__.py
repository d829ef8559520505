from synapse.accounts.models.bases import HoldsSecret, Keyed, Owned
from synapse.accounts.models.customers import CostCenter, EndUser, Tenant
from synapse.accounts.models.organizations import Organization
from synapse.accounts.models.people import ApiKey, Member, User

__all__ = [
    "ApiKey",
    "CostCenter",
    "EndUser",
    "HoldsSecret",
    "Keyed",
    "Member",
    "Organization",
    "Owned",
    "Tenant",
    "User",
]
