"""Helpers keep a loop's large values between renders, and that changes nothing that a template can see."""

import resource
import sys
from uuid import uuid4

import pytest

from synapse.formats.exact import ExactNumber
from workflows.templating import (
    Constant,
    Scope,
    TemplateError,
    for_turn,
    limits,
    pool,
    recent,
    remembering,
    render,
)

PADDING = "x" * 2 * limits.SMALL_BYTES


def turn(**outputs):
    steps = {name: Constant.of(uuid4().hex, {**output, "padding": PADDING}) for name, output in outputs.items()}
    return for_turn({"steps": Scope(steps)}, item=1)


@pytest.fixture(autouse=True)
def one_helper():
    while pool.helpers.idle[1:]:
        pool.helpers.idle.pop().stop()


def test_a_value_that_a_helper_has_is_not_even_loaded():
    loads = []

    def resumed(key=uuid4().hex):  # noqa: B008
        return for_turn({"inputs": Constant(key, lambda: loads.append(1) or {"total": ExactNumber("0.10")})})

    assert [render("{{ inputs.total * 3 }}", resumed()) for _ in range(3)] == ["0.30"] * 3
    assert len(loads) == 1


def test_each_run_sees_only_its_own_values():
    ours, theirs = turn(a={"v": "ours"}), turn(a={"v": "theirs"}, b={"v": "theirs"})

    assert [render("{{ steps.a.v }}", each) for each in (ours, theirs, ours)] == ["ours", "theirs", "ours"]
    assert render("{{ steps | list }}", theirs) == ["a", "b"]
    assert render("{{ steps | list }}", ours) == ["a"]
    assert render("{{ steps.a is defined }}", turn()) is False


@pytest.mark.parametrize(
    "change", ["pop()", "append(0)", "sort()", "reverse()", "clear()", "extend([0])", "insert(0, 0)", "remove(1)"]
)
def test_a_list_that_one_item_changes_is_as_it_was_for_the_next(change):
    context = turn(a={"rows": [{"list": [3, 1, 2]}]})
    changing = f"{{% set _ = steps.a.rows[0].list.{change} %}}{{{{ steps.a.rows[0].list }}}}"

    assert render(changing, context) == render(changing, context) != "[3, 1, 2]"
    assert render("{{ steps.a.rows[0].list }}", context) == [3, 1, 2]


@pytest.mark.parametrize(
    "source",
    [
        "{{ steps.a.ids + steps.a.ids }} {{ steps.a.ids + item * [3] }} {{ steps.a.ids == [2, 1] }}",
        "{{ steps.a.ids | string }} {{ steps.a.ids | sort }} {{ steps.a.ids[1:] }} {{ item in steps.a.ids }}",
        "{{ steps.a.rows | csv }} {{ steps.a.rows | tojson }} {{ steps.a.rows | sum(attribute='n') }}",
        "{{ steps.a.rows | selectattr('items', 'defined') | list }} {{ steps.a.rows[0] | items | list }}",
    ],
)
def test_a_kept_value_renders_as_one_that_is_sent(source):
    output = {"ids": [2, 1], "rows": [{"n": ExactNumber("1.10")}, {"n": 2}]}
    context = turn(a=output)

    assert render(source, context) == render(source, context) == render(source, {"steps": {"a": output}, "item": 1})


def test_a_kept_reply_that_was_a_file_is_refused_every_time():
    context = turn(a={"not_text": "It was a PDF."})

    for _ in range(2):
        with pytest.raises(TemplateError, match="It was a PDF"):
            render("{{ steps.a.text | default('') }}", context)


def test_kept_values_count_towards_what_a_template_may_read():
    context = turn(**{name: {"text": "x" * (limits.CONTEXT_BYTES // 2)} for name in "ab"})
    assert render("{{ steps.a.text is string }}", context) is render("{{ steps.b.text is string }}", context) is True

    with pytest.raises(TemplateError, match="can read at most 64 MB"):
        render("{{ steps.a.text is string and steps.b.text is string }}", context)


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux limits a helper's memory.")
def test_what_is_kept_for_others_is_not_taken_from_a_templates_memory():
    def allowance():
        return resource.prlimit(pool.helpers.idle[0].process.pid, resource.RLIMIT_AS)[0] - limits.MEMORY_BYTES

    pool.helpers.close()
    render("{{ steps.a.text is string }}", turn(a={"text": "x" * limits.MEGABYTE}))
    assert allowance() == 0

    render("{{ 1 }}", {})
    assert allowance() == pytest.approx(limits.MEGABYTE, rel=0.05)


def test_a_helper_that_is_replaced_is_sent_the_value_again():
    context = turn(a={"v": 7})
    render("{{ steps.a.v }}", context)
    pool.helpers.close()

    assert render("{{ steps.a.v }}", context) == 7


def test_the_least_recently_used_go_first_and_those_in_use_stay(monkeypatch):
    cache = recent.Recent(25)
    for key in "abcd":
        cache.put(key, key, 10)
    cache.get("b")

    assert cache.trim(sparing=["a"]) == 10
    assert [cache.get(key) for key in "abcd"] == ["a", "b", None, None]

    monkeypatch.setattr(recent, "UNUSED_SECONDS", 0)
    assert cache.trim() == 0


def test_a_remembered_list_is_evaluated_again_if_what_it_reads_has_changed():
    owner = uuid4().hex
    lists = [remembering.evaluate("tenant.ids", {"tenant": {"ids": ids}}, owner=owner) for ids in ([1], [2], [1])]

    assert [list(each) for each in lists] == [[1], [2], [1]]
    assert lists[0] is lists[2]
