"""What a time does about the schedule's earlier runs that are still active."""

from collections.abc import Sequence
from enum import Enum, auto

from schedules.policy.terms import ActiveRun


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
