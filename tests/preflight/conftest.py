import pytest

from schedules import lifecycle
from tests.support.preflight import READS, Service


@pytest.fixture
def service(http_server):
    return Service(http_server)


@pytest.fixture
def crm(connect, service):
    return connect("crm", "http", service.config, "first-token")


@pytest.fixture
def nightly(actor, clock, publish):
    """Make a schedule for 03:00, at noon. Its window opens at 15:00."""
    clock.set("12:00")

    def make(document=READS, key="report", name="Nightly", **values):
        values = {"cron": "0 3 * * *", "alerts": {"preflight": "12h"}, "enabled": True, **values}
        return lifecycle.create(actor, {"name": name, "workflow": publish(document, key).workflow, **values})

    return make
