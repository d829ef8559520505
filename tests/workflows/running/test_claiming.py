from datetime import timedelta

import pytest
from django.db.models.functions import Now

from synapse.accounts.actors import Actor
from tests.support.ticking import make_version
from tests.support.workflows import state, work
from workflows.engine import claims
from workflows.models import Connection, Place, Run
from workflows.runs import runs, starting, traces
from workflows.workers import runner

ONE_STEP = "steps: [{id: one, set: {ok: true}}]"


def lapse():
    Run.objects.filter(status="running").update(lease_expires_at=Now() - timedelta(seconds=1))
    claims.reclaim_expired()


def test_a_backlog_in_one_organization_does_not_starve_anothers_single_run(publish, start, other_organization):
    version = publish(ONE_STEP)
    for _ in range(5):
        start(version)
    single = starting.start(Actor.system(other_organization, "test"), make_version(other_organization))

    [first] = claims.claim(1)
    [second] = claims.claim(1, after_organization=first.run.organization_id)

    assert second.run == single
    assert len(claims.claim(10)) == 4


def test_a_worker_that_lost_its_lease_changes_nothing(publish, start):
    run = start(publish(ONE_STEP))
    [stalled] = claims.claim(1)
    lapse()
    [successor] = claims.claim(1)

    runner.execute(stalled)
    assert (state(run), traces.of(run)) == (("running", ""), [])
    runner.execute(successor)

    assert state(run) == ("completed", "ok")


def test_a_run_that_kills_its_worker_three_times_fails(publish, start):
    run = start(publish(ONE_STEP))

    for _ in range(3):
        assert len(claims.claim(1)) == 1
        lapse()

    assert (state(run), run.error_code) == (("failed", "error"), "worker_lost")


@pytest.mark.parametrize("worker_lives", [True, False])
def test_a_running_run_that_is_cancelled_stops_at_its_next_checkpoint(publish, start, actor, worker_lives):
    run = start(publish("steps: [{id: one, set: {a: 1}}, {id: two, set: {b: 2}}]"))
    [claim] = claims.claim(1)
    runs.cancel(actor, run)

    runner.execute(claim) if worker_lives else lapse()

    assert state(run) == ("cancelled", "cancelled")
    assert "two" not in [entry.name for entry in traces.of(run)]


def test_a_connection_at_its_cap_makes_the_next_call_wait(publish, start, helpdesk, http_server, clock):
    Connection.objects.update(max_concurrent_calls=1)
    version = publish("steps: [{id: look, http: {connection: helpdesk, path: /}}]")
    start(version)
    [busy] = claims.claim(1)
    Place.objects.create(connection=helpdesk, run_id=busy.run.pk, attempt=busy.run.attempt)
    second = start(version)
    work()
    assert (state(second), http_server.requests) == (("waiting", "connection"), [])

    lapse()
    clock.advance("1s")
    work()

    assert (state(second), len(http_server.requests)) == (("completed", "ok"), 2)
