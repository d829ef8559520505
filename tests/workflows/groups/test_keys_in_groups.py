import hashlib
import json

import pytest

from tests.support.workflows import state, work
from workflows.models import Connection, Delivery

MAIL = {"connection": "mail", "to": "Ada@example.com", "subject": "Hi", "body": "Hi"}


@pytest.fixture
def ran(publish, start, mail):
    Connection.objects.update(writes_need_approval=False)

    def run(*steps):
        started = start(publish({"steps": list(steps)}))
        work()
        return started

    return run


def released_key(run, position, key):
    recipe = [run.organization_id, run.workflow_id, position, [None, None, "ada@example.com"], ["key", key]]
    return hashlib.sha256(json.dumps(recipe, separators=(",", ":")).encode()).hexdigest()


@pytest.mark.parametrize(
    ("beside", "made"),
    [
        ({"key": "june"}, [(["send", 0], "june")]),
        ({"key": "june", "for_each": [7, 8]}, [(["send", 0], "june"), (["send", 1], "june")]),
        ({"key": "n{{ item }}", "for_each": [7, 8]}, [(["send", 0], "n7"), (["send", 0], "n8")]),
        ({"key": "n{{ row }}", "for_each": [7, 8], "as": "row"}, [(["send", 0], "n7"), (["send", 0], "n8")]),
    ],
)
@pytest.mark.parametrize("depth", [0, 2])
def test_a_keyed_step_has_its_released_keys_in_any_group(ran, beside, made, depth):
    step = {"id": "send", "deliver": MAIL, **beside}
    for level in range(depth):
        step = {"id": f"group{level}", "steps": [step]}
    run = ran(step)
    assert set(Delivery.objects.values_list("key", flat=True)) == {released_key(run, *each) for each in made}


def test_a_turns_place_in_its_list_is_no_part_of_a_key(ran, smtp_server):
    send = {"id": "send", "key": "n{{ row }}", "deliver": MAIL | {"subject": "n{{ row }}"}}
    ran(send | {"for_each": [7], "as": "row"})
    for rows in ([8, 7], [9, 7, 8]):
        assert state(ran({"id": "each", "for_each": rows, "as": "row", "steps": [send]})) == ("completed", "ok")
    assert [message["Subject"] for message in smtp_server.messages] == ["n7", "n8", "n9"]


def test_a_key_that_names_only_an_outer_item_keeps_the_steps_own_items_apart(ran, smtp_server):
    send = {"id": "send", "for_each": [1, 2], "as": "copy", "key": "n{{ item }}", "deliver": MAIL}
    for rows in ([7], [8, 7]):
        ran({"id": "each", "for_each": rows, "steps": [send]})
    assert len(smtp_server.messages) == 4
