"""What the dashboard costs, small and large: `pytest tests/benchmarks/dashboard.py -s`."""

import statistics
import time

from django.db import connection
from django.test.utils import CaptureQueriesContext

from schedules.models import Schedule
from tests.support.ticking import make_enabled, make_version

SCHEDULES, RUNS = 100_000, 1_000_000
COPIED = ", ".join(field.column for field in Schedule._meta.fields if field.column not in ("id", "next_run_at"))

# A run ends every half second up to the present, and one in a hundred has failed.
GROW = f"""
    INSERT INTO schedules_schedule (id, next_run_at, {COPIED})
    SELECT lpad(to_hex(n), 32, '0')::uuid, next_run_at + n %% 1380 * interval '1m', {COPIED}
    FROM schedules_schedule, generate_series(2, {SCHEDULES}) n WHERE id = %(schedule)s;
    INSERT INTO workflows_run (
        id, root_id, organization_id, workflow_id, version_id, schedule_id, triggered_by, created_at, finished_at,
        status, outcome
    )
    SELECT run, run, organization_id, workflow_id, version_id, id, 'schedule', at, at,
        CASE WHEN fails THEN 'failed' ELSE 'completed' END, CASE WHEN fails THEN 'error' ELSE 'ok' END
    FROM schedules_schedule, generate_series(1, {RUNS}) n, LATERAL (
        SELECT lpad(to_hex(n), 32, '0')::uuid run, enabled_at - ({RUNS} - n) * interval '0.5s' AS at, n %% 100 = 0 fails
    ) made WHERE id = %(schedule)s;
    ANALYZE
"""


def measure(label, client):
    seconds = []
    for _ in range(9):
        with CaptureQueriesContext(connection) as queries:
            began = time.perf_counter()
            assert client.get("/admin/").status_code == 200
            seconds.append(time.perf_counter() - began)
    slowest = max(queries, key=lambda query: float(query["time"]))
    print(f"\n{statistics.median(seconds) * 1000:6.0f} ms, {len(queries)} queries: {label}")
    print(f"{float(slowest['time']) * 1000:6.0f} ms for the slowest: …{slowest['sql'][-200:]}")


def test_the_dashboard_beside_a_million_runs(transactional_db, clock, organization, other_organization, admin_as):
    schedule = make_enabled(make_version(organization), "0 9 * * *")
    make_enabled(make_version(other_organization), "0 9 * * *")
    large, neighbour = admin_as("admin"), admin_as("admin", organization=other_organization)
    measure("one schedule", large)

    with connection.cursor() as cursor:
        cursor.execute(GROW, {"schedule": schedule.pk})

    measure(f"{SCHEDULES:,} schedules and {RUNS:,} runs", large)
    measure("a small organization beside that one", neighbour)
