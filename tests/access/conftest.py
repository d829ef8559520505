import pytest

from synapse.outbound import addresses
from synapse.outbound.errors import OutboundError
from tests.access.probes import undone
from tests.access.worlds import World
from tests.support.clock import Clock
from tests.support.http import HttpServer
from tests.support.provider import Provider


@pytest.fixture(scope="module")
def worlds(django_db_setup, django_db_blocker):
    """Two organizations, made once for a module. Whatever address a request names, only their servers resolve."""
    with HttpServer() as receiver, Provider() as provider, pytest.MonkeyPatch.context() as patch:

        def look_up(host, port):
            if f"http://{host}:{port}" not in (receiver.url, provider.url):
                raise OutboundError("The host was not found.", code="host_not_found")
            return [host]

        clock = Clock()
        patch.setattr("synapse.clock.now", clock.now)
        patch.setattr(addresses, "look_up", look_up)
        with django_db_blocker.unblock(), undone():
            yield [World(key, clock, receiver, provider) for key in ("initech", "globex")]


@pytest.fixture
def ours(worlds, db):
    return worlds[0]


@pytest.fixture
def theirs(worlds, db):
    return worlds[1]
