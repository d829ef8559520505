"""Organizations, and the people, keys, tenants and end users in them."""
