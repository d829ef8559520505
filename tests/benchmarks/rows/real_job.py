"""The job that people really schedule: read an API, ask a model, and deliver its answer."""

import ssl
import subprocess
import sys
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace

import httpx2
import trustme

from ledger import reconciliation
from synapse.local import ports
from synapse.local.tether import Tethered
from tests.benchmarks import workers
from tests.benchmarks.bench import bytes_written
from tests.benchmarks.rows import Result, row
from tests.support.ledger import make_budget
from tests.support.processes import CHECKOUT
from tests.support.provider import make_model
from workflows.models import Connection

JOB = """
steps:
  - id: read
    http: {connection: shop, path: /orders}
  - id: ask
    model: {model: default, prompt: "Sum up: {{ steps.read.json | tojson }}", max_tokens: 300}
  - id: send
    deliver: {connection: hook, body: {text: "{{ steps.ask.text }}"}}
"""
RUNS = {"Synapse": 1500, "DBOS": 1500, "Temporal": 300}  # Each takes about half a minute.
DBOS_TUNING = ("--poll", 0.1, "--concurrency", 200, "--threads", 20)


@contextmanager
def services(tls_folder=None):
    """With a folder for their certificates, they speak TLS."""
    port, authority, pem = ports.unused(), None, []
    if tls_folder:
        issuer, authority, pem = trustme.CA(), tls_folder / "authority.pem", [tls_folder / "services.pem"]
        issuer.cert_pem.write_to_path(authority)
        issuer.issue_cert(ports.LOOPBACK).private_key_and_cert_chain_pem.write_to_path(*pem)
    command = [sys.executable, "-m", "tests.benchmarks.services", str(port), *map(str, pem)]
    process = Tethered(command, cwd=CHECKOUT, stdout=subprocess.PIPE)
    try:
        assert process.stdout.readline(), "The services did not start."
        yield SimpleNamespace(url=f"{'https' if authority else 'http'}://{ports.LOOPBACK}:{port}", authority=authority)
    finally:
        process.reap()


def as_received(outside, count):
    trusting = ssl.create_default_context(cafile=outside.authority)
    counts = httpx2.get(f"{outside.url}/counts", verify=trusting, trust_env=False).json()
    assert counts.pop("requests") == [count] * 3
    return counts


def on_synapse(bench, outside, count):
    with bench.synapse() as processes:
        connect = partial(Connection.objects.create, organization=processes.organization)
        connect(key="shop", kind="http", config={"url": outside.url})
        connect(key="hook", kind="webhook", config={"url": f"{outside.url}/hook"}, writes_need_approval=False)
        make_model(processes.organization, outside)
        make_budget(processes.organization, usd=100)
        version = workers.publish(processes, JOB)
        processes.env["SYNAPSE_EXTRA_CA_FILE"] = outside.authority
        workers.start(processes)
        size_before, _ = bytes_written()

        workers.enqueue(version, count)
        workers.wait_for_completion(count, interval=0.5)

        assert list(reconciliation.faults()) == []
        return {**as_received(outside, count), "bytes_a_run": (bytes_written()[0] - size_before) / count}


def on_a_peer(script, options, bench, outside, count):
    where = ["--services", outside.url, *(["--authority", outside.authority] if outside.authority else [])]
    figures = bench.peer_trial(script, "real_job", "-n", count, *where, *options)
    return as_received(outside, count) | {
        name: figures[name] for name in figures.keys() & {"bytes_a_run", "per_second"}
    }


def peers(bench):
    if not bench.peers:
        return {}
    found = {"DBOS": partial(on_a_peer, "bench_dbos", DBOS_TUNING)}
    if (temporal := bench.peers / "temporal/bin/temporal").exists():
        return found | {"Temporal": partial(on_a_peer, "bench_temporal", ("--temporal", temporal))}
    bench.say(f"Temporal is left out: there is no {temporal}.")
    return found


@row("real_job", "Runs a second that read an API, ask a model and deliver, one worker", target="DBOS's rate")
def real_job(bench):
    return compared(bench, services())


@row("real_job_tls", "The same with TLS to the three services", target="DBOS's rate")
def real_job_tls(bench):
    return compared(bench, services(tls_folder=bench.folder))


def compared(bench, running_services):
    systems = {"Synapse": on_synapse, **peers(bench)}
    with running_services as outside:
        measured = {
            name: bench.median(name, partial(trial, bench, outside, bench.size(RUNS[name])))
            for name, trial in systems.items()
        }
    text = "; ".join(
        f"{name} {each['per_second']:,.0f}, over {each['connections']:,.0f} connections, "
        f"storing {each['bytes_a_run'] / 1000:.1f} KB a run"
        for name, each in measured.items()
    )
    if not bench.peers:
        return Result(text, met=None, figures=measured)
    rates = {name: each["per_second"] for name, each in measured.items()}
    ratio = rates["Synapse"] / rates["DBOS"]
    return Result(f"{text}: **{ratio:.2f} times** DBOS's rate", ratio >= 1, measured, bars=rates, unit="more is better")
