"""A run's checkpoints, in the order in which a person reads them."""

from collections.abc import Iterator, Sequence
from itertools import accumulate

from django.db.models import Q

from workflows.models import Checkpoint, Run

AT_ONCE = 500


def of(run: Run, *, without: tuple[str, ...] = ()) -> list[Checkpoint]:
    """Steps in the order they began, each followed by its own turns, calls, items and pages."""
    by_id = {checkpoint.pk: checkpoint for checkpoint in run.checkpoints.defer(*without).order_by("pk")}
    return [by_id[pk] for pk in _in_order([(pk, checkpoint.name) for pk, checkpoint in by_id.items()])]


def ids(run: Run, *, step: str = "", status: str = "") -> list[int]:
    """The ids of what `of` gives. `step` keeps one checkpoint and those within it."""
    rows = run.checkpoints.filter(Q(name=step) | Q(name__startswith=f"{step}/")) if step else run.checkpoints.all()
    rows = rows.filter(status=status) if status else rows
    return _in_order(list(rows.order_by("pk").values_list("pk", "name")))


def in_batches(checkpoint_ids: Sequence[int]) -> Iterator[list[Checkpoint]]:
    """Load these checkpoints, a few at a time. One that is removed meanwhile is left out."""
    for start in range(0, len(checkpoint_ids), AT_ONCE):
        some = checkpoint_ids[start : start + AT_ONCE]
        found = Checkpoint.objects.in_bulk(some)
        yield [found[pk] for pk in some if pk in found]


def paths(name: str) -> list[str]:
    """A name's ancestors and itself: "a/b" gives "a" and "a/b"."""
    return list(accumulate(name.split("/"), lambda parent, part: f"{parent}/{part}"))


def _in_order(oldest_first: list[tuple[int, str]]) -> list[int]:
    first_seen: dict[str, int] = {}
    places = {pk: [first_seen.setdefault(path, pk) for path in paths(name)] for pk, name in oldest_first}
    return sorted(places, key=places.__getitem__)
