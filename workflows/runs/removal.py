"""Remove old runs altogether, for `history_retention`. A parent and its children stay or go as one family.

A delivery whose key a later run could make again outlives its run, emptied, so that it is never sent twice.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from django.db.models import Case, Exists, OuterRef, Q, TextField, UUIDField, When
from django.db.models.functions import Cast
from django.db.models.lookups import In

from audit import removal as audit_removal
from synapse.accounts.models import Organization
from workflows.content import store
from workflows.definition import Definition
from workflows.models import Approval, Delivery, Offer, Run, Tool, Upload, Version, Withholding
from workflows.models.writes import HAS_A_RUN
from workflows.runs import retention, still_needed

BATCH = 500

HAS_ITS_RUN = Exists(Run.objects.filter(pk=OuterRef("run_id")))  # For a query of ledger entries.

# For a query of audit events: those that say who decided an approval, or settled a delivery, that is still shown.
_DECISIONS = ("approval.approved", "approval.rejected", "approval.handed_over", "delivery.sent", "delivery.failed")
_DECIDED = Cast(
    Case(When(In(OuterRef("action"), _DECISIONS), then=OuterRef("subject_id")), output_field=TextField()), UUIDField()
)
NAMES_A_DECIDER = Q(Exists(Approval.objects.filter(pk=_DECIDED))) | Q(
    Exists(Delivery.objects.filter(HAS_A_RUN, pk=_DECIDED))
)


class Batch(NamedTuple):
    runs: list[Run]  # Locked. A parent comes only with the last of its children.
    go_on_after: UUID | None
    has_more: bool


class _Family(NamedTuple):
    root: Run
    children: list[Run]  # As many as there is room for in the batch.
    is_whole: bool


Chooser = Callable[[Collection[Run]], Collection[UUID | None]]  # Gives the ids of some of these root runs.


def lock_next(
    organization: Organization, *, before: datetime, after: UUID | None, keep: Chooser, never_again: Chooser
) -> Batch:
    """The next runs that ended before that time and can go.

    `keep` names further root runs that must stay, and `never_again` those whose schedule or trigger is deleted.
    """
    later = Run.objects.filter(Q(pk__gt=after) if after else Q(), organization=organization).order_by("pk")
    page = list(later.values_list("pk", "created_at")[:BATCH])
    if all(created_at >= before for _, created_at in page):
        return Batch([], None, has_more=False)
    ended = Run.objects.filter(pk__in=[pk for pk, _ in page], parent=None, finished_at__lt=before)
    roots = list(ended.select_for_update(skip_locked=True).order_by("pk"))
    families = list(_lock_families(roots))
    # A family that is partly gone is not asked about again, which would take time in the square of its children.
    kept = _staying([each.root for each in families if after != _just_before(each.root)], keep, never_again)
    runs: list[Run] = []
    for root, children, is_whole in (each for each in families if each.root.pk not in kept):
        if not is_whole:
            retention.purge([root.pk])  # It can no longer be retried.
            return Batch(runs + children, _just_before(root), has_more=True)
        runs += [*children, root]
    return Batch(runs, families[-1].root.pk if len(families) < len(roots) else page[-1][0], has_more=True)


def lock_rest_of_family(after: UUID | None) -> list[Run]:
    """A batch of the family that a sweep, having come this far, is in the middle of. Empty if it is in none."""
    roots = list(Run.objects.filter(pk=UUID(int=after.int + 1)).select_for_update()) if after else []
    return [run for root, children, is_whole in _lock_families(roots) for run in children + [root] * is_whole]


def remove(runs: Collection[Run]) -> None:
    """Delete runs that `lock_next` gave, with their content, approvals and deliveries."""
    run_ids = [run.pk for run in runs]
    theirs = Delivery.objects.filter(run__in=run_ids).select_for_update().order_by("key")
    deliveries = list(theirs.only("run", "step"))
    withheld = Withholding.objects.filter(delivery__in=deliveries).exclude(run__in=run_ids)
    staying = {*_may_come_again(runs, deliveries), *withheld.values_list("delivery", flat=True)}
    retention.empty(Delivery, [each.pk for each in deliveries])
    Delivery.objects.filter(pk__in=staying).update(approval=None)
    Upload.objects.filter(delivery__in=staying).delete()
    Delivery.objects.filter(pk__in={each.pk for each in deliveries} - staying).only("pk").delete()
    approvals = Approval.objects.filter(run__in=run_ids)
    approval_ids = list(approvals.values_list("pk", flat=True))
    store.release([*approval_ids, *run_ids])
    audit_removal.forget([*approval_ids, *(each.pk for each in deliveries)])
    approvals.only("pk").delete()
    for are_roots in (False, True):
        Run.objects.filter(pk__in=run_ids, parent__isnull=are_roots).only("pk").delete()


def _lock_families(roots: Collection[Run]) -> Iterator[_Family]:
    """The first of these families, up to a batch of runs. Only the last may be cut short."""
    has_children = Exists(Run.objects.filter(parent=OuterRef("pk")))
    parents = set(Run.objects.filter(has_children, pk__in=[root.pk for root in roots]).values_list("pk", flat=True))
    room = BATCH
    for root in roots:
        found = list(root.children.select_for_update().order_by("pk")[: room + 1]) if root.pk in parents else []
        yield _Family(root, found[:room], is_whole=len(found) <= room)
        if (room := room - len(found) - 1) <= 0:
            return


def _just_before(root: Run) -> UUID:
    """Where a sweep stands while it is in the middle of this family."""
    return UUID(int=root.pk.int - 1)


def _staying(roots: list[Run], keep: Chooser, never_again: Chooser) -> set[UUID | None]:
    if not roots:
        return set()
    kept = {*keep(roots), *still_needed.with_something_open([root.pk for root in roots])}
    kept |= _end_offers([root.pk for root in roots if root.pk not in kept])
    passed_over = {*kept, *never_again(roots)}
    return kept | still_needed.as_previous([root for root in roots if root.pk not in passed_over])


def _end_offers(root_ids: Collection[UUID]) -> set[UUID]:
    """Return the families that have `unseen` items on offer, which a later sweep removes.

    A failed run holds its items for as long as it can be retried. So it is purged, and the watchdog then settles them.
    """
    offering = still_needed.families_of(root_ids).filter(pk__in=Offer.objects.values("run"))
    retention.purge(list(offering.exclude(status=Run.Status.COMPLETED).values_list("pk", flat=True)))
    return set(offering.values_list("root_id", flat=True))


def _may_come_again(runs: Collection[Run], deliveries: Iterable[Delivery]) -> Iterator[UUID]:
    """The deliveries whose key holds neither a run's id nor a planned time. See `writes.keys`."""
    by_id = {run.pk: run for run in runs}
    versions = Version.objects.in_bulk({run.version_id for run in runs})
    steps = {pk: list(Definition.from_json(version.definition).walk()) for pk, version in versions.items()}
    for delivery in deliveries:
        run = by_id[delivery.run_id]
        its_steps, tools = steps[run.version_id], versions[run.version_id].tools.values()
        is_keyed = any(step.key is not None and step.id in delivery.step.split("/") for step in its_steps)
        # The items of a run that went wholly well are seen, and their pieces of work are over.
        is_offered_again = run.outcome != Run.Outcome.OK and any(step.kind == "unseen" for step in its_steps)
        if is_keyed or is_offered_again or any(tool["kind"] == Tool.Kind.WORKFLOW for tool in tools):
            yield delivery.pk
