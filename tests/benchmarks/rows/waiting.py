"""Runs that spend their time waiting on a model."""

import time
from functools import partial

from ledger import reconciliation
from synapse import clock
from tests.benchmarks import workers
from tests.benchmarks.bench import memory_mb
from tests.benchmarks.rows import Result, row
from tests.support.ledger import make_budget
from tests.support.provider import Provider, Say, make_model

WAIT_SECONDS = 5
ASK = f"steps: [{{id: ask, model: {{model: default, prompt: {'word ' * 800}}}}}]"


def slowly(request):
    time.sleep(WAIT_SECONDS)
    return Say("Done.")


def wait_together(bench, count):
    with bench.synapse() as processes, Provider() as provider:
        provider.script(Say("Warm."), slowly)
        make_model(processes.organization, provider)
        make_budget(processes.organization, usd=100)
        version = workers.publish(processes, ASK)
        [worker] = workers.start(processes, "--concurrency", count)
        workers.enqueue(version, 1)  # A worker imports the provider's SDK at its first call.
        workers.wait_for_completion(1)
        connections, warm_cpu = [], workers.cpu_seconds(worker)

        began_at = clock.now()
        workers.enqueue(version, count)
        ended_at = workers.wait_for_completion(
            count + 1, interval=0.1, meanwhile=lambda: connections.append(workers.connections_of_the_first())
        )

        assert (len(provider.requests), list(reconciliation.faults())) == (count + 1, [])
        return {
            "seconds": (ended_at - began_at).total_seconds(),
            "connections": max(connections),
            "memory_mb": memory_mb(worker),
            "worker_cpu_ms": (workers.cpu_seconds(worker) - warm_cpu) / count * 1000,
        }


@row(
    "waiting",
    "200 runs on one worker, each waiting 5 s on a model under one budget",
    target="10 s, 20 connections, 500 MB",
)
def waiting(bench):
    figures = bench.median("Synapse", partial(wait_together, bench, bench.size(200)))
    return Result(
        "**{seconds:.1f} s**, {connections:.0f} connections, {memory_mb:.0f} MB".format(**figures),
        met=figures["seconds"] <= 2 * WAIT_SECONDS and figures["connections"] <= 20 and figures["memory_mb"] <= 500,
        figures=figures,
    )
