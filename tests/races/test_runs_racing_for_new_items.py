from contextlib import suppress

import pytest

from synapse.errors import Conflict
from tests.support.races import both_ways, overtaken, unlock
from tests.support.workflows import state, work
from workflows.engine import claims
from workflows.models import Checkpoint
from workflows.seen import offering
from workflows.workers import retries, runner

pytestmark = pytest.mark.django_db(transaction=True)

DOCUMENT = """
steps:
  - {id: new, unseen: {items: inputs.items}}
  - {id: fine, check: {that: not inputs.fails}}
"""


@both_ways
def test_two_runs_are_never_offered_the_same_item(publish, start, monkeypatch, locked):
    version = publish(DOCUMENT)
    start(version, inputs={"items": [], "fails": False})
    work()
    racing = [start(version, inputs={"items": [1], "fails": False}) for _ in range(2)]
    first, second = claims.claim(2)
    if not locked:
        unlock(monkeypatch)
    at = (offering, "_new_offer")
    overtaken(monkeypatch, lambda: runner.execute(first), at=at, by=lambda: runner.execute(second)).result()
    counts = [each.output["count"] for each in Checkpoint.objects.filter(run__in=racing, name="new")]
    assert sorted(counts) == ([0, 1] if locked else [1, 1])


@both_ways
def test_a_retry_cannot_slip_in_while_a_later_run_takes_its_items(publish, start, actor, monkeypatch, locked):
    version = publish(DOCUMENT)
    failed = start(version, inputs={"items": [1], "fails": True})
    work()
    start(version, inputs={"items": [1], "fails": False})
    [later] = claims.claim(1)
    if not locked:
        unlock(monkeypatch)
    at = (offering, "_new_offer")
    retry = overtaken(monkeypatch, lambda: runner.execute(later), at=at, by=lambda: retries.retry(actor, failed))
    with suppress(Conflict):
        retry.result()
    assert state(failed)[0] == ("failed" if locked else "queued")
