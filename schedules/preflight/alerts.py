"""The watchdog's check for preflight: one alert for one cause, however many schedules it is in the way of."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import partial
from typing import Any

from django.db.models import Count, Min

from schedules.models import PreflightFault
from schedules.preflight import looks
from synapse.accounts.models import Tenant
from synapse.alerts import wording
from synapse.alerts.findings import Ending, Finding, Survey, check
from synapse.alerts.models import Alert, How, Kind

Cause = tuple[int, str, str]  # The organization, the thing and its owner.

_ENDINGS: dict[str, str] = {
    How.FIXED: "A new try no longer finds the fault.",
    How.NEW_PERIOD: "The next run falls in a new period of the budget, which has room.",
    How.SUPERSEDED: "There is still a fault, and another alert tells of it.",
    How.UNWATCHED: "It is no longer tried: the schedules that needed it are off, or no longer need it or ask for this.",
}


@check(Kind.PREFLIGHT_FAILED, calls_out=looks.advance)
def preflight_failed(now: datetime) -> Survey:
    """Schedules that send their alerts to different channels get an alert for each choice of channels."""
    faults = PreflightFault.objects.filter(ending="", preflight__schedule__enabled=True)
    by_alert = faults.values("organization_id", "thing", "owner", "audience")
    groups = list(by_alert.annotate(first=Min("pk"), schedules=Count("pk")))
    firsts = PreflightFault.objects.select_related("preflight__schedule").only(
        *("summary", "path", "tenant_id", "preflight__planned_at", "preflight__schedule__name")
    )
    examples = firsts.in_bulk([group["first"] for group in groups])
    named = {each.tenant_id for each in examples.values()}
    tenants = set(Tenant.objects.filter(pk__in=named - {None}).values_list("pk", flat=True))
    # A row that has just been replaced is missing from `examples`. Its alert must not end for that.
    findings = [_finding(group, examples.get(group["first"]) or _any_of(group), tenants) for group in groups]
    standing = {(group["organization_id"], group["thing"], group["owner"]) for group in groups}
    return Survey(filter(None, findings), ended=partial(_ended, standing, _take_endings(standing)))


def _any_of(group: dict[str, Any]) -> PreflightFault | None:
    same = {name: group[name] for name in ("organization_id", "thing", "owner", "audience")}
    return PreflightFault.objects.filter(**same).first()


def _finding(group: dict[str, Any], fault: PreflightFault | None, tenants: set[int]) -> Finding | None:
    if fault is None:
        return None
    preflight, others = fault.preflight, group["schedules"] - 1
    due = f", due {wording.instant(preflight.planned_at)}" if preflight.planned_at else ""
    also = f", and {others:,} other schedule{'s' * (others > 1)}" if others else ""
    return Finding(
        group["organization_id"],
        f"{group['thing']}|{group['owner']}|{group['audience']}",
        f"{fault.summary} This affects the schedule {wording.name(preflight.schedule.name)}{due}{also}.",
        fault.path,
        preflight.schedule_id,
        tenant_id=fault.tenant_id if fault.tenant_id in tenants else None,
    )


def _take_endings(standing: set[Cause]) -> dict[Cause, set[str]]:
    """How the causes that stand no more have ended. Their rows are deleted, since their alerts end now."""
    ended = PreflightFault.objects.exclude(ending="")
    endings: dict[Cause, set[str]] = {}
    for organization_id, thing, owner, how in ended.values_list(
        "organization_id", "thing", "owner", "ending"
    ).distinct():
        if (organization_id, thing, owner) not in standing:
            endings.setdefault((organization_id, thing, owner), set()).add(how)
    owners: dict[tuple[int, str], list[str]] = {}
    for organization_id, thing, owner in endings:
        owners.setdefault((organization_id, thing), []).append(owner)
    for (organization_id, thing), whose in owners.items():
        over = ended.filter(organization_id=organization_id, thing=thing, owner__in=whose)
        # Skipping locked rows, so that this never waits for a look that is saving them, nor deadlocks with it.
        PreflightFault.objects.filter(pk__in=over.select_for_update(skip_locked=True).values("pk")).delete()
    return endings


def _ended(
    standing: set[Cause], endings: dict[Cause, set[str]], alerts: Sequence[Alert], now: datetime
) -> Iterator[Ending]:
    troubled = {(organization_id, thing) for organization_id, thing, _ in standing}
    for alert in alerts:
        thing, owner, _ = alert.cause.rsplit("|", 2)
        cause = (alert.organization_id, thing, owner)
        ways = endings.get(cause, set())
        how = next((each for each in (How.FIXED, How.NEW_PERIOD) if each in ways), How.UNWATCHED)
        taken_in = how == How.UNWATCHED and (alert.organization_id, thing, "") in standing
        if cause in standing or taken_in or (not owner and (alert.organization_id, thing) in troubled):
            how = How.SUPERSEDED
        yield Ending(how, _ENDINGS[how])
