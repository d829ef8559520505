"""Which old runs `history_retention` must pass over. Each answer names root runs, since a family stays as one."""

from collections.abc import Collection, Iterator, Sequence
from datetime import timedelta
from uuid import UUID

from django.db.models import Q, QuerySet

from ledger.models import Reservation
from synapse import clock
from synapse.alerts.models import Alert
from workflows.models import BacktestCase, Delivery, EndNotice, HookEvent, Run, Version
from workflows.runs import previous_runs

# How long a whole fan-out stays for the sake of a tenant that its later runs have left out.
ABSENT_TENANT_KEPT_FOR = timedelta(days=400)

_STARTER = ("workflow_id", "schedule_id", "trigger_id")


def families_of(root_ids: Collection[UUID]) -> QuerySet[Run]:
    return Run.objects.filter(Q(pk__in=root_ids) | Q(parent__in=root_ids))


def with_something_open(root_ids: Collection[UUID]) -> set[UUID]:
    """The families that a person, a hook, a trigger, a provider, an alert or a backtest is not done with."""
    runs = families_of(root_ids)
    unsettled = ~Q(status__in=[Delivery.Status.SENT, Delivery.Status.FAILED])
    given_up = Q(given_up_at__isnull=False, left_out=False)  # Only its page can allow it to be sent after all.
    open_ones = [
        *Alert.objects.filter(status=Alert.Status.OPEN, run_id__in=runs).values_list("run_id", flat=True),
        *BacktestCase.objects.filter(past__in=runs).values_list("past", flat=True),
        *runs.filter(finished_at=None).values_list("pk", flat=True),
        *Delivery.objects.filter(unsettled | given_up, run__in=runs).values_list("run", flat=True),
        *(
            run_id
            for model in (EndNotice, HookEvent, Reservation)
            for run_id in model.objects.filter(run_id__in=runs).values_list("run_id", flat=True)
        ),
    ]
    return set(Run.objects.filter(pk__in=open_ones).values_list("root_id", flat=True))


def as_previous(roots: Sequence[Run]) -> set[UUID]:
    """Of these, which would otherwise go and are in the order of their ids, the families that hold a next `previous`.

    Such a run stays if its workflow reads `previous`. It also stays while an older run of the same job does, which
    would else take its place.
    """
    if not roots:
        return set()
    going = {root.pk for root in roots}
    workflows = {root.workflow_id for root in roots}
    versions = Version.objects.filter(workflow__in=workflows).only("workflow", "source", "tools")
    reading = {each.workflow_id for each in versions if previous_runs.is_read_by(each)}
    older = Run.objects.filter(organization=roots[0].organization_id, pk__lt=roots[-1].pk, parent=None, rehearsal=False)
    with_older = set(older.filter(workflow__in=workflows).exclude(pk__in=going).values_list(*_STARTER).distinct())
    for root in roots:
        starter = tuple(getattr(root, name) for name in _STARTER)
        is_read = root.workflow_id in reading and not _is_outdated_fan_out(root)
        if (is_read or starter in with_older) and any(
            is_read or _has_older(run, besides=going) for run in _newest_in(root)
        ):
            going.remove(root.pk)
            with_older.add(starter)
    return {root.pk for root in roots} - going


def _newest_in(root: Run) -> Iterator[Run]:
    """The runs of this family that a next run would see as `previous`. It takes a query for each of its runs."""
    family = previous_runs.candidates() & families_of([root.pk])
    return (run for run in family if not previous_runs.like(run).filter(pk__gt=run.pk).exists())


def _has_older(run: Run, *, besides: Collection[UUID]) -> bool:
    """One that is active or has failed counts too, since it may yet complete."""
    return previous_runs.of_the_same_job(run).filter(pk__lt=run.pk).exclude(root_id__in=besides).exists()


def _is_outdated_fan_out(root: Run) -> bool:
    assert root.finished_at
    if root.finished_at > clock.now() - ABSENT_TENANT_KEPT_FOR or not root.children.exists():
        return False
    return previous_runs.of_the_same_job(root).filter(pk__gt=root.pk, status=Run.Status.COMPLETED).exists()
