import pytest
from django.core.exceptions import ValidationError

from schedules import lifecycle
from schedules.models import Schedule
from synapse.errors import Conflict
from tests.support.scheduling import BRIEF, SENDS_MAIL
from tests.support.ticking import runs_of

REWORDED = BRIEF.replace("day's", "morning's")
NO_WEST = BRIEF.replace("east, west", "east")


def test_a_pin_stays_and_a_follower_moves(create, publish, tick_at):
    pinned, follower = create(enabled=True), create(version=None, enabled=True)
    publish(REWORDED, "brief")
    tick_at("09:00")

    assert [runs_of(schedule)[0].version.number for schedule in (pinned, follower)] == [1, 2]


def test_on_an_edit_omitted_leaves_a_number_pins_and_null_follows(actor, create, publish):
    schedule = create()
    publish(REWORDED, "brief")

    assert lifecycle.edit(actor, schedule, {"task": "New", "workflow": schedule.workflow}).version.number == 1
    assert lifecycle.edit(actor, schedule, {"version": 2}).version.number == 2
    assert lifecycle.edit(actor, schedule, {"version": None}).version is None
    assert lifecycle.edit(actor, schedule, {"task": "Newer"}).version is None


def test_another_workflow_is_pinned_at_its_latest(actor, create, publish):
    publish(BRIEF, "other")
    latest = publish(REWORDED, "other")

    assert lifecycle.edit(actor, create(), {"workflow": latest.workflow}).version == latest


@pytest.mark.parametrize(
    ("source", "says"),
    [(BRIEF + SENDS_MAIL, "adds connections, writes"), (NO_WEST, "inputs"), (f"scope: tenant\n{BRIEF}", "tenant")],
)
def test_a_follower_is_disabled_by_a_version_that_its_review_does_not_cover(create, publish, source, says):
    pinned, follower = (create(version=version, inputs={"region": "west"}, enabled=True) for version in (1, None))
    publish(source, "brief")

    assert list(Schedule.objects.filter(enabled=True)) == [pinned]
    assert says in Schedule.objects.get(pk=follower.pk).disabled_reason


def test_a_review_made_before_a_write_was_added_is_stale(actor, create, publish):
    follower = create(version=None)
    publish(BRIEF + SENDS_MAIL, "brief")

    with pytest.raises(Conflict, match="changed since"):
        lifecycle.enable(actor, follower, revision=1)
    assert lifecycle.enable(actor, follower, revision=2).enabled


def test_repinning_many_is_an_edit_of_each(actor, create, publish):
    old = create(enabled=True)
    publish(REWORDED, "brief")
    current = create(enabled=True)

    repinned = lifecycle.bulk.repin(actor, [old.pk, current.pk])

    assert {each.pk: (each.version.number, each.enabled) for each in repinned} == {
        old.pk: (2, False),
        current.pk: (2, True),
    }


def test_none_is_repinned_if_one_does_not_fit(actor, create, publish):
    ids = [create(enabled=True).pk, create(name="West", inputs={"region": "west"}, enabled=True).pk]
    publish(NO_WEST, "brief")

    with pytest.raises(ValidationError, match="because of “West”"):
        lifecycle.bulk.repin(actor, ids)
    assert Schedule.objects.filter(version__number=1, enabled=True).count() == 2
