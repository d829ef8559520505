"""Apart from `publishing`, so that listening costs a tick none of its imports."""

from django.dispatch import Signal

# Sent with `version` and `actor` inside the publishing transaction, while the workflow's row is locked.
published = Signal()

# Sent with `actor` and `end_user` before any run is locked, and again until the erasure has finished.
# A receiver removes what it holds of them, and returns the ids of the rows that were theirs.
erasing = Signal()

# Sent with `organization_id`. A receiver returns the ids of the versions that it may yet run.
asking_for_pins = Signal()
