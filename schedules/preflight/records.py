"""Store what a look at some schedules found. Schedules with the same findings share a statement."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

from django.db import transaction

from schedules.models import Preflight, PreflightFault, Schedule
from synapse.alerts import preferences
from synapse.alerts.models import How, Kind
from workflows.preflight.results import Result

_COLUMNS = ("audience", "summary", "path", "tenant_id", "period", "ending")


class Look(NamedTuple):
    schedule: Schedule
    again_at: datetime
    planned_at: datetime | None = None
    results: list[Result] | None = None  # None if nothing was tried, which leaves the last findings as they are.
    awaits_a_try: bool = False


@transaction.atomic
def save(ids: Sequence[UUID], looks: Mapping[UUID, Look], *, claimed_until: datetime, now: datetime) -> None:
    """A schedule without a look is no longer watched. One that was changed during its look is left for the next."""
    still_claimed = Preflight.objects.filter(pk__in=ids, due_at=claimed_until).select_for_update(skip_locked=True)
    held = set(still_claimed.values_list("pk", flat=True))
    Preflight.objects.filter(pk__in=held - looks.keys()).delete()
    looks = {pk: look for pk, look in looks.items() if pk in held}
    alike = defaultdict(list)
    for pk, look in looks.items():
        alike[repr(_values(look, now))].append(pk)
    for group in alike.values():
        Preflight.objects.filter(pk__in=group).update(**_values(looks[group[0]], now))
    _save_faults({pk: look for pk, look in looks.items() if look.results is not None})


def _values(look: Look, now: datetime) -> dict[str, Any]:
    if look.results is None:
        return {"due_at": look.again_at}
    return {
        "due_at": look.again_at,
        "checked_at": now,
        "planned_at": look.planned_at,
        "revision": look.schedule.revision,
        "results": [each.stored() for each in look.results],
    }


def _save_faults(looks: Mapping[UUID, Look]) -> None:
    found = {_key(fault): fault for look in looks.values() for fault in _faults(look)}
    changed, endings = [], defaultdict(list)
    for stored in PreflightFault.objects.filter(preflight__in=looks):
        if fault := found.get(_key(stored)):
            if all(getattr(fault, name) == getattr(stored, name) for name in _COLUMNS):
                del found[_key(stored)]
            else:
                changed.append(stored.pk)
        elif not stored.ending and (how := _ending(stored, looks[stored.preflight_id].results or [])):
            endings[how].append(stored.pk)
    PreflightFault.objects.filter(pk__in=changed).delete()
    PreflightFault.objects.bulk_create(found.values(), batch_size=2000)
    for how, ended in endings.items():
        PreflightFault.objects.filter(pk__in=ended).update(ending=how)


def _key(fault: PreflightFault) -> tuple[UUID, str, str]:
    return fault.preflight_id, fault.thing, fault.owner


def _faults(look: Look) -> Iterator[PreflightFault]:
    for result in look.results or ():
        for fault in result.faults:
            yield PreflightFault(
                preflight_id=look.schedule.pk,
                organization_id=look.schedule.organization_id,
                thing=result.thing,
                owner=fault.owner.id,
                audience=_audience(look.schedule),
                summary=fault.summary,
                path=result.path,
                tenant_id=fault.owner.tenant_id,
                period=result.period,
            )


def _audience(schedule: Schedule) -> str:
    wishes = preferences.read(schedule.alerts)
    told = None if Kind.PREFLIGHT_FAILED in wishes.mute else list(wishes.channels)
    return hashlib.sha256(json.dumps(told).encode()).hexdigest()[:12]


def _ending(fault: PreflightFault, results: list[Result]) -> How | None:
    """How a fault that was not found again has ended, or None if that is not known yet."""
    result = next((each for each in results if each.thing == fault.thing), None)
    if result is None:
        return How.UNWATCHED
    if fault.owner in result.undecided or (result.undecided and not fault.owner):
        return None
    if fault.owner and fault.owner not in result.cleared:
        return How.UNWATCHED
    return How.FIXED if fault.period == result.period else How.NEW_PERIOD
