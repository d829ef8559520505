"""One parent, and a one-step child for each tenant, ten at a time."""

from functools import partial

from synapse.accounts.models import Tenant
from tests.benchmarks import workers
from tests.benchmarks.bench import memory_mb
from tests.benchmarks.rows import Result, row
from workflows.models import Run


def fan(bench, count):
    with bench.synapse() as processes:
        Tenant.objects.bulk_create(Tenant(organization=processes.organization, key=f"t{n}") for n in range(count))
        version = workers.publish(processes, f"scope: tenant\nfan_out: {{}}\n{workers.ONE_STEP}")
        bench.settle()
        [worker] = workers.start(processes)
        workers.enqueue(version, 1)
        workers.wait_for_completion(count + 1, interval=0.25)
        parent = Run.objects.get(parent=None)
        return {"seconds": (parent.finished_at - parent.started_at).total_seconds(), "memory_mb": memory_mb(worker)}


@row("fan_out", "Fan-out to 10,000 tenants, one worker", target="At most 12 times the time of 1,000")
def fan_out(bench):
    small, large = (bench.median(f"{n:,} tenants", partial(fan, bench, n)) for n in map(bench.size, (1000, 10_000)))
    ratio = large["seconds"] / small["seconds"]
    return Result(
        f"{large['seconds']:.1f} s; 1,000 in {small['seconds']:.1f} s: **{ratio:.1f} times**",
        met=ratio <= 12,
        figures={"1,000": small, "10,000": large, "ratio": ratio},
    )
