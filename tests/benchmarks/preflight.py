"""What preflight adds to a watchdog pass: `pytest tests/benchmarks/preflight.py -s`."""

from django.db import connection

from schedules.models import Preflight, PreflightFault, Schedule
from schedules.preflight import alerts, looks
from synapse.accounts.models import Tenant
from synapse.alerts import findings
from tests.benchmarks.bench import seconds_of
from tests.support.alerts import open_alerts
from tests.support.preflight import KIND, READS, Service
from tests.support.ticking import make_enabled
from workflows.models import Credential, Probe

SHARING, IDLE, TENANTS = 100_000, 1_000_000, 2000


def one_pass():
    return seconds_of(lambda: (looks.advance(), findings.apply(alerts.preflight_failed)))


def passes_until(clock, done):
    seconds = [one_pass()]
    while not done():
        clock.advance("30s")
        seconds.append(one_pass())
    return f"{len(seconds)} passes, {sum(seconds):.0f} s in all, the longest {max(seconds):.1f} s"


def test_schedules_that_share_a_connection(transactional_db, clock, connect, publish, http_server):
    service = Service(http_server)
    connect("crm", "http", service.config, "revoked-token")
    make_enabled(publish(READS), "0 3 * * *", alerts={"preflight": "12h"})
    columns = ", ".join(f'"{field.column}"' for field in Schedule._meta.fields if not field.primary_key)
    watch = "INSERT INTO schedules_preflight (schedule_id, due_at, results) SELECT"
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO schedules_schedule (id, {columns}) SELECT gen_random_uuid(), {columns} "
            f"FROM schedules_schedule, generate_series(2, {SHARING});"
            f"{watch} id, '2027-01-04 15:00Z', '[]' FROM schedules_schedule ON CONFLICT DO NOTHING;"
            # An idle pass reads no schedule, so these rows need none.
            f"{watch} gen_random_uuid(), '2028-01-01', '[]' FROM generate_series(1, {IDLE - SHARING}); ANALYZE"
        )
    one_pass()
    print(f"\nIdle, with {Preflight.objects.count():,} watched: {min(one_pass() for _ in range(5)) * 1000:.0f} ms")
    clock.set("15:00")
    print(f"The first alert: {passes_until(clock, lambda: open_alerts(KIND))}")
    assert len(service.tried) == 1
    rest = passes_until(clock, lambda: PreflightFault.objects.count() == SHARING)
    print(f"The rest of {SHARING:,}: {rest}. Tries: {len(service.tried)}")
    assert len(open_alerts(KIND)) == 1


def test_tenants_with_their_own_credentials(transactional_db, clock, connect, publish, http_server, organization):
    service, own = Service(http_server), {"organization": organization}
    crm = connect("crm", "http", service.config, scope="tenant")
    tenants = Tenant.objects.bulk_create(Tenant(key=f"t{n}", **own) for n in range(TENANTS))
    Credential.objects.bulk_create(Credential(connection=crm, tenant=t, secret="first-token", **own) for t in tenants)
    make_enabled(publish("fan_out: {}\n" + READS), "0 3 * * *", alerts={"preflight": "12h"})
    clock.set("15:00")
    took = passes_until(clock, lambda: not Probe.objects.filter(tried_at=None).exists())
    print(f"\n{TENANTS:,} credentials: {took}")
    assert len(service.tried) == TENANTS
