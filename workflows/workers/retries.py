"""A person resumes failed runs at their failed steps, under the same keys.

The rules are applied to a `Batch`, and a single retry is a batch of one.
"""

from collections import defaultdict
from collections.abc import Callable, Collection
from typing import Any, NamedTuple
from uuid import UUID

from django.db import transaction
from django.db.models import Q

from audit import trail
from synapse import clock
from synapse.accounts.actors import Actor
from synapse.errors import Conflict
from workflows import signals
from workflows.models import Delivery, Run, RunPayload
from workflows.models.runs import STEPS_FAILED
from workflows.runs import handled, runs
from workflows.scheduling import retry_admission, scheduler
from workflows.seen import retrying
from workflows.workers import reopening
from workflows.workers.fan_out import children
from workflows.writes import deliveries

# `can_retry`, as a condition.
RETRIABLE = Q(
    Q(status=Run.Status.FAILED) | Q(outcome=Run.Outcome.PARTIAL) & ~Q(error_code=STEPS_FAILED),
    ~retrying.ITEMS_TAKEN,
    purged=False,
)

_WENT_ON = (
    "This run cannot be retried: it went on after what failed or was rejected, and its later steps have used that "
    "result. Start a new run."
)


def can_retry(run: Run) -> bool:
    return _has_a_failure_to_resume(run) and not has_lost_its_items(run)


def has_lost_its_items(run: Run) -> bool:
    """Whether a retry would be refused as `items_taken`."""
    return _has_a_failure_to_resume(run) and Run.objects.filter(retrying.ITEMS_TAKEN, pk=run.pk).exists()


def _has_a_failure_to_resume(run: Run) -> bool:
    has_failed_children = run.outcome == Run.Outcome.PARTIAL and run.error_code != STEPS_FAILED
    return not (run.purged or run.is_of_a_backtest) and (run.status == Run.Status.FAILED or has_failed_children)


def asks_again_for(run: Run) -> list[Delivery]:
    """The deliveries that a person gave up, and that retrying this very run would send after all."""
    return given_up_by_run([run]).get(run.pk, [])


def given_up_by_run(asked: Collection[Run]) -> dict[UUID, list[Delivery]]:
    """`asks_again_for` of each run that has any.

    A retry asks for them only where it can mean nothing else: they are what failed the run, and nothing else did.
    """
    run_ids = [run.pk for run in asked if run.status == Run.Status.FAILED and run.error_code == "delivery_failed"]
    failed, final = defaultdict(list), handled.Final(run_ids)
    for each in Delivery.objects.filter(run__in=run_ids, status=Delivery.Status.FAILED, failures__gt=0).defer(
        "content"
    ):
        if not final.covers_write(each.run_id, each.step):
            failed[each.run_id].append(each)
    return {run_id: found for run_id, found in failed.items() if all(each.given_up_at for each in found)}


@transaction.atomic
def retry(actor: Actor, run: Run) -> Run:
    """For a parent, that means its failed children and no others."""
    lock_schedules([run])
    announce(run)
    run = runs.lock(run)
    batch = Batch(actor, [run])
    batch.add(run)
    for delivery in asks_again_for(run):
        deliveries.allow_again(actor, delivery)
    batch.carry_out()
    return Run.objects.get(pk=run.pk)


def lock_schedules(asked: Collection[Run]) -> None:
    """Keep a tick, or another retry, from admitting a run between the count of active runs and the retry."""
    scheduler().lock_schedules(_schedules_of(asked))


def announce(run: Run) -> None:
    """Send `about_to_retry` for a scheduled run. If a receiver raises Conflict, what the others did is undone."""
    if _is_scheduled(run) and signals.about_to_retry.has_listeners(Run):
        with transaction.atomic():
            signals.about_to_retry.send(Run, run=run)


class _Child(NamedTuple):
    id: UUID
    tenant_id: int
    purged: bool


class Batch:
    """Runs to retry together. It reads all that the rules need at once, and changes nothing until `carry_out`.

    The caller has locked the runs' schedules and then their roots, and has read the runs since.
    """

    def __init__(self, actor: Actor, candidates: Collection[Run]) -> None:
        self._actor = actor
        self._failed_children = _failed_children_of(candidates)
        fan_outs = [run for run in candidates if run.pk in self._failed_children]
        failed_children = [child.id for found in self._failed_children.values() for child in found]
        self._without_items = retrying.without_their_items([*(run.pk for run in candidates), *failed_children])
        self._free_places = retry_admission().free_places(_schedules_of(candidates))
        self._places_for_a_tenant = _places_for_a_tenant(fan_outs)
        self._active_by_tenant = children.count_active({run.schedule_id for run in fan_outs if run.schedule_id})
        self._added: dict[Run, int] = {}  # With how many runs each one queues again.
        self._alone: set[UUID] = set()
        self._children: set[UUID] = set()

    def add(self, run: Run, *, last_check: Callable[[Run], None] = lambda run: None) -> None:
        """Take a run in, or raise Conflict. Those added before it count as active.

        `last_check` is called once the rules have let the run in, and may still raise Conflict.
        """
        if self.includes(run):  # It goes with its parent.
            self._added[run] = 1
            return
        if run.is_of_a_backtest:
            raise Conflict("This run is part of a backtest. Start a new backtest.", code="not_failed")
        # These two come before the overlap rule, whose advice to try later would mislead.
        if run.purged:
            raise Conflict("This run's inputs and checkpoints have been removed. Start a new run.", code="run_purged")
        failed = [child for child in self._failed_children.get(run.pk, ()) if not child.purged]
        if not failed and run.error_code == STEPS_FAILED:
            raise Conflict(_WENT_ON, code="not_failed")
        if not failed and run.status != Run.Status.FAILED:
            raise Conflict(f"Only a failed run can be retried, and this one is {run.status}.", code="not_failed")
        failed_with_items = [child for child in failed if child.id not in self._without_items]
        if run.pk in self._without_items or (failed and not failed_with_items):
            raise retrying.refusal()
        if failed:
            self._add_children(run, failed_with_items, last_check)
        else:
            self._add_alone(run, last_check)

    def includes(self, child: Run) -> bool:
        """Whether this child is retried already, with its parent."""
        return child.pk in self._children

    def children_left_out(self, run: Run) -> int:
        """How many of a parent's children stay failed."""
        return sum(child.id not in self._children for child in self._failed_children.get(run.pk, ()))

    def carry_out(self) -> None:
        """Queue all that were added, with an audit event for each."""
        if not self._added:
            return
        now, by = clock.now(), self._actor.label
        retry_admission().review_again({run.root_id for run in self._added if _is_scheduled(run)})
        parents = {run.root_id for run in self._added if run.pk not in self._alone}
        reopening.reopen(alone=self._alone, children=self._children, parents=parents, now=now)
        trail.record_many(
            trail.NewEvent(run.organization_id, now, "run.retried", by, "run", run.pk, data={"runs": count})
            for run, count in self._added.items()
        )

    def _add_alone(self, run: Run, last_check: Callable[[Run], None]) -> None:
        # A deleted schedule has no rule. A fan-out's overlap is judged for each tenant.
        limited = run.schedule_id in self._free_places and not run.rehearsal and not run.version.fans_out
        if limited and run.schedule_id and self._free_places[run.schedule_id] <= 0:
            raise Conflict("Another run of this schedule is active. Retry when it has ended.", code="overlap")
        last_check(run)
        if limited and run.schedule_id:
            self._free_places[run.schedule_id] -= 1
        self._alone.add(run.pk)
        self._added[run] = 1

    def _add_children(self, run: Run, failed: list[_Child], last_check: Callable[[Run], None]) -> None:
        if places := self._places_for_a_tenant.get(run.root_id):
            failed = [each for each in failed if self._active_by_tenant[run.schedule_id, each.tenant_id] < places]
        if not failed:
            raise Conflict("Another run for the same tenant is active. Retry when it has ended.", code="overlap")
        last_check(run)
        if _is_scheduled(run):
            self._active_by_tenant.update((run.schedule_id, child.tenant_id) for child in failed)
        self._children.update(child.id for child in failed)
        self._added[run] = len(failed)


def _is_scheduled(run: Run) -> bool:
    return bool(run.schedule_id) and not run.rehearsal


def _schedules_of(asked: Collection[Run]) -> set[UUID]:
    return {run.schedule_id for run in asked if run.schedule_id}


def _failed_children_of(asked: Collection[Run]) -> dict[UUID, list[_Child]]:
    """By a parent's id, its failed children. By a failed child's id, that child alone."""
    parents, tenants_runs = ([run.pk for run in asked if bool(run.parent_id) is each] for each in (False, True))
    failed = Run.objects.filter(Q(parent__in=parents) | Q(pk__in=tenants_runs), status=Run.Status.FAILED)
    found: dict[Any, list[_Child]] = defaultdict(list)
    for parent_id, *values in failed.values_list("parent", *_Child._fields):
        child = _Child(*values)
        found[parent_id].append(child)
        found[child.id].append(child)
    return {run.pk: found[run.pk] for run in asked if run.pk in found}


def _places_for_a_tenant(fan_outs: Collection[Run]) -> dict[UUID, int]:
    """By root, how many runs of its schedule one tenant may have active."""
    payloads = RunPayload.objects.filter(run__in={run.root_id for run in fan_outs if run.schedule_id})
    return {
        root_id: policy["max_concurrent_runs"] if policy["overlap"] == "allow" else 1
        for root_id, policy in payloads.values_list("run", "fan_out")
        if policy
    }
