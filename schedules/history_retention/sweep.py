"""The watchdog's chore. Once a day an organization's horizon moves on, and a sweep removes what lies before it.

The horizon is committed before anything goes, so no reader takes a removed record for one that never was. What must
stay for now is passed over, and the next day's sweep looks at it again.
"""

from collections.abc import Callable
from datetime import timedelta

from django.db import transaction
from django.db.models import Q

from audit import removal
from audit.models import Horizon
from ledger import periods, totals
from schedules.history_retention import scheduled
from synapse import clock
from synapse.accounts.models import Organization
from synapse.database import outages
from workflows.models import Run
from workflows.runs import removal as run_removal

_FOR_EVER = timedelta(days=36_500)

# The events that say how something has stood since, so that the last one of each action is still needed.
_STILL_READ = Q(subject_kind__in=["schedule", "demo"], planned_at=None) | run_removal.NAMES_A_DECIDER

Stage = Callable[[Organization, Horizon], bool]  # Does one batch, and says whether more may be left.


def remove_old() -> bool:
    """Do one batch for each organization that has any, and return whether more may be left."""
    more, failures = False, []
    is_in_a_sweep = Q(pk__in=Horizon.objects.exclude(stage="").values("pk"))
    for organization in Organization.objects.filter(Q(history_retention__isnull=False) | is_in_a_sweep).order_by("pk"):
        try:
            more |= _one_batch(organization)
        except Exception as error:
            if outages.is_outage(error):
                raise
            failures.append(error)  # The others go on.
    if failures and not more:
        raise failures[0]
    return more


@transaction.atomic
def _one_batch(organization: Organization) -> bool:
    oldest_kept = clock.now() - min(organization.history_retention or _FOR_EVER, _FOR_EVER)
    before = periods.start_of(organization, periods.day_of(organization, oldest_kept))
    _, is_new = Horizon.objects.get_or_create(organization_id=organization.pk, defaults={"before": before})
    horizon = Horizon.objects.select_for_update(skip_locked=True).filter(pk=organization.pk).first()
    if horizon is None or is_new:  # Another watchdog has it, or it is yet to be committed.
        return is_new
    if horizon.stage not in _STAGES:
        if before <= horizon.before:
            return False
        horizon.before, horizon.stage, horizon.after_run = before, Horizon.FIRST_STAGE, None
    elif horizon.before > before:  # The retention was made longer during a sweep, which therefore stops.
        if rest := run_removal.lock_rest_of_family(horizon.after_run):  # Half a fan-out would pass for the whole.
            _remove(organization, rest)
        else:
            horizon.stage = ""
    elif not _STAGES[horizon.stage](organization, horizon):
        names = [*_STAGES, ""]
        horizon.stage = names[names.index(horizon.stage) + 1]
    horizon.save()
    return bool(horizon.stage)


def _runs(organization: Organization, horizon: Horizon) -> bool:
    batch = run_removal.lock_next(
        organization,
        before=horizon.before,
        after=horizon.after_run,
        keep=scheduled.needed,
        never_again=scheduled.of_the_deleted,
    )
    _remove(organization, batch.runs)
    horizon.after_run = batch.go_on_after
    return batch.has_more


def _remove(organization: Organization, runs: list[Run]) -> None:
    scheduled.remove_occurrences(runs)
    run_removal.remove(runs)
    totals.fold_runs(organization, [run.pk for run in runs])


def _other_spend(organization: Organization, horizon: Horizon) -> bool:
    return totals.fold_rest(organization, before=horizon.before, unless=run_removal.HAS_ITS_RUN)


def _trigger_events(organization: Organization, horizon: Horizon) -> bool:
    return scheduled.remove_events(organization, before=horizon.before)


def _audit_events(organization: Organization, horizon: Horizon) -> bool:
    return removal.remove_oldest(organization.pk, before=horizon.before, now=clock.now(), still_read=_STILL_READ)


# The names are stored.
_STAGES: dict[str, Stage] = {
    Horizon.FIRST_STAGE: _runs,
    "spend": _other_spend,
    "trigger events": _trigger_events,
    "audit events": _audit_events,
}
