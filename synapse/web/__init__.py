"""What every admin page and API view shares: organization scope, roles, errors, paging and idempotency."""
