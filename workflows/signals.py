"""Apart from `publishing`, so that listening costs a tick none of its imports."""

from django.dispatch import Signal

# Sent with `version` and `actor` inside the publishing transaction, while the workflow's row is locked.
published = Signal()
