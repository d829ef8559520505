from tests.support.gates import pause
from workflows.models import Connection

PACED = """
kind: connection
key: crm
type: http
config: {url: "http://127.0.0.1:9"}
max_calls_per_minute: 60
"""


def test_the_limit_is_applied_and_exported_and_a_pause_is_not(apply, export):
    apply(PACED)
    exported = export()
    pause(Connection.objects.get(max_calls_per_minute=60))

    assert "max_calls_per_minute: 60" in exported
    assert export() == exported
