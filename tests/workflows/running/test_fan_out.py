from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from schedules.on_request import run_now
from synapse.accounts.models import Tenant
from tests.support.ticking import make_enabled, short
from tests.support.workflows import approve_all, output, state, work
from workflows.definition import FanOut
from workflows.engine import claims, releasing
from workflows.models import Approval, Run
from workflows.runs import runs
from workflows.workers import runner
from workflows.workers.fan_out import selection
from workflows.writes import approvals

QUIET = [{"id": "one", "set": {"ok": True}}]
ASKS = [
    {"id": "send", "deliver": {"connection": "mail", "to": "{{ tenant.key }}@example.com", "subject": "S", "body": "B"}}
]


@pytest.fixture
def tenants(organization):
    def make(keys, **fields):
        return Tenant.objects.bulk_create([Tenant(organization=organization, key=key, **fields) for key in keys])

    return make


@pytest.fixture
def fan(publish, mail, clock):
    return lambda steps=QUIET, **fan_out: publish({"scope": "tenant", "fan_out": fan_out, "steps": steps})


def children(**filters):
    return list(Run.objects.filter(parent__isnull=False, **filters).order_by("pk"))


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


@pytest.mark.parametrize(
    ("zone", "hour", "day", "began", "hours"),
    [
        ("Asia/Kathmandu", 8, "2027-03-14", "2027-03-14 02:15", 24),
        ("America/St_Johns", 8, "2027-03-14", "2027-03-14 10:30", 23),
        ("America/Toronto", 2, "2027-03-14", "2027-03-14 07:00", 24),  # Lost in the gap.
        ("America/Toronto", 1, "2027-11-07", "2027-11-07 05:00", 24),  # Repeated.
        ("Australia/Lord_Howe", 8, "2027-04-04", "2027-04-03 21:30", 24.5),
        ("Pacific/Chatham", 3, "2027-09-26", "2027-09-25 14:00", 23.75),  # The gap runs from 02:45 to 03:45.
    ],
)
def test_a_local_hour_begins_once_and_its_day_is_a_local_day(zone, hour, day, began, hours):
    fan_out, began = FanOut({}, hour, timedelta(days=1)), utc(began)
    quarters = [began + timedelta(minutes=15 * n) for n in range(-20, 20)]

    served = [
        each
        for end in quarters
        for each in selection.servings(fan_out, ZoneInfo(zone), end - timedelta(minutes=15), end)
    ]

    assert served == [(date.fromisoformat(day), began - timedelta(hours=hours), began)]


def test_tenants_are_selected_by_attributes_and_the_order_rotates(fan, tenants, start):
    tenants("abcde", attributes={"digest": True, "plan": "pro"})
    tenants("xy", attributes={"digest": False})
    version, orders = fan(where={"digest": True}), []

    for _ in range(2):
        parent = start(version)
        work()
        orders.append("".join(child.tenant.key for child in children(parent=parent)))

    assert orders == ["abcde", "cdeab"]
    assert output(parent) == {"children": 5, "completed": 5, "failed": 0, "cancelled": 0}


@pytest.mark.parametrize(("by_timers_too", "claimed"), [(False, 2), (True, 5)])
def test_the_cap_holds_at_first_and_after_a_bulk_approval(
    fan, tenants, start, actor, smtp_server, by_timers_too, claimed
):
    tenants("abcde")
    parent = start(fan(ASKS, max_concurrent=2))
    runner.execute(*claims.claim(10))
    first = claims.claim(10)
    assert len(first) == 2
    for claim in first:
        runner.execute(claim)
    work()
    assert approvals.decide_many(actor, Approval.objects.all(), approved=True) == {}
    if by_timers_too:
        Run.objects.filter(parent=parent).update(runnable_at=parent.created_at)

    woken = claims.claim(10)
    admitted = [claim for claim in woken if releasing.take_turn(claim)]
    assert (len(woken), len(admitted)) == (claimed, 2)
    for claim in admitted:
        runner.execute(claim)
    work()

    assert (state(parent), len(smtp_server.messages)) == (("completed", "ok"), 5)


def test_cancelling_the_parent_cancels_its_children(fan, tenants, start, actor):
    tenants("abc")
    parent = start(fan(ASKS))
    work()

    runs.cancel(actor, parent)

    assert set(Run.objects.values_list("outcome", flat=True)) == {"cancelled"}
    assert not Approval.objects.filter(status="pending").exists()


def test_a_tenant_whose_zone_is_gone_fails_alone(fan, tenants, start):
    tenants("a")
    tenants("b", timezone="Mars/Olympus")
    parent = start(fan(local_hour=8))

    work()

    assert (state(parent), [child.status for child in children()]) == (
        ("completed", "partial"),
        ["completed", "failed"],
    )


def test_staleness_is_judged_for_each_tenant_and_recorded(fan, tenants, tick_at):
    tenants("a", timezone="UTC")
    tenants("b", timezone="Atlantic/Azores")
    make_enabled(fan(local_hour=9), "*/15 * * * *", stale_after="45m")

    tick_at("10:30")
    work()

    assert [(child.tenant.key, child.outcome) for child in children()] == [("a", "skipped"), ("b", "ok")]


def test_run_now_and_the_next_planned_time_serve_a_day_once(fan, tenants, tick_at, clock, actor):
    tenants("a")
    schedule = make_enabled(fan(local_hour=9), "0 */12 * * *")
    clock.set("10:00")
    run_now.start(actor, schedule)
    work()

    tick_at("12:00")
    work()

    assert (len(children()), Run.objects.filter(outcome="ok").count()) == (1, 3)


@pytest.mark.parametrize(
    ("overlap", "outcomes", "last_window"),
    [
        ("forbid", ["ok", "replaced", "ok"], ("09:00", "11:00")),
        ("skip", ["ok", "skipped", "skipped"], ("10:00", "11:00")),
        ("replace", ["replaced", "ok", "ok"], ("10:00", "11:00")),
    ],
)
def test_overlap_counts_for_each_tenant(fan, tenants, tick_at, actor, overlap, outcomes, last_window):
    tenants(["slow", "quick"])
    make_enabled(fan([{**ASKS[0], "if": "tenant.key == 'slow'"}]), "0 * * * *", overlap=overlap)
    for hour in ("09:00", "10:00", "11:00"):
        tick_at(hour)
        work()
    assert [child.outcome for child in children(tenant__key="quick")] == ["empty"] * 3

    while approve_all(actor):
        pass

    slow = children(tenant__key="slow")
    assert [child.outcome for child in slow] == outcomes
    assert (short(slow[-1].window_start), short(slow[-1].window_end)) == last_window
    assert not Run.objects.filter(status__in=Run.ACTIVE).exists()


def test_a_rehearsal_tries_a_few_tenants_and_says_how_many_there_are(fan, tenants, start, smtp_server):
    tenants("abcde")
    parent = start(fan(ASKS), rehearsal=True)

    work()

    assert (parent.checkpoints.get().output, smtp_server.messages) == ({"selected": 5, "children": 3}, [])


def test_previous_is_a_childs_output_even_if_the_parents_name_the_tenant(publish, start, tenants, clock):
    [tenant] = tenants("a")
    version = publish({"fan_out": {"local_hour": 9}, "steps": QUIET, "output": "after {{ previous.output or '-' }}"})
    clock.set("00:00")
    for _ in range(3):  # The second selects nobody.
        start(version, tenant=tenant, window=(clock.now(), clock.advance("12h")))
        work()

    assert [output(child) for child in Run.objects.exclude(parent=None).order_by("pk")] == ["after -", "after after -"]
