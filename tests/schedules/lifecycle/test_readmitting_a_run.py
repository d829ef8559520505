import pytest

from schedules.on_request import run_now
from schedules.reactions import retried_runs
from synapse.errors import Conflict
from tests.support.ticking import finish


def test_a_run_is_readmitted_only_while_no_other_holds_the_place(create, actor):
    schedule = create(enabled=True, max_daily_runs=10, daily_usd=100, daily_tokens=10**9)
    first = run_now.start(actor, schedule)
    retried_runs.readmit(first)
    finish(schedule, "error")
    first.refresh_from_db()
    retried_runs.readmit(first)
    run_now.start(actor, schedule)
    with pytest.raises(Conflict, match="Another run"):
        retried_runs.readmit(first)
