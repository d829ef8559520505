"""One worker under an even load. The first tenth warms it up, and the second is compared with the last."""

import time

from tests.benchmarks import workers
from tests.benchmarks.bench import memory_mb, sql
from tests.benchmarks.rows import Result, row

RUNS_A_SECOND = 100
TWO_STEPS = """
steps:
  - {id: first, set: {key: "{{ inputs.key }}"}}
  - {id: second, set: {ok: true}}
"""
_COMPLETED = "SELECT count(*) FROM workflows_run WHERE status = 'completed'"


def load(worker, version, seconds):
    began, completed, cpu = time.monotonic(), sql(_COMPLETED), workers.cpu_seconds(worker)
    for second in range(1, seconds + 1):
        workers.enqueue(version, RUNS_A_SECOND)
        time.sleep(max(0, began + second - time.monotonic()))
    completed = sql(_COMPLETED) - completed
    return {
        "per_second": completed / (time.monotonic() - began),
        "worker_cpu_ms": (workers.cpu_seconds(worker) - cpu) / max(completed, 1) * 1000,
        "memory_mb": memory_mb(worker, peak=False),
    }


@row("steady", "Ten minutes at 100 two-step runs a second", target="No growth in memory, no decay in rate")
def steady(bench):
    seconds = bench.size(60)
    with bench.synapse() as processes:
        version = workers.publish(processes, TWO_STEPS)
        [worker] = workers.start(processes)
        minutes = [bench.median(f"Minute {n + 1}", lambda: load(worker, version, seconds), repeat=1) for n in range(10)]
        workers.wait_for_completion(10 * seconds * RUNS_A_SECOND)
    early, late = minutes[1], minutes[-1]
    return Result(
        f"Second and last minute: {early['memory_mb']:.0f} and {late['memory_mb']:.0f} MB, "
        f"{early['per_second']:.0f} and {late['per_second']:.0f} runs a second, "
        f"{early['worker_cpu_ms']:.1f} and {late['worker_cpu_ms']:.1f} ms of the worker's CPU a run",
        met=late["memory_mb"] <= 1.05 * early["memory_mb"] and late["per_second"] >= 0.95 * early["per_second"],
        figures={"early": early, "late": late},
    )
