import re
from pathlib import Path

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from schedules import lifecycle, tick
from synapse.accounts.models import EndUser, Tenant
from synapse.errors import Conflict
from synapse.formats.documents import DocumentError
from tests.support.workflows import approve_all, output, state, work
from workflows.models import Approval, Checkpoint, Offer, Run, SeenItem, SeenList
from workflows.runs import erasure, retention, runs
from workflows.seen import forgetting, settling
from workflows.workers import retries
from workflows.writes import approvals

ASKS = "- {id: ask, if: steps.new.count, approval: true, set: {}}"
WATCHES = 'value: "{{ item.state }}"'


def test_only_new_keys_are_given_in_the_lists_order(monitor):
    monitor.has()
    assert output(monitor.run([2, 1])) == {"items": [{"id": 2}, {"id": 1}], "count": 2, "before": {}}
    assert monitor.offers([4, "1", " 2 ", 2.0, 3]) == [4, 3]
    assert monitor.offers([]) == monitor.offers([1, 2, 3, 4]) == []


def test_a_changed_value_is_given_with_the_one_before(monitor):
    before = "steps.new.before[item.id] if item.id in steps.new.before else 0"
    monitor.has(f'- {{id: was, for_each: steps.new.items, set: {{x: "{{{{ {before} }}}}"}}}}', unseen=WATCHES)
    monitor.run([{"id": 1, "state": {"a": 1, "b": 2}}, {"id": 2, "state": None}, {"id": 3, "state": "open"}])
    run = monitor.run([{"id": 1, "state": {"b": 2.0, "a": 1}}, {"id": 2, "state": 5}, {"id": 3, "state": "shut"}])
    assert (output(run)["count"], output(run)["before"]) == (2, {"2": None, "3": "open"})
    assert run.checkpoints.get(name="was/item-2").output == {"x": "open"}


def test_a_step_that_gains_or_loses_a_value_floods_nobody(monitor):
    monitor.has()
    monitor.run([1])
    monitor.has(unseen=WATCHES)
    assert [monitor.offers([{"id": 1, "state": each}]) for each in "aab"] == [[], [], [1]]
    monitor.has()
    assert monitor.offers([1]) == []


def test_a_first_run_can_only_take_note_and_null_is_no_first_run(monitor):
    monitor.has("- {id: after, SERVICE}", unseen="first_run: skip")
    assert monitor.offers(None) == []
    monitor.is_broken = True
    assert monitor.offers([1, 2]) == []
    monitor.is_broken = False
    assert monitor.offers([1, 2, 3]) == [3]  # The note stands though its run failed, or this one would be lost.


def test_an_empty_list_is_a_first_run(monitor):
    monitor.has(unseen="first_run: skip")
    assert (monitor.offers([]), monitor.offers([1])) == ([], [1])


def test_of_repeated_keys_the_first_counts(monitor):
    monitor.has()
    assert output(monitor.run([{"id": 1, "n": "a"}, {"id": 1, "n": "b"}]))["items"] == [{"id": 1, "n": "a"}]


@pytest.mark.parametrize("key", ["id", "{{ task }}x"])
def test_a_key_that_is_the_same_for_all_items_fails(monitor, key):
    monitor.is_document(f'steps: [{{id: new, unseen: {{items: inputs.items, key: "{key}"}}}}]')
    assert "all items would count as one" in monitor.run([1, 2]).error
    assert monitor.offers([1]) == [1]


@pytest.mark.parametrize("key", [None, "", "  "])
def test_an_empty_key_fails_and_names_its_item(monitor, key):
    monitor.has()
    run = monitor.run([0, {"id": key, "title": "Lost"}])
    assert state(run) == ("failed", "error")
    assert "Item 2 of 2" in run.error
    assert "key is empty" in run.error
    assert monitor.offers([0]) == [0]


@pytest.mark.parametrize(
    ("body", "fault"),
    [
        ("{items: [1], key: item.id}", "with braces"),
        ("{items: [1], value: item.state}", "with braces"),
        ('{items: ["{{ task }}"]}', "one expression"),
        ("{items: [1]}, poll: {until: result.count}", "takes no “poll”"),
        ("{items: [1], first_run: never}", "skip"),
        ("{items: steps.nothing.items}", "no step"),
    ],
)
def test_publishing_refuses_what_could_not_work(publish, body, fault):
    with pytest.raises(DocumentError, match=fault):
        publish(f"steps: [{{id: new, unseen: {body}}}]")


def test_a_rehearsal_ignores_skip_and_marks_nothing(monitor):
    monitor.has(unseen="first_run: skip")
    assert monitor.offers([1], rehearsal=True) == [1]
    assert not SeenList.objects.exists()
    assert monitor.offers([1]) == []
    assert monitor.offers([1, 2], rehearsal=True) == monitor.offers([1, 2]) == [2]


def test_each_name_schedule_tenant_and_end_user_has_its_own_memory(monitor, organization, actor, clock):
    monitor.has()
    owners = [{}]
    for key in "ab":
        owners.append({"tenant": Tenant.objects.create(organization=organization, key=key)})
        owners.append({"acts_as": EndUser.objects.create(organization=organization, key=key)})
    assert [monitor.offers([1], **owner) for owner in owners * 2] == [[1]] * 5 + [[]] * 5
    for name in "ab":
        values = {"workflow": monitor.version.workflow, "inputs": {"items": [{"id": 1}]}}
        lifecycle.create(actor, {"name": name, "cron": "@hourly", "enabled": True, **values})
    for _ in range(2):
        clock.advance("1h")
        tick.run()
        work()
    scheduled = Run.objects.exclude(schedule_id=None).order_by("intended_at")
    assert [output(run)["count"] for run in scheduled] == [1, 1, 0, 0]
    monitor.has(unseen="name: other")
    assert monitor.offers([1]) == [1]
    monitor.has(unseen="name: new")
    assert monitor.offers([1]) == []


def test_held_items_go_to_no_other_run_and_a_cancelled_runs_are_offered_again(monitor, actor):
    monitor.has(ASKS)
    first = monitor.run([1])
    assert monitor.offers([1, 2]) == [2]
    runs.cancel(actor, first)
    assert monitor.offers([1, 2]) == [1]
    approve_all(actor)
    assert monitor.offers([1, 2]) == []


def test_a_rejected_runs_items_are_seen(monitor, actor):
    monitor.has(ASKS)
    run = monitor.run([1])
    assert approvals.decide_many(actor, list(Approval.objects.all()), approved=False) == {}
    assert (state(run), monitor.offers([1, 2])) == (("cancelled", "rejected"), [2])


def test_a_failed_run_can_be_retried_until_a_later_one_takes_its_items(monitor, actor):
    monitor.has("- {id: after, SERVICE}")
    monitor.is_broken = True
    overtaken, untouched = monitor.run([1, 2]), monitor.run([3])
    monitor.is_broken = False
    assert monitor.offers([2]) == [2]
    with pytest.raises(Conflict, match="later run has taken"):
        retries.retry(actor, overtaken)
    retries.retry(actor, untouched)
    assert monitor.offers([1, 2, 3]) == [1]
    assert state(untouched) == ("completed", "ok")


def test_a_step_that_died_before_its_checkpoint_gives_the_same_items(monitor, actor):
    monitor.has("- {id: after, SERVICE}")
    monitor.is_broken = True
    run = monitor.run([1, 2])
    Checkpoint.objects.filter(run=run).delete()
    monitor.is_broken = False
    retries.retry(actor, run)
    work()
    assert (output(run)["count"], monitor.offers([1, 2])) == (2, [])


def test_a_key_is_forgotten_400_days_after_it_was_last_met(monitor, clock):
    monitor.has()
    monitor.run([1, 2, 3])
    clock.advance("399d")
    assert monitor.offers([1]) == []
    clock.advance("1d")
    assert monitor.offers([1, 2]) == [2]
    clock.advance("400d")
    settling.settle_ended()
    forgetting.forget_old()
    assert (SeenItem.objects.count(), Offer.objects.count()) == (0, 0)


def test_the_memory_outlasts_the_runs_content_and_holds_no_key(monitor, clock):
    monitor.has()
    retention.purge([monitor.run(["ada@example.com"]).pk])
    assert monitor.offers(["ada@example.com"]) == []
    assert "ada@" not in str(list(SeenItem.objects.values()))


def test_erasing_an_end_user_removes_their_memory(monitor, organization, actor):
    monitor.has(ASKS, unseen=WATCHES)
    ada = EndUser.objects.create(organization=organization, key="ada")
    for options in ({"acts_as": ada}, {}):
        monitor.run([{"id": 1, "state": "ill"}], **options)
    erasure.erase(actor, ada)
    assert list(SeenItem.objects.values_list("seen_list__end_user", flat=True)) == [None]


def test_ten_thousand_items_take_as_many_queries_as_two(monitor):
    counts = []
    for size in (1, 2, 10_000):
        monitor.is_document(f"""
            steps: [{{id: new, unseen: {{name: of-{size}, items: "range(inputs.items[0].id, {size} + 1) | list"}}}}]
        """)
        with CaptureQueriesContext(connection) as queries:
            made = [monitor.run([first]) for first in (1, 0)]
        assert [run.checkpoints.get().output["count"] for run in made] == [size, 1]
        counts.append(len(queries))
    assert counts[1] == counts[2]


def test_the_documented_examples_can_be_published(publish, helpdesk, mail):
    page = (Path(__file__).parents[3] / "docs" / "unseen.md").read_text()
    assert [publish(text).number for text in re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)] == [1, 2]
