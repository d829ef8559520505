"""One run whose loop asks a model for 20 items at a time."""

import time
from functools import partial

from ledger import reconciliation
from synapse import clock
from tests.benchmarks import workers
from tests.benchmarks.bench import memory_mb
from tests.benchmarks.rows import Result, row
from tests.support.ledger import make_budget
from tests.support.provider import Provider, Say, make_model
from workflows.runs import starting

AT_ONCE = 20
CLASSIFY = f"""
inputs: {{type: object, properties: {{tickets: {{type: array}}}}}}
steps:
  - id: sorted
    for_each: inputs.tickets
    max_concurrent: {AT_ONCE}
    on_error: continue
    model: {{model: default, prompt: "Classify: {{{{ item.text }}}}", max_tokens: 200}}
"""


def in_a_second(request):
    time.sleep(1)
    return Say("billing")


def classify(bench, count):
    with bench.synapse() as processes, Provider() as provider:
        provider.script(in_a_second)
        make_model(processes.organization, provider)
        make_budget(processes.organization, usd=100)
        start = partial(starting.start, workers.actor(processes), workers.publish(processes, CLASSIFY))
        [worker] = workers.start(processes)
        start(inputs={"tickets": [{"text": "Warm."}]})  # A worker imports the provider's SDK at its first call.
        workers.wait_for_completion(1)

        began_at, warm_cpu = clock.now(), workers.cpu_seconds(worker)
        start(inputs={"tickets": [{"text": "word " * 80}] * count})
        seconds = (workers.wait_for_completion(2, interval=0.1) - began_at).total_seconds()

        assert (len(provider.requests), list(reconciliation.faults())) == (count + 1, [])
        return {
            "seconds": seconds,
            "times_the_least": seconds / -(-count // AT_ONCE),
            "worker_cpu_ms": (workers.cpu_seconds(worker) - warm_cpu) / count * 1000,
            "memory_mb": memory_mb(worker),
        }


@row("parallel", "500 items, 20 at a time, each waiting 1 s on a model under one budget", target="1.3 times 25 s")
def parallel(bench):
    figures = bench.median("Synapse", partial(classify, bench, bench.size(500)))
    cell = "{seconds:.1f} s: **{times_the_least:.2f} times** the least possible, in {memory_mb:.0f} MB"
    return Result(cell.format(**figures), met=figures["times_the_least"] <= 1.3, figures=figures)
