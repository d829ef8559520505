from synapse.accounts.admin import customers, events, organization, people

__all__ = ["customers", "events", "organization", "people"]
