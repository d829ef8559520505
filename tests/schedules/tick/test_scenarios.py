import json
from datetime import datetime
from pathlib import Path

import pytest

from tests.support.ticking import finish, runs_of

SCENARIOS = json.loads(Path(__file__).with_name("scenarios.json").read_text())


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario["why"])
def test_a_timeline_holds_through_the_real_tick(scenario, clock, enabled, tick_at):
    clock.set(scenario["enable_at"])
    schedule = enabled(**scenario["schedule"])
    for step in scenario["steps"]:
        if step["do"] == "finish":
            clock.set(step["at"])
            finish(schedule)
            continue
        assert tick_at(step["at"]).errors == 0
        schedule.refresh_from_db()
        assert [run.intended_at for run in runs_of(schedule)] == [*map(datetime.fromisoformat, step["runs"])], step
        assert schedule.next_run_at == datetime.fromisoformat(step["next_run_at"]), step
