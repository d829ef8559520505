"""A run's page and trace with 10,000 items and 50,000 checkpoints: `pytest tests/benchmarks/run_page.py -s`."""

from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.benchmarks.bench import seconds_of
from tests.support import long_runs


def measure(name, get, times=5):
    def size():
        response = get()
        assert response.status_code == 200
        return sum(map(len, response))

    with CaptureQueriesContext(connection) as queries:
        kilobytes = size() / 1000
    count = len(queries)
    print(f"{name}: {min(seconds_of(size) for _ in range(times)):.2f} s, {count} queries, {kilobytes:,.0f} kB")


def test_a_loop_at_its_last_item(publish, start, admin_as, api):
    run = long_runs.seed(start(publish(long_runs.LONG_LOOP)), ended=9999, total=10_000)
    connection.cursor().execute("ANALYZE workflows_checkpoint")
    client, page = admin_as("operator"), f"/admin/workflows/run/{run.pk}"
    measure("\nThe page", lambda: client.get(f"{page}/change/"))
    measure("100 of its items", lambda: client.get(f"{page}/change/?under=each&page=50"))
    measure("Opening an item", lambda: client.get(f"{page}/step/?step=each/item-97"))
    measure("The trace's failures", lambda: api.get(f"/api/v1/runs/{run.pk}/trace/?status=failed"))
    measure("The whole trace", lambda: api.get(f"/api/v1/runs/{run.pk}/trace/"), times=1)
