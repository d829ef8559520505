"""Make an organization match some entries: all of them, or none.

A dry run does the same work and rolls it back, so it finds every fault that the real one would.
"""

import copy
import hashlib
import json
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q
from rest_framework import serializers
from rest_framework.fields import get_error_detail

from synapse.accounts.actors import Actor
from synapse.database import calling_out, locks
from synapse.errors import Conflict
from synapse.manifests import attributes, kinds
from synapse.manifests.entries import MOST_FAULTS, Entry, LocatedFaults, Refused
from synapse.manifests.kinds import Values
from synapse.web.api import problems


@dataclass(frozen=True)
class Change:
    action: str  # "created", "changed" or "deleted"
    kind: str
    key: str
    fields: dict[str, tuple[Any, Any]] = field(default_factory=dict)  # Before and after. Never a secret's value.
    name: str = field(default="", compare=False)  # What a person knows it by, which need not be its key.
    timed: Collection[str] = field(default=(), compare=False)  # See `Kind.set_by_the_clock`.

    def lasting_fields(self) -> dict[str, tuple[Any, Any]]:
        return {name: values for name, values in self.fields.items() if name not in self.timed}


@dataclass
class Result:
    changes: list[Change] = field(default_factory=list)
    unchanged: int = 0
    notes: list[str] = field(default_factory=list)
    stopped: list[str] = field(default_factory=list)  # Live schedules that this disables.
    applied: bool = False
    side_effects: list[str] = field(default_factory=list)  # Such as a run that is repeated. They are in `notes` too.

    def count(self, action: str) -> int:
        return sum(change.action == action for change in self.changes)

    def fingerprint(self) -> str:
        """A hash that two results share only if they make the same changes, with the same side effects."""
        changes = [(change.action, change.kind, change.key, change.lasting_fields()) for change in self.changes]
        done = json.dumps([changes, self.stopped, self.side_effects], sort_keys=True, default=str)
        return hashlib.sha256(done.encode()).hexdigest()


@calling_out.restartable
@transaction.atomic
def apply(
    actor: Actor,
    entries: list[Entry],
    *,
    dry_run: bool = False,
    prune: bool = False,
    allow_disable: bool | Collection[str] = False,  # Any schedule, or those in the `stopped` of a dry run.
    only_as: str | None = None,  # The `fingerprint` of a dry run.
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Result:
    """Make the organization match the entries, all or nothing.

    Raises `Refused` for their faults. The result is not `applied` if it would disable a live schedule without leave,
    or would do anything other than the dry run named by `only_as`.
    """
    locks.hold(f"apply {actor.organization.pk}")  # Two at once would take their locks in different orders.
    result, faults = Result(notes=list(attributes.notes(entries))), _repeats(entries)
    live = {kind: kind.live(actor) for kind in kinds.listed().values()}
    watches = [kind.watch(actor) for kind in kinds.listed().values()]
    _save_all(actor, entries, result, faults, progress)
    calling_out.restart_if_postponed()
    if prune and not faults:
        _prune(actor, entries, result, [])  # What is refused here may be needed only by a row that goes after it.
        _prune(actor, entries, result, faults)
    if faults:
        raise Refused(faults)
    result.side_effects[:0] = (sentence for losses in watches for sentence in losses())
    result.notes[:0] = [*result.side_effects, *_zones_assumed(entries, result)]
    result.stopped = [sentence for kind, ids in live.items() for sentence in kind.stopped(actor, ids)]
    may_stop = allow_disable is True or set(result.stopped) <= set(allow_disable or ())
    result.applied = not dry_run and may_stop and (only_as is None or only_as == result.fingerprint())
    transaction.set_rollback(not result.applied)
    return result


def _zones_assumed(entries: list[Entry], result: Result) -> Iterator[str]:
    """For each kind, the entries that give no time zone and so are put in UTC: new ones, and those that had another."""
    affected = {
        (change.kind, change.key)
        for change in result.changes
        if change.action == "created" or "timezone" in change.fields
    }
    by_kind: dict[str, list[Entry]] = {}
    for entry in entries:
        if (
            "timezone" in entry.kind.fields
            and "timezone" not in entry.values
            and (entry.kind.name, entry.key) in affected
        ):
            by_kind.setdefault(entry.kind.name, []).append(entry)
    for first, *others in by_kind.values():
        more = f" The same goes for {len(others):,} more." if others else ""
        yield first.fault((), f"No time zone is given, so it will be UTC.{more} Give one, such as Europe/Oslo.")


def _repeats(entries: list[Entry]) -> list[str]:
    first = {str(entry): entry for entry in reversed(entries)}
    return [
        entry.fault((), f"This is already given at {first[str(entry)].place((), 0)}. Keep one of them.")
        for entry in entries
        if first[str(entry)] is not entry
    ]


def _in_order(entries: list[Entry]) -> Iterator[Entry]:
    order = list(kinds.listed())
    waiting = {(entry.kind.name, entry.key): entry for entry in reversed(entries)}

    def after_its_needs(name: tuple[str, str]) -> Iterator[Entry]:
        if entry := waiting.pop(name, None):
            for needed in entry.kind.needs(entry.values):
                yield from after_its_needs(needed)
            yield entry

    for entry in sorted(entries, key=lambda entry: order.index(entry.kind.name)):
        yield from after_its_needs((entry.kind.name, entry.key))


def _save_all(
    actor: Actor, entries: list[Entry], result: Result, faults: list[str], progress: Callable[[int, int], None]
) -> None:
    begun = set()
    with ExitStack() as around:
        for kind in kinds.listed().values():
            around.enter_context(kind.applying())
        for done, entry in enumerate(_in_order(entries)):
            if len(faults) >= MOST_FAULTS:
                break
            progress(done, len(entries))
            if entry.kind not in begun:
                begun.add(entry.kind)
                entry.kind.lock(actor, [each.values for each in entries if each.kind is entry.kind])
            with _collecting(faults, entry):
                _save(actor, entry, result, faults)


def _save(actor: Actor, entry: Entry, result: Result, faults: list[str]) -> None:
    kind = entry.kind
    row = kind.find(actor, entry.key)
    before, secret_before = (kind.state(actor, row), _secret(row)) if row else (None, "")
    old_row = copy.copy(row)
    saved = kind.save(actor, row, _values(entry, before) | ({} if row else {"key": entry.key}))
    called = f"{kind.name} {kind.name_of(saved)}"
    if entry.unset_secret and not _secret(saved):
        # Not raised, which would undo the row and have everything that uses it reported as well.
        faults.append(entry.fault(("secret",), _not_set(entry)))
    elif entry.unset_secret:
        result.notes.append(f"{entry}: {entry.unset_secret} is not set, so the stored secret stays.")
    result.notes += [f"{called}: {note}" for note in (*entry.notes, *kind.notes(saved, entry.values))]

    was = kind.defaults if before is None else before
    after = kind.state(actor, saved)
    fields = {name: (was.get(name), now) for name, now in after.items() if not kinds.same(was.get(name), now)}
    if _secret(saved) != secret_before:
        fields["secret"] = ("(hidden)" if secret_before else None, "(new)" if _secret(saved) else None)
    if before is None or fields:
        action = "created" if before is None else "changed"
        timed = kind.set_by_the_clock(saved, entry.values)
        result.changes.append(Change(action, kind.name, entry.key, fields, kind.name_of(saved), timed))
        if old_row:
            result.side_effects += [f"{called}: {sentence}" for sentence in kind.side_effects(old_row, saved)]
    else:
        result.unchanged += 1


def _not_set(entry: Entry) -> str:
    return f"The environment variable {entry.unset_secret} is not set."


def _values(entry: Entry, before: Values | None) -> Values:
    defaults = entry.kind.defaults if before is not None else {}
    values = {name: defaults[name] for name in entry.reset if name in defaults} | entry.values
    for name in entry.merged:
        whole = (before or {}).get(name, {}) | values[name]
        values[name] = {part: value for part, value in whole.items() if values[name].get(part, part) is not None}
    return values


def _secret(row: Any) -> str:
    return getattr(row, "encrypted_secret", "")


def _prune(actor: Actor, entries: list[Entry], result: Result, faults: list[str]) -> None:
    """Only of kinds that the entries have, so that a file of workflows leaves the end users alone."""
    for kind in reversed(kinds.listed().values()):
        if kind.is_pruned and (keys := [entry.key for entry in entries if entry.kind is kind]):
            for row in kind.rows(actor).filter(kind.only).exclude(kind.spared | Q(key__in=["", *keys])).order_by("key"):
                with _collecting(faults, Entry(kind, row.key, {}, lambda path, line: "--prune")):
                    kind.delete(actor, row)
                    result.changes.append(Change("deleted", kind.name, row.key))


@contextmanager
def _collecting(faults: list[str], entry: Entry) -> Iterator[None]:
    try:
        with transaction.atomic():
            yield
    except calling_out.Postponed:
        pass  # The other entries may need calls too. `apply` starts again once it has seen them all.
    except LocatedFaults as error:
        faults += [entry.fault(path, message, line) for path, line, message in error.faults]
    except Conflict as refusal:
        faults.append(entry.fault((), refusal.message))
    except (ValidationError, serializers.ValidationError) as error:
        detail = get_error_detail(error) if isinstance(error, ValidationError) else error.detail
        for name, message in problems.flatten(detail):
            path = tuple(int(part) if part.isdecimal() else part for part in name.split(".") if part)
            if name == "secret" and entry.unset_secret:
                faults.append(entry.fault(path, _not_set(entry)))
                continue
            faults.append(entry.fault(path, f"{kinds.in_file(name)}: {message}" if name else message))
