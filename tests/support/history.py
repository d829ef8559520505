"""Let `history_retention` remove what is old: `swept_after("40d")`."""

from datetime import timedelta

import pytest

from audit import seals
from schedules.history_retention import sweep
from workflows.seen import settling


@pytest.fixture
def swept_after(organization, clock):
    """Keep 30 days of history, let this much time pass, and do the watchdog's chores."""

    def run(time, *, days_kept=30):
        organization.history_retention = timedelta(days=days_kept)
        organization.save()
        clock.advance(time)
        seals.seal_all()
        settling.settle_ended()
        while sweep.remove_old():
            pass

    return run
