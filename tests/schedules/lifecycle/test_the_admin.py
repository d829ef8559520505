from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from html import unescape

import pytest

from schedules import lifecycle
from schedules.models import Calendar, RequestedTime, Schedule
from synapse.accounts.models import EndUser, Organization
from tests.support.scheduling import BRIEF, SENDS_MAIL
from tests.support.ticking import finish, runs_of

LIST = "/admin/schedules/schedule/"
EVERY_KIND = """\
inputs:
  type: object
  required: [customer]
  properties:
    customer: {type: string, description: <b>Who</b>}
    top: {type: integer, minimum: 1, default: 5}
    share: {type: number}
    urgent: {type: boolean}
    tags: {type: array, items: {type: string}}
    filter: {type: object}
steps: [{id: one, set: {ok: true}}]
"""


@pytest.fixture
def operator(admin_as):
    return admin_as("operator")


def text(response):
    assert response.status_code == 200
    return " ".join(unescape(response.text).split())


def as_shown(client, url):
    """What a browser would send if nothing on the form were touched."""
    form = client.get(url).context["form"]
    values = {field.html_name: field.value() for field in (*form, *form.inputs) if field.value() is not None}
    return {name: value.replace("\n", "\r\n") if isinstance(value, str) else value for name, value in values.items()}


def test_inputs_are_typed_fields(operator, publish, clock):
    publish(EVERY_KIND, "kinds")
    url = f"{LIST}add/?workflow=kinds"
    typed = {"customer": " Ann ", "top": "0", "share": "0.5", "urgent": "false", "tags": "a\r\n\r\n b", "filter": "{}"}
    sent = as_shown(operator, url) | {"name": "Kinds"} | {f"inputs-{name}": value for name, value in typed.items()}

    refused = operator.post(url, sent)
    assert list(refused.context["form"].inputs.errors) == ["top"]
    assert "&lt;b&gt;Who" in refused.text

    operator.post(url, sent | {"inputs-top": ""})
    expected = {"customer": "Ann", "share": 0.5, "urgent": False, "tags": ["a", "b"], "filter": {}}
    assert Schedule.objects.get().inputs == expected


def test_saving_an_untouched_form_changes_nothing(operator, create, publish, organization):
    schedule = create(
        workflow=publish(EVERY_KIND, "kinds").workflow,
        inputs={"customer": "", "share": 1.0, "tags": [], "filter": {"é": None}},
        task=" Two\nlines\n",
        key="kinds",
        acts_as=EndUser.objects.create(organization=organization, key="ann"),
        calendar=Calendar.objects.create(organization=organization, key="none"),
        timezone="America/Toronto",
        starts_at=datetime(2026, 11, 1, 6, 30, 15, tzinfo=UTC),
        stale_after=timedelta(minutes=90),
        reserve_usd=Decimal("0.000000001"),
        alerts={"mute": ["run_failed"], "missing_allowed": 2},
        enabled=True,
    )
    url = f"{LIST}{schedule.pk}/edit/"

    assert operator.post(url, as_shown(operator, url) | {"name": "Renamed"}).status_code == 302
    assert Schedule.objects.values_list("name", "revision", "enabled", "alerts").get() == (
        *("Renamed", 1, True),
        schedule.alerts,
    )


def test_dates_are_typed_in_the_schedules_zone(operator, brief):
    url = f"{LIST}add/?workflow=brief"
    typed = {"name": "Later", "timezone": "Asia/Tokyo", "starts_at": "2027-02-01T09:00"}
    operator.post(url, as_shown(operator, url) | typed)

    assert Schedule.objects.get().starts_at == datetime(2027, 2, 1, tzinfo=UTC)


def test_a_refused_form_says_why_and_keeps_what_was_typed(operator, brief):
    url = f"{LIST}add/?workflow=brief"
    page = text(operator.post(url, as_shown(operator, url) | {"name": "Keep me", "cron": "0 0 12 * * ?"}))

    assert "try `0 12 * * *`" in page
    assert 'value="Keep me"' in page
    assert not Schedule.objects.exists()


def test_a_form_opened_before_someone_elses_edit_is_refused(operator, actor, create):
    schedule = create()
    sent = as_shown(operator, f"{LIST}{schedule.pk}/edit/")
    lifecycle.edit(actor, schedule, {"task": "Theirs"})

    assert "changed since you saw it" in text(operator.post(f"{LIST}{schedule.pk}/edit/", sent))
    assert Schedule.objects.get().task == "Theirs"


def test_the_review_shows_changes_and_writes_and_enables_only_what_it_showed(operator, actor, create, publish):
    schedule = create(enabled=True)
    publish(BRIEF + SENDS_MAIL, "brief")
    assert "+ - {id: send" in text(operator.get(f"{LIST}{schedule.pk}/change/"))

    page = text(operator.post(f"{LIST}{schedule.pk}/repin/", {"version": 2}, follow=True))
    for expected in ("from version 1 to 2", "sends a message to team@example.com", "mail (Email)", "Asks first"):
        assert expected in page

    url = f"{LIST}{schedule.pk}/review/"
    assert "changed since" in text(operator.post(url, {"revision": 1}, follow=True))
    assert "is enabled" in text(operator.post(url, {"revision": 2}, follow=True))


def test_the_review_names_a_recipient_that_is_an_input(operator, create, publish):
    publish(BRIEF + SENDS_MAIL.replace("team@example.com", "['{{ inputs.region }}', '{{ task }}']"), "brief")

    assert "sends a message to east, {{ task }}" in text(operator.get(f"{LIST}{create().pk}/review/"))


def test_a_workflow_leads_to_its_schedule_and_a_rehearsal_back_to_the_review(operator, brief, create):
    assert f'href="{LIST}add/?workflow=brief"' in operator.get(f"/admin/workflows/workflow/{brief.pk}/change/").text
    schedule = create()

    assert f'href="{LIST}{schedule.pk}/review/"' in operator.post(f"{LIST}{schedule.pk}/rehearse/", follow=True).text


def test_the_review_shows_the_forecast_and_the_inputs_that_a_run_would_get(operator, create):
    page = text(operator.get(f"{LIST}{create(cron='0 9,17 * * *', max_daily_runs=1).pk}/review/"))

    assert "admit only 30 of the 60 planned runs" in page
    assert 'region: "east"' in page


def test_the_preview_keeps_typed_text_as_text(operator):
    page = operator.post(f"{LIST}form/preview_part/", {"cron": "<b>`<i>` * * * *", "timezone": "UTC"}).text

    assert "“&lt;B&gt;<code>&lt;I&gt;</code>” is not allowed" in page


def test_the_review_says_when_a_colleague_is_needed(operator, brief):
    Organization.objects.update(require_second_reviewer=True)
    url = f"{LIST}add/?workflow=brief"

    assert "Ask a colleague" in text(operator.post(url, as_shown(operator, url) | {"name": "Mine"}, follow=True))


def test_the_page_shows_days_history_and_explanations_in_the_schedules_zone(operator, create, tick_at):
    schedule = create(cron="0 20 * * *", timezone="America/Toronto", catch_up="skip", enabled=True)
    tick_at("2027-01-05 01:00")
    finish(schedule, "error")
    tick_at("2027-01-08 01:00")
    url = f"{LIST}{schedule.pk}/change/"

    response = operator.get(url, {"at": "2027-01-06T20:00"})
    days = [(day.date.day, day.summary) for day in response.context["strip"][-4:]]
    assert days == [(4, "1 failed"), (5, "1 skipped"), (6, "1 skipped"), (7, "1 in progress")]
    assert "Mon 4 Jan 2027, 20:00 EST" in text(response)
    assert "It was skipped because" in text(response)
    assert [entry.label for entry in operator.get(url, {"day": "2027-01-06"}).context["entries"]] == ["Skipped"]
    assert "Give a date and time" in text(operator.get(url, {"at": "soon", "day": "0001-01-01", "page": "x"}))


def test_a_backfill_is_a_dry_run_until_confirmed(operator, create):
    url, span = f"{LIST}{create(enabled=True).pk}/backfill/", {"start": "2027-01-01T00:00", "end": "2027-01-04T00:00"}

    assert "3 runs, from Fri 1 Jan 2027, 09:00 UTC" in text(operator.post(url, span))
    assert RequestedTime.objects.count() == 0
    operator.post(url, span | {"confirm": "1"})
    assert RequestedTime.objects.count() == 3


def test_buttons_act_only_on_post(operator, create):
    schedule = create(enabled=True)
    url = f"{LIST}{schedule.pk}/"
    for page in ("run-now", "disable", "delete", "review"):
        text(operator.get(f"{url}{page}/", {"revision": 1}))
    assert (runs_of(schedule), Schedule.objects.get().enabled) == ([], True)

    operator.post(f"{url}run-now/")
    assert "has not finished" in text(operator.post(f"{url}run-now/"))
    operator.post(f"{url}disable/", {"reason": "Audit"})
    assert (len(runs_of(schedule)), Schedule.objects.get().disabled_reason) == (1, "Audit")
    operator.post(f"{url}delete/")
    assert Schedule.with_deleted.get().deleted_at


def test_ticked_schedules_change_after_a_confirmation(operator, create, publish):
    ids = [create().pk, create().pk]
    publish(BRIEF + SENDS_MAIL, "brief")

    def confirm(action, shows, **more):
        ticked = {"action": action, "_selected_action": ids}
        assert shows in text(operator.post(LIST, ticked | {"index": 0}))
        operator.post(LIST, ticked | {"confirm": "1"} | more)
        return set(Schedule.objects.values_list("version__number", "enabled"))

    assert confirm("repin_ticked", "id: send") == {(2, False)}
    assert confirm("enable_ticked", "Asks first", **{f"revision-{pk}": 1 for pk in ids}) == {(2, False)}
    assert confirm("enable_ticked", "Asks first", **{f"revision-{pk}": 2 for pk in ids}) == {(2, True)}
    assert confirm("disable_ticked", "Reason") == {(2, False)}


def test_a_bulk_change_leaves_out_the_schedules_that_do_not_need_it(operator, create, publish):
    pinned, following = create(enabled=True), create(version=None, enabled=True)
    publish(BRIEF + "  - {id: more, set: {ok: true}}\n", "brief")
    sent = {"action": "repin_ticked", "_selected_action": [pinned.pk, following.pk]}

    assert "latest version: 1 schedule." in text(operator.post(LIST, sent | {"confirm": "1"}, follow=True))
    assert Schedule.objects.values_list("version", "enabled").get(pk=following.pk) == (None, True)
    assert "nothing to change" in text(operator.post(LIST, sent, follow=True))


def test_a_viewer_sees_no_content_and_reaches_no_form(admin_as, create, organization):
    ann = EndUser.objects.create(organization=organization, key="ann-17")
    schedule, viewer = create(task="Call Zebedee", inputs={"region": "west"}, acts_as=ann), admin_as("viewer")
    url = f"{LIST}{schedule.pk}/"

    pages = text(viewer.get(LIST)) + text(viewer.get(f"{url}change/"))
    assert not [secret for secret in ("Zebedee", "west", "ann-17") if secret in pages]
    forms = [f"{url}{page}/" for page in ("edit", "review", "backfill", "run-now", "disable", "repin", "delete")]
    forms += [f"{LIST}add/", f"{LIST}form/workflow_part/?schedule={schedule.pk}"]
    assert {viewer.post(form).status_code for form in forms} == {403}
    assert viewer.get(LIST, {"task__contains": "Zeb"}).status_code == 400


def test_another_organizations_schedule_is_not_found(admin_as, create, other_organization):
    url, outsider = f"{LIST}{create().pk}/", admin_as("admin", organization=other_organization)

    assert {outsider.get(f"{url}{page}/").status_code for page in ("change", "edit", "review", "delete")} == {404}


def test_a_damaged_schedule_can_be_seen_and_edited(operator, create):
    schedule = create(enabled=True, starts_at=datetime(2027, 1, 1, tzinfo=UTC))
    Schedule.objects.update(timezone="Mars/Olympus")

    for url in (LIST, f"{LIST}{schedule.pk}/change/", f"{LIST}{schedule.pk}/review/"):
        assert "Broken" in text(operator.get(url))
    url = f"{LIST}{schedule.pk}/edit/"
    assert operator.post(url, as_shown(operator, url) | {"timezone": "UTC"}).status_code == 302


def test_a_calendar_takes_dates_as_typed_and_lists_its_holidays(operator, admin_as, clock):
    url = "/admin/schedules/calendar/"
    typed = {"key": "office", "weekend": [5, 6], "country": "usa", "dates": "24 Dec 2027\r\n\r\n2027-08-02"}

    assert "4 March or 3 April" in text(operator.post(f"{url}add/", typed | {"dates": "03/04/2027"}))
    assert "Did you mean DE" in text(operator.post(f"{url}add/", typed | {"country": "Germny"}))
    operator.post(f"{url}add/", typed)

    calendar = Calendar.objects.get()
    assert (calendar.country, calendar.dates) == ("US", [date(2027, 8, 2), date(2027, 12, 24)])
    for client in (operator, admin_as("viewer")):
        assert "Mon 31 May 2027: Memorial Day" in text(client.get(f"{url}{calendar.pk}/change/"))
