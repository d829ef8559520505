"""A bulk retry holds many locks in one transaction."""

from functools import partial

import pytest
from django.db import transaction

from tests.support.races import both_ways, overtaken, unlock
from tests.support.ticking import finish, runs_of
from workflows.models import Run
from workflows.runs import root_locks, runs
from workflows.workers import bulk_retries, retries

pytestmark = pytest.mark.django_db(transaction=True)


@both_ways
def test_no_other_retry_gets_between_the_overlap_check_and_the_retry(monkeypatch, actor, enabled, tick_at, locked):
    hourly = enabled()
    for hour in ("09:00", "10:00"):
        tick_at(hour)
        finish(hourly, "error")
    first, second = (partial(bulk_retries.retry, actor, [run.pk]) for run in runs_of(hourly))
    if not locked:
        unlock(monkeypatch)

    [result] = overtaken(monkeypatch, first, at=(retries.Batch, "carry_out"), by=second).result()

    assert (result.code, Run.objects.filter(status="queued").count()) == (("overlap", 1) if locked else (None, 2))


def test_a_run_that_someone_holds_is_not_waited_for(monkeypatch, actor, plain_version, start):
    held, free = start(plain_version), start(plain_version)
    Run.objects.update(status="failed", outcome="error", runnable_at=None)
    monkeypatch.setattr(root_locks, "PATIENCE_SECONDS", 0.05)

    @transaction.atomic
    def hold():
        runs.lock(held)
        retries.can_retry(held)

    both = partial(bulk_retries.retry, actor, [held.pk, free.pk])
    results = overtaken(monkeypatch, hold, at=(retries, "can_retry"), by=both).result()

    assert [result.code for result in results] == ["busy", None]
