from uuid import uuid4

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

from audit.models import Event
from schedules.on_request import run_now
from synapse import clock
from synapse.accounts import organizations
from synapse.accounts.models import Tenant
from synapse.errors import Conflict
from tests.access.probes import Page
from tests.support.ticking import finish, make_enabled, runs_of
from tests.support.workflows import approve_all, state, work
from workflows import signals
from workflows.models import Delivery, Run
from workflows.runs import runs
from workflows.workers import bulk_retries, retries

LIST = "/admin/workflows/run/"
QUIET = {"steps": [{"id": "one", "set": {"ok": True}}]}
MAILS = {
    "steps": [{"id": "send", "deliver": {"connection": "mail", "to": "a@example.com", "subject": "S", "body": "B"}}]
}
# Fails for a tenant until it has a plan.
FANS_OUT = {"scope": "tenant", "fan_out": {}, "steps": [{"id": "one", "set": {"plan": "{{ tenant.attributes.plan }}"}}]}


@transaction.atomic
def fail(*failing):
    runs.end(Run.objects.filter(pk__in=[run.pk for run in failing]), Run.Outcome.ERROR, by="test", now=clock.now())
    return list(failing)


@pytest.fixture
def failed(publish, start):
    version = publish(QUIET, "quiet")
    return lambda count: fail(*(start(version) for _ in range(count)))


@pytest.fixture
def two_failed_hours(enabled, tick_at):
    def make(**settings):
        hourly = enabled(**settings)
        for hour in ("09:00", "10:00"):
            tick_at(hour)
            finish(hourly, "error")
        return runs_of(hourly)

    return make


@pytest.fixture
def fan_out(publish, organization, actor, clock):
    """Run a schedule that fails for two tenants of three, and return the parent and those two."""
    for key, attributes in {"ash": {}, "elm": {}, "oak": {"plan": "gold"}}.items():
        Tenant.objects.create(organization=organization, key=key, attributes=attributes)
    schedule = make_enabled(publish(FANS_OUT), "0 9 * * *")

    def run():
        run_now.start(actor, schedule)
        work()
        parent = Run.objects.filter(parent=None).latest("pk")
        return [parent, *parent.children.filter(status="failed").order_by("tenant__key")]

    return run


def retry(api, chosen, **options):
    answer = api.post("/api/v1/runs/bulk-retry/", {"runs": [str(run.pk) for run in chosen]}, **options)
    assert answer.status_code == 200, answer.text
    return answer.json()["results"]


def codes(results):
    assert [each["retried"] for each in results] == [each["code"] is None for each in results]
    return [each["code"] for each in results]


def audited():
    return sorted(Event.objects.filter(action="run.retried").values_list("subject_id", flat=True))


def ids(chosen):
    return sorted(str(run.pk) for run in chosen)


def ask(browser, ticked, url=LIST, **more):
    """Choose Retry in the list, and return the page and the fields that its button sends."""
    page = browser.post(url, {"action": "retry_ticked", "index": 0, "_selected_action": ids(ticked), **more})
    forms = [fields for _, fields in Page(url, page.text).forms if "confirm" in fields]
    return page.text, forms[0] if forms else None


def test_a_single_retry_is_refused_while_another_run_of_its_schedule_is_active(api, two_failed_hours):
    first, second = two_failed_hours()
    assert api.post(f"/api/v1/runs/{first.pk}/retry/").status_code == 200

    refusal = api.post(f"/api/v1/runs/{second.pk}/retry/")

    assert (refusal.status_code, refusal.json()["code"]) == (409, "overlap")
    assert (state(second), audited()) == (("failed", "error"), ids([first]))
    work()
    assert api.post(f"/api/v1/runs/{second.pk}/retry/").status_code == 200


def test_refused_runs_do_not_stop_the_others_and_each_has_its_answer(api, failed, start):
    first, purged, last = failed(3)
    Run.objects.filter(pk=purged.pk).update(purged=True)
    chosen = [last, purged, start(first.version), Run(pk=uuid4()), first]

    results = retry(api, [*chosen, last])

    assert [each["id"] for each in results] == [str(run.pk) for run in chosen]
    assert codes(results) == [None, "run_purged", "not_failed", "not_found", None]
    assert audited() == ids([first, last])
    work()
    assert [state(run)[0] for run in (first, purged, last)] == ["completed", "failed", "completed"]


def test_another_organizations_run_is_not_found(api_as, other_organization, failed):
    assert codes(retry(api_as("admin", organization=other_organization), failed(1))) == ["not_found"]
    assert Run.objects.get().status == "failed"


@pytest.mark.parametrize(
    ("settings", "newer"), [({}, "overlap"), ({"overlap": "allow", "max_concurrent_runs": 2}, None)]
)
def test_runs_of_one_schedule_obey_its_overlap_rule_oldest_first(api, two_failed_hours, settings, newer):
    assert codes(retry(api, two_failed_hours(**settings)[::-1])) == [newer, None]


def test_a_run_that_ended_well_is_not_told_to_wait_for_an_overlap(api, two_failed_hours):
    first, second = two_failed_hours()
    Run.objects.filter(pk=second.pk).update(status="completed", outcome="ok")

    assert codes(retry(api, [first, second])) == [None, "not_failed"]


@pytest.mark.parametrize("part", [slice(1), slice(1, 3), slice(3)], ids=["parent", "children", "both"])
def test_a_fan_out_retries_each_failed_tenant_once(api, fan_out, part):
    family = fan_out()
    Tenant.objects.update(attributes={"plan": "gold"})

    assert set(codes(retry(api, family[part][::-1]))) == {None}

    assert audited() == ids(family[part])
    work()
    assert state(family[0]) == ("completed", "ok")
    assert dict(family[0].children.values_list("tenant__key", "attempt")) == {"ash": 2, "elm": 2, "oak": 1}


def test_a_fan_out_says_how_many_tenants_it_left_out(api, fan_out):
    (_, earlier_ash, _), (parent, ash, elm) = fan_out(), fan_out()

    results = retry(api, [earlier_ash, parent, ash, elm])

    assert codes(results) == [None, None, "overlap", None]
    assert results[1]["detail"].startswith("Not for 1 of its tenants")


def test_a_frozen_organization_sends_nothing_of_what_is_retried(api, actor, publish, start, mail, smtp_server):
    [run] = fail(start(publish(MAILS)))
    organizations.set_frozen(actor, True)

    assert codes(retry(api, [run])) == [None]

    work()
    approve_all(actor)
    assert (state(run), smtp_server.messages) == (("waiting", "freeze"), [])


def test_a_repeated_request_does_not_retry_a_run_that_has_failed_again(api, failed):
    chosen = failed(2)
    first = retry(api, chosen, headers={"Idempotency-Key": "night"})
    assert codes(retry(api, chosen)) == ["not_failed"] * 2
    fail(*chosen)

    assert retry(api, chosen, headers={"Idempotency-Key": "night"}) == first
    assert audited() == ids(chosen)


def test_the_page_foretells_and_changes_nothing_and_a_double_click_retries_once(admin_as, two_failed_hours):
    browser, (first, second) = admin_as("operator"), two_failed_hours()

    page, form = ask(browser, [first, second])

    assert all(text in page for text in ("Will be retried: 1", "Cannot be retried: 1", "Another run of this schedule"))
    assert (form["_selected_action"], state(first)[0], audited()) == (ids([first]), "failed", [])
    form["csrfmiddlewaretoken"] = "the page's"
    answer = browser.post(LIST, form)
    assert ("1 run is queued again" in answer.text, state(first)[0]) == (True, "queued")
    fail(first)
    assert (browser.post(LIST, form).text, audited()) == (answer.text, ids([first]))


def test_all_that_match_are_those_the_page_listed_and_each_has_its_answer(admin_as, api, failed, publish, start):
    browser, url, matching = admin_as("operator"), f"{LIST}?workflow=quiet&status__exact=failed", failed(3)
    fail(start(publish(QUIET, "other")))
    _, form = ask(browser, matching[:1], url, select_across=1)
    [later] = failed(1)
    retry(api, matching[:1])

    answer = browser.post(url, form).text

    assert all(text in answer for text in ("Retried: 2", "Not retried: 1", "this one is queued"))
    assert (audited(), state(later)[0]) == (ids(matching), "failed")


def test_past_the_limit_the_page_takes_the_newest_and_says_so(admin_as, failed, start, monkeypatch):
    monkeypatch.setattr(bulk_retries, "MOST", 2)
    browser, matching = admin_as("operator"), failed(3)
    start(matching[0].version)

    page, form = ask(browser, matching[:1], select_across=1)

    assert ("More than 2 failed runs match" in page, sorted(form["_selected_action"])) == (True, ids(matching[1:]))
    too_many = browser.post(LIST, form | {"_selected_action": ids(matching)}, follow=True)
    assert ("Retry at most 2 runs" in too_many.text, audited()) == (True, [])


def test_only_an_operator_is_offered_the_action(admin_as, failed):
    failed(1)

    assert ["retry_ticked" in admin_as(role).get(LIST).text for role in ("operator", "author")] == [True, False]


def queries_to_retry(actor, chosen):
    with CaptureQueriesContext(connection) as queries:
        assert all(result.retried for result in bulk_retries.retry(actor, [run.pk for run in chosen]))
    return len(queries)


def test_the_runs_of_more_schedules_take_no_more_queries(actor, publish, clock):
    version, counts = publish(QUIET), []
    for size in (2, 6):
        for _ in range(size):
            run_now.start(actor, make_enabled(version, "0 9 * * *"))
        counts.append(queries_to_retry(actor, fail(*Run.objects.filter(status="queued"))))
        work()

    assert (counts[0], Run.objects.filter(status="completed").count()) == (counts[1], 8)


def test_more_tenants_take_no_more_queries(actor, organization, fan_out):
    few = queries_to_retry(actor, fan_out()[1:])
    work()
    Tenant.objects.bulk_create(Tenant(organization=organization, key=f"new-{number}") for number in range(4))

    assert queries_to_retry(actor, fan_out()[1:]) == few


@pytest.mark.parametrize("alone", [True, False], ids=["alone", "in bulk"])
def test_a_retry_starts_afresh_on_outages(actor, publish, start, mail, alone):
    run = start(publish(MAILS))
    work()
    approve_all(actor)
    Run.objects.update(status="failed", outcome="error")
    Delivery.objects.update(status="failed", failures=3, not_before=clock.now())
    details = {"retry_until": "2027-01-01T00:00:00Z", "refused_since": "2027-01-01T00:00:00Z", "model": "é\0"}
    for status in ("failed", "waiting", "done"):
        run.checkpoints.create(name=status, status=status, details=details, failures=3, started_at=clock.now())

    retries.retry(actor, run) if alone else bulk_retries.retry(actor, [run.pk])

    found = {each.name: (each.details, each.failures) for each in run.checkpoints.exclude(name="send")}
    assert found == {"failed": ({"model": "é\0"}, 0), "waiting": ({"model": "é\0"}, 0), "done": (details, 3)}
    assert list(Delivery.objects.values_list("failures", "not_before")) == [(0, None)]


def test_a_run_that_a_receiver_of_the_signal_refuses_takes_no_place(api, two_failed_hours):
    first, second = two_failed_hours()

    def refuse_the_first(run, **_):
        if run == first:
            raise Conflict("Not this one.", code="vetoed")

    signals.about_to_retry.connect(refuse_the_first)
    try:
        assert codes(retry(api, [first, second])) == ["vetoed", None]
    finally:
        signals.about_to_retry.disconnect(refuse_the_first)
