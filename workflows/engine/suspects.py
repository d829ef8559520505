"""Runs that may be what kills their workers.

A worker's death counts against every run in it, so it proves nothing until a run is alone.
"""

from django.db.models import QuerySet

from synapse import clock
from workflows.models import Run
from workflows.models.runs import CRASHES_TO_SUSPECT, SUSPECT

# A run that keeps making progress alone and dying in company would otherwise go on killing its neighbours.
CRASHES_TO_STAY_SUSPECT = 5


def is_suspect(run: Run) -> bool:
    return run.crashes >= CRASHES_TO_SUSPECT and not run.cleared


def may_be_cleared(run: Run) -> bool:
    return is_suspect(run) and run.crashes < CRASHES_TO_STAY_SUSPECT


def due() -> QuerySet[Run]:
    held_by_a_freeze = {"waiting_for": Run.Wait.FREEZE, "organization__frozen": True}
    return Run.objects.filter(SUSPECT, runnable_at__lte=clock.now()).exclude(**held_by_a_freeze)


def running() -> QuerySet[Run]:
    return Run.objects.filter(SUSPECT, status=Run.Status.RUNNING)
