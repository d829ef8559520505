import html
import re

import pytest
from django.db import DatabaseError, connection, transaction

from audit.models import Event
from ledger import entries, reconciliation, reports, reservations, showback, write_offs
from ledger.models import Entry, WriteOff
from ledger.write_offs import Selection
from synapse.accounts.models import Tenant
from tests.access.probes import Page
from tests.support.ledger import make_budget, reserve, spend, worth
from tests.support.ticking import finish, ran

ROUTE = "/api/v1/write-offs/"
SPEND = "/admin/ledger/entry/"

pytestmark = pytest.mark.usefixtures("clock")


def estimate(organization, usd, **options):
    entries.estimate(held := reserve(organization, usd, **options))
    return held


def write_off(actor, **which):
    return write_offs.write_off(actor, Selection.of(actor, **which), reason="Not billed")


def figures(actor):
    assert list(reconciliation.faults()) == []
    [line] = showback.statement(actor).lines
    return line.requests, line.spent_usd, line.estimated_usd, line.written_off_usd


def test_the_budget_gets_its_room_back_and_it_is_on_record(api, actor, organization):
    make_budget(organization, period="month", usd=5, key="monthly")
    spend(organization, 1)
    for _ in range(2):
        estimate(organization, 2)
    with pytest.raises(reservations.Denied):
        reserve(organization, 1)
    [line] = api.get(f"{ROUTE}preview/?budget=monthly").json()["lines"]
    assert (line["model"], line["requests"], line["usd"], figures(actor)) == ("default", 2, "4.00", (3, 5, 4, 0))

    answer = api.post(ROUTE, {"budget": "monthly", "reason": " 502s all night "})

    assert (answer.status_code, api.get(ROUTE).json()["results"]) == (201, [answer.json()])
    assert (answer.json()["usd"], answer.json()["reason"], figures(actor)) == ("4.00", "502s all night", (3, 1, 0, 4))
    budget = api.get("/api/v1/budgets/monthly/").json()
    assert (budget["spent_usd"], budget["spent_tokens"], budget["state"]) == ("1.00", 1000, "ok")
    assert api.get("/api/v1/spend/").json()["results"][0]["written_off_usd"] == "4.00"
    assert Event.objects.get(action="write_off.created").data == {"amount": "$4.00", "requests": 2, "tokens": 4000}
    assert api.post(ROUTE, {"reason": "Again"}).json()["code"] == "no_estimates"
    reserve(organization, 4)


def test_only_what_was_chosen_and_seen_is_written_off(api, actor, organization, other_organization, clock):
    ash, elm = (Tenant.objects.create(organization=organization, key=key) for key in ("ash", "elm"))
    make_budget(organization, "tenant", "ash", usd=100, key="ash")
    estimate(organization, 1, tenant=ash.pk)
    clock.advance("24h")
    estimate(organization, 2, tenant=ash.pk)
    estimate(organization, 4, tenant=ash.pk, model="other")
    estimate(organization, 8, tenant=elm.pk)
    estimate(other_organization, 16, tenant=ash.pk)
    as_of = api.get(f"{ROUTE}preview/").json()["as_of"]
    clock.advance("1s")
    estimate(organization, 32, tenant=ash.pk)

    assert api.post(ROUTE, {"budget": "ash", "model": "default", "as_of": as_of, "reason": "R"}).json()["usd"] == "2.00"
    assert write_off(actor, budget=make_budget(organization, "tenant", "*", period="total", usd=100)).usd == 45


@pytest.mark.parametrize("body", [{}, {"reason": " "}, {"reason": "R", "budget": "all", "start": "2027-01-01"}])
def test_a_request_that_is_unclear_writes_nothing_off(api, organization, body):
    make_budget(organization, usd=5, key="all")
    estimate(organization, 1)

    assert (api.post(ROUTE, body).status_code, WriteOff.objects.count()) == (400, 0)


@pytest.mark.parametrize("usd", [0.5, 0])
def test_a_late_settlement_is_charged_once(actor, organization, usd):
    held = estimate(organization, 2)
    write_off(actor)

    for _ in range(2):
        entries.settle(held, worth(usd)) if usd else entries.release(held)

    assert figures(actor) == (1 if usd else 0, usd, 0, 0)
    assert reports.cost_of_runs([held.run_id]) == {held.run_id: usd}


def test_an_estimate_that_was_settled_since_is_not_offered(actor, organization):
    entries.settle(estimate(organization, 2), worth(1))

    assert Selection.of(actor).lines() == []


@pytest.mark.parametrize(("estimated", "goes_on"), [(3, True), (1, False)])
def test_a_paused_schedule_goes_on_if_its_request_now_fits(actor, organization, enabled, tick_at, estimated, goes_on):
    budget, schedule = make_budget(organization, period="total", usd=5), enabled("*/5 9 * * *")
    tick_at("09:00")
    estimate(organization, estimated)
    spend(organization, 5 - estimated)
    with pytest.raises(reservations.Denied):
        reserve(organization, 2)
    finish(schedule, "budget_denied")
    tick_at("09:05")

    write_off(actor)

    tick_at("09:06")
    assert (ran(schedule), budget.refusals.exists()) == (["09:00", *["09:05"] * goes_on], not goes_on)


def test_reconciling_finds_an_estimate_that_was_taken_back_twice(actor, organization):
    held = estimate(organization, 2)
    entries.settle(held, worth(1))
    estimate(organization, 1)
    entries.write_off([Entry.objects.get(reservation_id=held.id, kind="estimated").pk], record := write_off(actor))

    assert list(reconciliation.faults()) == [
        f"The write-off of reservation {held.id} does not match an estimate that stood.",
        f"Write-off {record.pk} is not the sum of its entries.",
    ]


@pytest.mark.parametrize("statement", ["UPDATE ledger_writeoff SET reason = ''", "DELETE FROM ledger_writeoff"])
def test_the_record_cannot_be_changed(actor, organization, statement):
    estimate(organization, 1)
    write_off(actor)

    with pytest.raises(DatabaseError, match="pgtrigger"), transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(statement)


@pytest.mark.parametrize("begins_at", ["spend", "budget"])
def test_an_admin_sees_what_would_be_written_off_and_gives_a_reason(admin_as, actor, organization, clock, begins_at):
    budget, browser = make_budget(organization, usd=5), admin_as("admin")
    estimate(organization, 2)
    start = SPEND if begins_at == "spend" else f"/admin/ledger/budget/{budget.pk}/change/"
    url = html.unescape(re.search(r'href="([^"]*/write-off/[^"]*)"', browser.get(start).text)[1])
    page = browser.get(url).text
    [form] = [fields for _, fields in Page(url, page).forms if "reason" in fields]
    assert "Write off $2.00" in page
    assert ("required" in browser.post(url, form).text, WriteOff.objects.count()) == (True, 0)
    operator = admin_as("operator")
    assert "write-off/" not in operator.get(start).text
    assert operator.post(url, form | {"reason": "Mine"}).status_code == 403
    clock.advance("1s")
    estimate(organization, 1)

    answer = browser.post(url, form | {"reason": "<b>502s</b>"}, follow=True)

    assert ("Wrote off $2.00 for 1 request." in answer.text, figures(actor)) == (True, (2, 1, 1, 2))
    assert ["&lt;b&gt;502s" in each.get(SPEND).text for each in (browser, admin_as("viewer"))] == [True, False]
    assert "of $2.00 in estimated spend" in browser.get("/admin/audit/event/").text
