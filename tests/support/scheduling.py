"""Published workflows, and schedules made the way people make them.

publish(BRIEF + SENDS_MAIL, "brief")    # its next version
schedule = create(cron="0 9 * * *", enabled=True)
"""

import pytest

from schedules import lifecycle
from workflows.models import Connection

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
def brief(clock, publish, organization):
    Connection.objects.get_or_create(organization=organization, key="mail", defaults={"kind": "email"})
    return publish(BRIEF, "brief").workflow


@pytest.fixture
def create(actor, brief):
    return lambda **values: lifecycle.create(actor, {"name": "Brief", "workflow": brief, "cron": "0 9 * * *", **values})
