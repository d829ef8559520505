"""What a time does about the schedule's earlier runs that are still active."""

from collections.abc import Sequence
from enum import Enum, auto

from schedules.policy.terms import ActiveRun, Rules


class Verdict(Enum):
    PROCEED = auto()
    WAIT = auto()
    SKIP = auto()
    REPLACE = auto()  # If the new time would then be admitted.


def judge(overlap: str, active: Sequence[ActiveRun], *, backfills: bool) -> Verdict:
    if not active or overlap == "allow":
        return Verdict.PROCEED
    if overlap == "forbid" or backfills or any(run.backfills for run in active):
        return Verdict.WAIT
    if overlap == "skip":
        return Verdict.SKIP
    return Verdict.REPLACE if all(run.replaceable or run.stopping for run in active) else Verdict.WAIT


def per_tenant(rules: Rules, *, waits: bool, goes_stale: bool = True) -> dict[str, object]:
    """The rules that a fan-out applies to each tenant. One that `waits` neither skips nor replaces."""
    stale_after = rules.stale_after if goes_stale else None
    return {
        "overlap": "forbid" if waits and rules.overlap != "allow" else rules.overlap,
        "coalesce": rules.catch_up != "backfill" and not waits,
        "max_concurrent_runs": rules.max_concurrent_runs,
        "stale_after_seconds": None if stale_after is None else int(stale_after.total_seconds()),
    }
