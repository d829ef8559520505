import pytest

from synapse.accounts.models import Tenant
from tests.support.http import drop
from tests.support.workflows import state, work
from workflows.models import Approval, Delivery, Run
from workflows.runs import runs
from workflows.workers import retries
from workflows.writes import approvals, deliveries

IDS = "steps.new.items | map(attribute='id') | list"
DIGEST = f"- {{id: tell, if: steps.new.count, TELL<{IDS}>}}\n"
AFTER = "- {id: after, SERVICE}\n"
LOOPS = {
    "a write": "- {id: tell, for_each: LIST, on_error: ON_ERROR, TELL<item.id>}\n",
    "a group": "- {id: each, for_each: LIST, on_error: ON_ERROR, as: one, steps: [{id: tell, TELL<one.id>}]}\n",
    "a loop over a loop's turns": (
        "- {id: first, for_each: LIST, as: one, steps: [{id: nothing, set: {}}]}\n"
        "- {id: each, for_each: steps.first.items, on_error: ON_ERROR, steps: [{id: tell, TELL<item.one.id>}]}\n"
    ),
}


def loop(shape="a group", on_error="fail"):
    listed = "\"steps.new.items | rejectattr('id', 'eq', 9) | sort(attribute='id', reverse=true)\""
    return LOOPS[shape].replace("LIST", listed).replace("ON_ERROR", on_error)


@pytest.mark.parametrize("shape", LOOPS)
def test_an_item_offered_again_is_not_sent_again_wherever_it_stands(monitor, shape):
    monitor.has(loop(shape) + AFTER)
    monitor.is_broken = True
    assert monitor.offers([1, 9, 2]) == [1, 9, 2]
    monitor.is_broken = False
    assert monitor.offers([{"id": 1, "edited": True}, 2, 3]) == [1, 2, 3]
    assert monitor.told == [2, 1, 3]


def test_other_loops_around_and_within_keep_their_writes_apart(monitor):
    monitor.has("""
        - id: outer
          for_each: [a, b]
          as: desk
          steps:
            - id: each
              for_each: steps.new.items
              as: one
              steps: [{id: tell, for_each: [x, y], TELL<desk ~ one.id ~ item>}]
        - {id: after, SERVICE}
    """)
    monitor.is_broken = True
    monitor.run([2])
    monitor.run([1, 2])
    assert monitor.told == ["a2x", "a2y", "b2x", "b2y", "a1x", "a1y", "b1x", "b1y"]


@pytest.mark.parametrize("shape", LOOPS)
def test_an_item_whose_turn_failed_is_offered_again_three_times(monitor, shape):
    monitor.has(loop(shape, "continue"))
    monitor.refused = [1, 2]
    assert monitor.offers([1, 2, 3]) == [1, 2, 3]
    monitor.refused = [1]
    assert [monitor.offers([3, 2, 1]) for _ in range(4)] == [[2, 1], [1], [1], []]
    assert monitor.told == [3, 2]


def test_a_rejected_turn_counts_as_seen(monitor, actor):
    monitor.has("- {id: each, for_each: steps.new.items, steps: [{id: tell, approval: true, TELL<item.id>}]}")
    run = monitor.run([1])
    assert approvals.decide_many(actor, list(Approval.objects.all()), approved=False) == {}
    work()
    assert (state(run), monitor.offers([1]), monitor.told) == (("completed", "partial"), [], [])


@pytest.mark.parametrize("fails_at", [None, 1, 2])
def test_a_value_that_comes_back_is_told_again_even_if_a_run_failed_after_telling(monitor, fails_at):
    each = "- {id: tell, for_each: steps.new.items, TELL<item.state>}\n"
    monitor.has(each + AFTER, unseen='value: "{{ item.state }}", first_run: skip')
    for index, value in enumerate(["low", "high", "low", "high", "high"]):
        monitor.is_broken = index == fails_at
        monitor.run([{"id": 1, "state": value}])
    assert monitor.told == ["high", "low", "high"]


def test_a_crossing_that_nobody_heard_of_needs_no_recovery(monitor):
    monitor.has("- {id: tell, for_each: steps.new.items, TELL<item.state>}", unseen='value: "{{ item.state }}"')
    monitor.refused = ["high"]
    for value in ["low", "high", "low"]:
        monitor.run([{"id": 1, "state": value}])
    assert monitor.told == ["low"]


@pytest.mark.parametrize(
    ("steps", "told"),
    [
        (DIGEST, [[1], [2]]),
        (f'- {{id: text, set: {{ids: "{{{{ {IDS} }}}}"}}}}\n- {{id: tell, TELL<steps.text.ids>}}\n', [[1], [2]]),
        ("- {id: tell, if: steps.new.count, TELL<steps.new.count>}\n", [1, 1]),
    ],
)
def test_a_digest_that_went_out_is_not_repeated_because_its_run_then_failed(monitor, actor, steps, told):
    monitor.has(steps + AFTER)
    monitor.is_broken = True
    failed = monitor.run([1])
    monitor.is_broken = False
    monitor.run([1, 2])
    retries.retry(actor, failed)
    work()
    assert (monitor.told, state(failed)) == (told, ("completed", "ok"))


def test_a_message_that_is_not_the_digest_settles_nothing(monitor):
    monitor.has("- {id: hello, TELL<steps.new.count>}\n" + AFTER + DIGEST)
    monitor.is_broken = True
    monitor.run([7])
    monitor.is_broken = False
    monitor.run([7])
    assert monitor.told == [1, 1, [7]]


def test_a_message_before_the_loop_does_not_cost_the_loop_its_items(monitor):
    monitor.has(DIGEST + AFTER + "- {id: each, for_each: steps.new.items, TELL<item.id>}")
    monitor.is_broken = True
    monitor.run([7])
    assert monitor.offers([7]) == [7]


@pytest.mark.parametrize("on_error", ["fail", "continue"])
def test_a_digest_that_fails_loses_nothing_however_often(monitor, on_error):
    monitor.has(DIGEST.replace("id: tell", f"id: tell, on_error: {on_error}"))
    monitor.refused = ["all"]
    for _ in range(5):
        monitor.run([1])
    monitor.refused = []
    for _ in range(2):
        monitor.run([1, 2])
    assert monitor.told == [[1, 2]]


def test_a_digest_that_a_handled_failure_kept_back_loses_nothing(monitor):
    monitor.has("- {id: sum, on_error: continue, SERVICE}\n" + DIGEST.replace("steps.new.count", "not steps.sum.error"))
    monitor.is_broken = True
    monitor.run([1])
    monitor.is_broken = False
    monitor.run([1, 2])
    assert monitor.told == [[1, 2]]


def test_a_handled_failure_beside_a_digest_that_went_out_repeats_nothing(monitor):
    monitor.has("- {id: sum, on_error: continue, SERVICE}\n" + DIGEST)
    monitor.is_broken = True
    assert (monitor.offers([1]), monitor.offers([1])) == ([1], [])


@pytest.mark.parametrize(("word", "offered"), [("arrived", []), ("give_up", [1])])
def test_a_digest_in_doubt_holds_its_items_until_a_person_says(monitor, http_server, actor, word, offered):
    monitor.has(DIGEST)
    http_server.on("/tell", drop)
    run = monitor.run([1])
    assert state(run) == ("waiting", "delivery")
    runs.cancel(actor, run)
    assert monitor.offers([1]) == []
    Delivery.objects.update(deadline=None)
    deliveries.resolve(actor, Delivery.objects.get(), word)
    assert monitor.offers([1]) == offered


def test_each_turn_of_a_loop_over_sources_settles_its_own_items(monitor):
    monitor.is_document(f"""
        steps:
          - id: sources
            for_each: inputs.items
            as: source
            on_error: continue
            steps:
              - {{id: new, unseen: {{name: "{{{{ source.id }}}}", items: source.posts, key: "{{{{ item.id }}}}"}}}}
              - {{id: tell, if: steps.new.count, TELL<{IDS}>}}
    """)
    sources = [{"id": "a", "posts": [{"id": 1}]}, {"id": "b", "posts": [{"id": 2}]}]
    monitor.refused = [[1]]
    monitor.run(sources)
    monitor.refused = []
    for _ in range(2):
        monitor.run(sources[::-1])
    assert monitor.told == [[2], [1]]


def test_a_loop_that_a_handled_failure_broke_off_loses_nothing(monitor):
    inner = "{id: each, for_each: steps.new.items, steps: [{id: tell, TELL<item.id>}]}"
    monitor.has(f"- {{id: work, on_error: continue, steps: [{inner}]}}")
    monitor.refused = [2]
    monitor.run([1, 2, 3])
    monitor.refused = []
    monitor.run([1, 2, 3])
    assert (monitor.told, monitor.offers([1, 2, 3])) == ([1, 2, 3], [])


@pytest.mark.parametrize(
    "telling",
    [
        "{id: tell, if: not steps.sum.error, for_each: steps.new.items, TELL<item.id>}",
        "{id: tell, for_each: 'none if steps.sum.error else steps.new.items', TELL<item.id>}",
        "{id: well, if: not steps.sum.error, steps: [{id: tell, for_each: steps.new.items, TELL<item.id>}]}",
    ],
)
def test_a_loop_that_a_handled_failure_kept_back_loses_nothing(monitor, telling):
    monitor.has(f"- {{id: sum, on_error: continue, SERVICE}}\n- {telling}")
    monitor.is_broken = True
    monitor.run([1])
    monitor.is_broken = False
    assert ([monitor.offers([1, 2]) for _ in range(2)], monitor.told) == ([[1, 2], []], [1, 2])


def test_a_loop_that_is_skipped_with_no_failure_leaves_its_items_seen(monitor):
    monitor.has("- {id: tell, if: steps.new.count > 5, for_each: steps.new.items, TELL<item.id>}")
    assert (monitor.offers([1]), monitor.offers([1])) == ([1], [])


@pytest.mark.parametrize(
    ("body", "again"),
    [
        ("{id: tell, on_error: continue, TELL<one.id>}", [1]),
        ("{id: tell, for_each: [x], on_error: continue, TELL<one.id>}", [1]),
        ("{id: may, on_error: continue, SERVICE}, {id: tell, if: not steps.may.error, TELL<one.id>}", [1]),
        ("{id: tell, on_error: continue, TELL<one.id>}, {id: other, if: steps.tell.error, TELL<one.id + 10>}", []),
        ("{id: may, on_error: continue, SERVICE}, {id: tell, if: one.id > 1, set: {}}", []),
    ],
)
def test_an_item_that_a_handled_failure_in_its_turn_left_untold_is_offered_again(monitor, body, again):
    monitor.has(f"- {{id: each, for_each: steps.new.items, as: one, steps: [{body}]}}")
    monitor.is_broken, monitor.refused = True, [1]
    monitor.run([1])
    monitor.is_broken, monitor.refused = False, []
    assert [monitor.offers([1]) for _ in range(2)] == [again, []]


def test_a_failing_item_is_given_up_even_while_no_digest_goes_out(monitor):
    each = "- {id: each, for_each: steps.new.items, on_error: continue, SERVICE}\n"
    other = "- {id: other, on_error: continue, SERVICE}\n"
    monitor.has(each + other + DIGEST.replace("steps.new.count", "steps.each.count > steps.each.failed"))
    monitor.is_broken = True
    assert [monitor.offers([1]) for _ in range(5)] == [[1]] * 4 + [[]]


def test_a_fan_outs_retry_leaves_out_the_tenants_whose_items_were_taken(monitor, actor, organization):
    north, _ = (Tenant.objects.create(organization=organization, key=key) for key in ("north", "south"))
    monitor.has(AFTER, beside="fan_out: {}")
    monitor.is_broken = True
    parent = monitor.run([1])
    Tenant.objects.filter(pk=north.pk).update(attributes={"chosen": True})
    monitor.has(AFTER, beside="fan_out: {where: {chosen: true}}")
    monitor.is_broken = False
    monitor.run([1])
    retries.retry(actor, parent)
    work()
    assert dict(parent.children.values_list("tenant__key", "status")) == {"north": "failed", "south": "completed"}


SHAPE = '- {id: shaped, for_each: steps.new.items, set: {%s: "{{ item.id }}", more: true}}\n'
TELL_SHAPED = "- {id: tell, for_each: steps.shaped.items, on_error: continue, %s}\n"


@pytest.mark.parametrize(
    ("steps", "again"),
    [
        (SHAPE % "id" + TELL_SHAPED % "TELL<item.id>", [2]),
        (SHAPE % "id" + TELL_SHAPED % "steps: [{id: inner, on_error: continue, TELL<item.id>}]", [2]),
        (f'- {{id: tell, for_each: "{IDS}", on_error: continue, TELL<item>}}', [2]),
        (SHAPE % "number" + TELL_SHAPED % 'key: "{{ item.number }}", TELL<item.number>', [1, 2, 3]),
    ],
    ids=["with its key", "a step of its turn", "only its key", "without its key"],
)
def test_a_reshaped_item_whose_turn_failed_is_offered_again(monitor, steps, again):
    monitor.has(steps)
    monitor.refused = [2]
    monitor.run([1, 2, 3])
    monitor.refused = []
    assert ([monitor.offers([1, 2, 3]) for _ in range(2)], monitor.told) == ([again, []], [1, 3, 2])


def test_a_field_that_only_has_the_name_of_the_key_is_not_taken_for_it(monitor):
    monitor.has((SHAPE % "id").replace("item.id", "item.id + 1") + TELL_SHAPED % "TELL<item.id>")
    monitor.refused = [2]
    monitor.run([1, 2])
    assert monitor.offers([1, 2]) == [1, 2]


def test_a_loop_within_an_items_turn_costs_the_other_items_nothing(monitor):
    inner = '{id: tell, for_each: "[steps.own.n]", on_error: continue, TELL<item>}'
    own = '{id: own, set: {n: "{{ one.id * 10 }}"}}'
    monitor.has(f"- {{id: each, for_each: steps.new.items, as: one, steps: [{own}, {inner}]}}")
    monitor.refused = [20]
    monitor.run([1, 2])
    assert monitor.offers([1, 2]) == [2]


@pytest.mark.parametrize("beside", ["", "fan_out: {}"])
def test_a_run_whose_items_were_taken_has_no_retry_button(monitor, organization, client, actor, beside):
    Tenant.objects.create(organization=organization, key="north")
    monitor.has(AFTER, beside=beside)
    monitor.is_broken = True
    failed = monitor.run([1])
    client.force_login(actor.user)

    def offers_a_retry():
        page = client.get(f"/admin/workflows/run/{failed.pk}/change/").text
        is_listed = Run.objects.filter(retries.RETRIABLE, pk=failed.pk).exists()
        return f"{failed.pk}/retry/" in page, is_listed, "It cannot be retried" not in page

    assert offers_a_retry() == (True, True, True)
    monitor.run([1])
    assert offers_a_retry() == (False, False, False)
