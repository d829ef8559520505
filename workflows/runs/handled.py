"""The failures that runs went on after. They are final: neither a replay nor a person's retry tries them again."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple
from uuid import UUID

from django.db.models import Count, Exists, F, Func, Min, OuterRef, Q, TextField, Value

from workflows.models import Checkpoint
from workflows.runs import marks, traces

MOST_NAMED = 5  # Steps, in a sentence.

_HANDLED = Checkpoint.objects.filter(marks.holding('"handled":true'), status=Checkpoint.Status.FAILED)
_REJECTED = marks.holding('"rejected":true')


class Failure(NamedTuple):
    """The handled failures of one step."""

    step: str
    items: int  # 0 for a step that is in no loop.
    rejected: bool  # A person said no, and nothing went wrong.


class Final:
    """Says which work of some runs is, or is part of, a handled failure."""

    def __init__(self, run_ids: Collection[UUID]) -> None:
        self._names = set(_HANDLED.filter(run__in=run_ids).values_list("run", "name"))
        self._with_failed_items = {(run_id, name.rpartition("/")[0]) for run_id, name in self._names}

    def __bool__(self) -> bool:
        return bool(self._names)

    def covers(self, run_id: UUID, name: str) -> bool:
        return any((run_id, path) in self._names for path in traces.paths(name))

    def covers_write(self, run_id: UUID, step: str) -> bool:
        """For a failed delivery, which names its step even where only its item failed."""
        return (run_id, step) in self._with_failed_items or self.covers(run_id, step)


def by_run(run_ids: Collection[UUID]) -> dict[UUID, list[Failure]]:
    """In the order in which they happened, in one query. A run whose content has been removed has none."""
    unnumbered = Func(F("name"), Value(r"/item-\d+(?=/|$)"), Value("/#"), Value("g"), function="regexp_replace")
    unnumbered.output_field = TextField()
    alike = _HANDLED.filter(run__in=run_ids).annotate(path=unnumbered, rejected=_REJECTED)
    counted = alike.values("run", "path", "rejected").annotate(count=Count("pk"), first=Min("pk")).order_by("first")
    found = defaultdict(list)
    for each in counted:
        step = each["path"].removesuffix("/#").rpartition("/")[2]
        found[each["run"]].append(Failure(step, each["count"] if "/#" in each["path"] else 0, each["rejected"]))
    return found


def only_rejections() -> Q:
    """A condition on runs: a person rejected some of its turns, and nothing else went wrong."""
    own = _HANDLED.filter(run=OuterRef("pk"))
    return Q(Exists(own.filter(_REJECTED)), ~Exists(own.exclude(_REJECTED)))


def in_words(failures: list[Failure]) -> str:
    """Such as 'step "feed", step "each" (3 items)'. It holds no content."""
    named = [
        f'step "{step}"' + (f" ({items:,} item{'s' * (items > 1)})" if items else "")
        for step, items, _ in failures[:MOST_NAMED]
    ]
    return ", ".join(named) + (f" and {len(failures) - MOST_NAMED} more" if failures[MOST_NAMED:] else "")
