"""Lock many root runs in one transaction. Waiting for a second root could deadlock, so it is never waited for."""

import time
from collections.abc import Collection
from uuid import UUID

from synapse.errors import Conflict
from workflows.models import Run

PATIENCE_SECONDS = 2.0


def take(root_ids: Collection[UUID]) -> set[UUID]:
    """Lock these roots, and return those that could be locked. One that is held is tried again for a moment."""
    missing, give_up_at = set(root_ids), time.monotonic() + PATIENCE_SECONDS
    free = Run.objects.select_for_update(no_key=True, skip_locked=True).values_list("pk", flat=True)
    while (missing := missing - set(free.filter(pk__in=missing))) and time.monotonic() < give_up_at:
        time.sleep(0.02)
    return set(root_ids) - missing


def busy() -> Conflict:
    """The refusal for a run whose root `take` could not lock."""
    return Conflict("Something else is changing this run. Try again in a moment.", code="busy")
