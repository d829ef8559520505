"""Published workflows, and schedules made the way people make them.

publish(BRIEF)                          # the next version of the workflow "brief"
schedule = create(cron="0 9 * * *", enabled=True)
"""

import pytest

from schedules import lifecycle
from workflows import publishing
from workflows.models import Connection, Workflow

BRIEF = """\
description: The day's figures for one region.
inputs:
  type: object
  properties:
    region: {type: string, enum: [east, west], default: east}
steps:
  - {id: figures, set: {ok: true}}
"""
SENDS_MAIL = "  - {id: send, deliver: {connection: mail, to: team@example.com, subject: Brief, body: Hello}}\n"


@pytest.fixture
def publish(actor):
    Connection.objects.get_or_create(organization=actor.organization, key="mail", defaults={"kind": "email"})

    def publish(source, key="brief"):
        workflow = Workflow.objects.filter(organization=actor.organization, key=key).first() or Workflow(key=key)
        return publishing.publish(actor, publishing.save_draft(actor, workflow, source))

    return publish


@pytest.fixture
def brief(clock, publish):
    return publish(BRIEF).workflow


@pytest.fixture
def create(actor, brief):
    return lambda **values: lifecycle.create(actor, {"name": "Brief", "workflow": brief, "cron": "0 9 * * *", **values})
