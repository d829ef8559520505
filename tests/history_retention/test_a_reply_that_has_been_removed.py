import pytest

from tests.support.http import Reply
from tests.support.workflows import output, state, work
from workflows import templating
from workflows.runs import retention

REQUEST = {"method": "POST", "path": "/tickets"}
AS_A_STEP = {"http": {"connection": "desk", **REQUEST}}
AS_A_TOOL = {"tool": {"name": "open"}}


@pytest.fixture
def again(clock, publish, start, connect, register, http_server):
    """Send a keyed write, let retention empty it, and return a later run that reads this of it."""
    connect("desk", "http", {"url": http_server.url}, writes_need_approval=False)
    register("open", "http", "desk", REQUEST, writes_need_approval=False)
    http_server.on("/tickets", Reply(201, json={"id": 7, "status": "open"}))

    def run(step, read):
        version = publish({"steps": [{"id": "t", "key": "once", **step}], "output": f"{{{{ {read} }}}}"})
        first = start(version)
        work()
        assert state(first) == ("completed", "ok")
        clock.advance("401d")
        retention.purge_deliveries()
        later = start(version)
        work()
        assert len(http_server.requests) == 1
        return later

    return run


@pytest.mark.parametrize(
    ("step", "read"),
    [
        (AS_A_STEP, "steps.t.text"),
        (AS_A_STEP, "steps.t.json.id"),
        (AS_A_STEP, "steps.t.headers"),
        (AS_A_STEP, "'made' if steps.t.status == 201 else 'refused'"),
        (AS_A_STEP, "[steps.t.json | default(none), steps.t.status]"),
        (AS_A_STEP | {"for_each": [1]}, "steps.t.items | selectattr('status', 'eq', 201) | list"),
        (AS_A_STEP | {"for_each": [1]}, "steps.t.items | map(attribute='text') | list"),
        (AS_A_STEP, "['made' if steps.t.status == 201 else 'refused', steps.t.json.status | default('?')]"),
        (AS_A_STEP, "'Said: ' ~ steps.t.text ~ inputs.text | default('')"),
        (AS_A_STEP, "'fine' if steps.t.json.error is none else 'refused'"),
        (AS_A_STEP, "steps.t.status in [200, 201]"),
        (AS_A_TOOL, "steps.t.result.status"),
        (AS_A_TOOL, "steps.t.result == 'opened'"),
    ],
)
def test_null_does_not_pass_for_the_services_answer(again, step, read):
    run = again(step, read)

    assert (state(run), run.error_code) == (("failed", "error"), "template_error")
    assert "the reply has since been removed" in run.error and "In “{{ " in run.error


@pytest.mark.parametrize(
    ("step", "read", "expected"),
    [
        (AS_A_STEP, "steps.t.json.id | default('unknown')", "unknown"),
        (AS_A_STEP, "steps.t['json']['id'] | default('unknown')", "unknown"),
        (AS_A_STEP, "'unknown' if steps.t.status is none else steps.t.status", "unknown"),
        (AS_A_STEP, "steps.t.json.id if steps.t.json else 'unknown'", "unknown"),
        (AS_A_STEP, "steps.t.json.id if steps.t.json is not none else 'unknown'", "unknown"),
        (AS_A_STEP, "steps.t.json.id if steps.t.json != none else 'unknown'", "unknown"),
        (AS_A_STEP, "steps.t.json.id if steps.t.json is mapping else 'unknown'", "unknown"),
        (AS_A_STEP, "steps.t.json.id if steps.t.json.id is defined else 'unknown'", "unknown"),
        (AS_A_STEP, "(steps.t.json or {}).id | default('unknown')", "unknown"),
        (AS_A_STEP, "steps.t", {"status": None, "json": None, "text": None, "reply_removed": True}),
        (AS_A_STEP | {"on_error": "continue"}, "not steps.t.error", True),
        (AS_A_STEP | {"for_each": [1]}, "steps.t.count", 1),
        (AS_A_STEP | {"for_each": [1]}, "steps.t.items | map(attribute='json.id', default=0) | list", [0]),
        (AS_A_TOOL, "steps.t.result.status | default('unknown')", "unknown"),
        (AS_A_TOOL, "steps.t", {"result": None, "reply_removed": True}),
    ],
)
def test_a_workflow_that_can_do_without_it_goes_on(again, step, read, expected):
    assert output(again(step, read)) == expected


def test_a_services_own_field_of_that_name_hides_nothing():
    context = {"item": {"title": "Hello", "reply_removed": True}}

    assert templating.render("{{ item.title }}", context) == "Hello"
