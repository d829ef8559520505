from tests.support.provider import make_model
from tests.support.workflows import state
from workflows.engine import claims, releasing
from workflows.workers import runner

JOB = """
steps:
  - {id: read, http: {connection: helpdesk, path: /orders}}
  - {id: ask, model: {model: default, prompt: "Sum up: {{ steps.read.text }}"}}
  - {id: send, deliver: {connection: hook, body: "{{ steps.ask.text }}"}}
"""


def test_reading_asking_and_delivering_take_eleven_messages(
    organization, provider, connect, helpdesk, http_server, publish, start, django_assert_num_queries
):
    make_model(organization, provider)
    connect("hook", "webhook", {"url": http_server.url}, writes_need_approval=False)
    version = publish(JOB)
    start(version)
    runner.execute(*claims.claim(1))  # A process reads each version once.
    run = start(version)
    [claim], ended = claims.claim(1), []

    with django_assert_num_queries(11):
        runner.execute(claim, gather=ended.append)

    releasing.finish_together({claim: ended[0]})
    assert state(run) == ("completed", "ok")
