"""What a new version does to the schedules that follow the latest."""

from typing import Any

from schedules.lifecycle import checks, review
from schedules.models import Schedule
from synapse.accounts.actors import Actor
from workflows.models import Version

REACH = ("connections", "tools", "writes")


def review_followers(*, version: Version, actor: Actor, **signal: Any) -> None:
    """In the publishing transaction: disable those whose review does not cover this version."""
    followers = Schedule.objects.filter(workflow=version.workflow, version=None)
    added = _additions(version.workflow.versions.filter(number=version.number - 1).first(), version)
    for schedule in followers.select_for_update(no_key=True).order_by("pk"):
        if reason := _needs_review(schedule, version, added):
            review.reopen(actor, schedule, f"Version {version.number} {reason}", version=version.number)


def _additions(old: Version | None, new: Version) -> list[str]:
    """Which of connections, tools and writes the new version has more of."""
    if old is None:
        return []
    return [kind for kind in REACH if set(new.footprint.get(kind, ())) - set(old.footprint.get(kind, ()))]


def _needs_review(schedule: Schedule, version: Version, added: list[str]) -> str:
    if added:
        return f"adds {', '.join(added)}, so it needs a new review."
    if misfit := next(checks.misfits(schedule, version), None):
        # Not the message itself: it may quote an input, and every role can read this reason.
        return f"no longer fits this schedule's {'inputs' if misfit[0] == 'inputs' else 'tenant or end user'}."
    return ""
