"""One worker with 200 model calls in flight under one budget: `pytest tests/benchmarks/model_calls.py -s`."""

import threading
from pathlib import Path

import pytest

from ledger import reconciliation
from tests.benchmarks.bench import memory_mb
from tests.benchmarks.workers import cpu_seconds
from tests.support.ledger import make_budget
from tests.support.processes import wait_until
from tests.support.provider import Say, make_model
from workflows.models import Run

CALLS = 200


def all_ended():
    return not Run.objects.filter(status__in=Run.ACTIVE).exists()


@pytest.mark.parametrize("kind", ["openai", "anthropic", "google"])
def test_two_hundred_calls_at_once(processes, organization, provider, publish, start, kind):
    make_model(organization, provider, provider=kind)
    make_budget(organization, usd=100)
    version = publish(f"steps: [{{id: ask, model: {{model: default, prompt: {'word ' * 800}}}}}]")
    everyone = threading.Barrier(CALLS + 1)
    provider.script(Say("Warm."), lambda request: everyone.wait() >= 0 and Say("Done."))
    start(version)
    worker = processes.start("worker", "--concurrency", CALLS)
    wait_until(all_ended, interval=0.5)
    warm = cpu_seconds(worker)

    for _ in range(CALLS):
        start(version)
    provider.wait_for(CALLS + 1, timeout=240)
    files = len(list(Path(f"/proc/{worker.pid}/fd").iterdir()))
    everyone.wait()
    wait_until(all_ended, interval=0.5)

    print(
        f"\n{kind}: peak {memory_mb(worker):.0f} MB, {files} open files, "
        f"{(cpu_seconds(worker) - warm) / CALLS * 1000:.0f} ms of CPU a run after {warm:.1f} s to start"
    )
    assert (Run.objects.filter(outcome="ok").count(), list(reconciliation.faults())) == (CALLS + 1, [])
