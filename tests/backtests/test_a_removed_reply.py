import pytest

from tests.support.http import Reply
from tests.support.workflows import output, work
from workflows.runs import retention

REQUEST = {"method": "POST", "path": "/tickets"}


@pytest.mark.parametrize(
    ("step", "field"), [({"http": {"connection": "desk", **REQUEST}}, "status"), ({"tool": {"name": "open"}}, "result")]
)
def test_a_reply_that_was_gone_then_is_gone_in_the_backtest(
    clock, publish, start, connect, register, http_server, verdicts, step, field
):
    connect("desk", "http", {"url": http_server.url}, writes_need_approval=False)
    register("open", "http", "desk", REQUEST, writes_need_approval=False)
    http_server.on("/tickets", Reply(201, json={"id": 7}))
    document = {"steps": [{"id": "t", "key": "once", **step}], "output": f"{{{{ steps.t.{field} | default('gone') }}}}"}
    version = publish(document)
    start(version)
    work()
    clock.advance("401d")
    retention.purge_deliveries()
    retention.purge_runs()
    later = start(version)
    work()

    assert output(later) == "gone"
    assert verdicts(document) == ["same"]
    assert verdicts(document | {"output": f"{{{{ steps.t.{field} }}}}"}) == ["failed"]
