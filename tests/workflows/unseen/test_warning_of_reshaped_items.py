import pytest

from workflows.authoring import publishing

DOCUMENT = """
steps:
  - {id: new, unseen: {items: inputs.items}}
  - {id: shaped, for_each: steps.new.items, set: {name: "{{ item.name }}"}}
  - {id: grouped, for_each: steps.new.items, steps: [{id: nothing, set: {}}]}
  - {id: tell, for_each: "%s", on_error: %s, deliver: {connection: hook, body: "{{ item }}"}}
"""


@pytest.mark.parametrize(
    ("items", "on_error", "is_warned_of"),
    [
        ("steps.shaped.items", "continue", True),
        ("steps.new.items | map(attribute='name') | list", "continue", True),
        ("steps.shaped.items", "fail", False),
        ("steps.new.items | sort(attribute='name')", "continue", False),
        ("steps.grouped.items", "continue", False),
    ],
)
def test_a_loop_that_could_repeat_an_item_is_warned_of(items, on_error, is_warned_of):
    lines = [each.line for each in publishing.warnings(DOCUMENT % (items, on_error)) if "told twice" in each.message]
    assert lines == [6] * is_warned_of
