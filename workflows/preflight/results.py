"""What preflight says of one thing that a run needs."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from django.db import models

from synapse.alerts import wording
from workflows.models import Probe

MOST_SEPARATE_FAULTS = 20  # When more tenants than this share a fault, it is reported once for them all.
TENANTS_NAMED = 3


class State(models.TextChoices):
    """The worst comes first."""

    FAILED = "failed", "Fault"
    WAITING = "waiting", "No answer yet"
    UNPROVEN = "unproven", "Not proved"
    PASSED = "passed", "Passed"


class Owner(NamedTuple):
    """Whose credential or share of a budget it is."""

    id: str = ""  # Such as "tenant:12". Empty for the organization's, or for many owners at once.
    words: str = ""  # Such as " for the tenant “elm”". An end user's id is content, and is left out.
    tenant_id: int | None = None
    tenant_key: str = ""

    @classmethod
    def tenant(cls, pk: int, key: str) -> "Owner":
        return cls(f"tenant:{pk}", f" for the tenant {wording.name(key)}", pk, key)

    @classmethod
    def end_user(cls, pk: int) -> "Owner":
        return cls(f"end_user:{pk}", " for the schedule's end user")

    @classmethod
    def many(cls, owners: list["Owner"]) -> "Owner":
        if len(owners) == 1:
            return cls(words=owners[0].words)
        named = ", ".join(wording.name(each.tenant_key) for each in owners[:TENANTS_NAMED])
        return cls(words=f" for {len(owners):,} tenants ({named}{', …' * (len(owners) > TENANTS_NAMED)})")


class Fault(NamedTuple):
    summary: str  # What is wrong and what to do. It goes into an alert, so it never quotes a server.
    owner: Owner = Owner()


@dataclass
class Result:
    thing: str  # Such as "connection:helpdesk".
    title: str
    state: State
    summary: str
    path: str = ""  # Of the admin page where it is mended.
    faults: list[Fault] = field(default_factory=list)
    cleared: set[str] = field(default_factory=lambda: {""})  # The ids of the owners for whom no fault was found.
    undecided: set[str] = field(default_factory=set)  # Those for whom nothing can be said yet.
    period: str = ""  # A budget's.
    probe: Probe | None = None  # The try whose own words go with the summary.
    tried_at: datetime | None = None  # The oldest of the calls that it rests on.
    look_again_at: datetime | None = None

    @classmethod
    def failed(cls, thing: str, title: str, summary: str, path: str = "") -> "Result":
        return cls(thing, title, State.FAILED, summary, path, [Fault(summary)], cleared=set())

    def stored(self) -> dict[str, Any]:
        return {
            "kind": self.thing.partition(":")[0],
            "title": self.title,
            "state": self.state.value,
            "summary": self.summary,
            "probe": self.probe and self.probe.pk,
            "found": self.probe and [self.probe.verdict, self.probe.code],
            "tried_at": self.tried_at and self.tried_at.isoformat(),
        }


def summary_of(faults: list[Fault]) -> str:
    others = len(faults) - 1
    return faults[0].summary + (f" It has {others:,} more fault{'s' * (others > 1)}." if others else "")
