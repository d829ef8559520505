import pytest

from schedules import lifecycle, tick
from schedules.lifecycle import cautions
from schedules.models import Occurrence
from synapse.accounts.models import Tenant
from tests.support.ticking import make_enabled
from tests.support.workflows import output, work
from workflows.models import EndNotice, Run
from workflows.runs import previous_runs, removal, retention

PLAIN = "steps: [{id: a, set: {n: 1}}]"
TASK = PLAIN + '\noutput: "{{ task }}"'
READING = PLAIN + '\noutput: "{{ task or previous.output }}"'


def test_the_next_run_still_sees_the_one_before_it(clock, publish, start, swept_after):
    version = publish(PLAIN + '\noutput: "{{ (previous.output or 0) + 1 }}"')
    for _ in range(2):
        last = start(version)
        work()

    swept_after("60d")
    assert list(Run.objects.all()) == [last]
    third = start(version)
    work()

    assert output(third) == 3


@pytest.mark.parametrize(
    ("template", "ending"),
    [
        ("{{ (previous.output or 0) + 1 }}", "failed"),
        ("{% if previous.output %}again{% else %}first{% endif %}", "failed"),
        ("{{ 'again' if previous.output is mapping else 'first' }}", "failed"),
        ("{{ {'before': previous.output} }}", "failed"),
        ("{{ previous.output | default(none) or 1 }}", "completed"),
    ],
)
def test_an_output_that_has_expired_does_not_pass_for_a_first_run(clock, publish, start, template, ending):
    version = publish(f'{PLAIN}\noutput: "{template}"')
    start(version)
    work()
    clock.advance("92d")
    retention.purge_runs()

    run = start(version)
    work()

    run.refresh_from_db()
    assert run.status == ending
    assert ("The output of the run before has been removed" in run.error) == (ending == "failed")


def test_each_child_of_a_large_family_is_asked_once_whether_it_is_previous(
    clock, organization, publish, start, swept_after, monkeypatch
):
    monkeypatch.setattr(removal, "BATCH", 2)
    Tenant.objects.bulk_create(Tenant(organization=organization, key=f"t{number}") for number in range(5))
    version = publish("fan_out: {}\n" + PLAIN + '\noutput: "{{ previous.output }}"')
    for _ in range(2):
        last = start(version)
        work()
    asked, like = [], previous_runs.like
    monkeypatch.setattr(previous_runs, "like", lambda run: asked.append(run.pk) or like(run))

    swept_after("40d")

    assert set(Run.objects.values_list("root_id", flat=True)) == {last.pk}
    assert len(asked) == len(set(asked)) == 6


@pytest.mark.parametrize(("document", "time"), [(TASK, "40d"), (READING, "500d")])
@pytest.mark.parametrize("batch", [1, 500])
def test_an_older_run_that_stays_does_not_become_previous(
    document, time, batch, clock, organization, publish, start, swept_after, monkeypatch
):
    monkeypatch.setattr(removal, "BATCH", batch)
    version, runs = publish(document), []
    for task in ("oldest", "between", "newest"):
        runs.append(start(version, task=task))
        work()
    EndNotice.objects.create(listener_id=runs[0].pk, run_id=runs[0].pk, is_own=False, at=clock.now())

    swept_after(time)

    assert set(Run.objects.all()) == {runs[0], runs[2]}
    later = start(publish(READING + " # Edited"))
    work()
    assert output(later) == "newest"


def test_the_last_run_of_a_schedule_stays_until_the_schedule_is_deleted(clock, actor, publish, swept_after):
    schedule = make_enabled(publish(READING), "0 9 * * *")
    clock.set("09:00")
    tick.run()
    work()
    Occurrence.objects.update(reviewed=True)

    swept_after("1000d")
    assert Run.objects.count() == 1
    lifecycle.delete(actor, schedule)
    swept_after("1d")

    assert not Run.objects.exists()


def test_a_tenant_who_has_left_keeps_a_whole_fan_out_for_400_days(clock, organization, publish, start, swept_after):
    Tenant.objects.bulk_create(Tenant(organization=organization, key=key, attributes={"in": 1}) for key in "ab")
    version = publish("fan_out: {where: {in: 1}}\n" + READING)
    first = start(version)
    work()
    Tenant.objects.filter(key="b").update(attributes={})
    second = start(version)
    work()

    swept_after("399d")
    assert set(Run.objects.filter(parent=None)) == {first, second}
    swept_after("2d")

    assert set(Run.objects.filter(parent=None)) == {second}


@pytest.mark.parametrize(
    ("document", "cron", "is_warned"),
    [
        (READING, "0 9 1 */3 *", True),
        (READING, "0 9 1 * *", False),
        (PLAIN + '\noutput: "{{ previous.window.end }}"', "0 9 1 */3 *", False),
    ],
)
def test_a_review_warns_if_the_output_will_be_gone_by_the_next_run(document, cron, is_warned, clock, publish):
    warnings = cautions.of(make_enabled(publish(document), cron), quoting=False)

    assert any("92d apart" in each and "90d" in each for each in warnings) == is_warned
