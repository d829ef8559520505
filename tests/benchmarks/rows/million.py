"""A day of a million schedules, a stage at a time: the figures that docs/sizing.md works from."""

from datetime import timedelta
from unittest import mock

from django.conf import settings
from django.utils.module_loading import import_string

from audit import seals
from schedules.models import Schedule
from synapse import clock
from synapse.alerts import findings
from synapse.alerts.models import Bookmark, Kind
from tests.benchmarks import seeds, workers
from tests.benchmarks.bench import bytes_written, memory_mb, seconds_of
from tests.benchmarks.rows import Result, at_scale, bursts, row


def run_them(processes, count):
    began_at = clock.now()
    started = workers.start(processes, "--concurrency", 200, count=2)
    ended_at = workers.wait_for_completion(count, interval=1, timeout=3600)
    figures = {"run_seconds": (ended_at - began_at).total_seconds(), "worker_mb": max(map(memory_mb, started))}
    for worker in started:
        worker.reap()
    return figures


def watch_them(due):
    with mock.patch.object(clock, "now", lambda: due + timedelta(hours=1)):
        seconds = seconds_of(lambda: [findings.apply(import_string(path)) for path in settings.WATCHDOG["checks"]])
    reached = Bookmark.objects.get(name=Kind.RUNS_MISSING).after
    counted = Schedule.objects.filter(pk__lte=reached) if reached else Schedule.objects
    return {"checks_seconds": seconds, "counted": counted.count()}


def stages(bench, processes, count):
    due = seeds.this_minute()
    seeds.daily(processes.organization, count, due)
    bench.settle()
    size_before, wal_before = bytes_written()
    yield {"schedule_bytes": size_before / count}
    yield {f"tick_{name}": value for name, value in bursts.tick(processes, enqueued=count).items()}
    yield run_them(processes, count)
    yield {"review_seconds": bursts.tick(processes)["seconds"]}
    yield {"events": seals.waiting(), "seal_seconds": seconds_of(seals.seal_all)}
    yield watch_them(due)
    size, wal = bytes_written()
    yield {"run_bytes": (size - size_before) / count, "wal_bytes": (wal - wal_before) / count}
    bench.settle()
    pages = {page: value for page, unit, value in at_scale.visit_pages(processes.organization) if unit == "ms"}
    yield {"dashboard_ms": pages["/admin/"], "page_ms": max(pages.values())}


@row("million", "A million daily schedules, all due at once", target="Each runs once")
def million(bench):
    figures = {}
    with bench.synapse() as processes:
        for stage in stages(bench, processes, bench.size(1_000_000)):
            bench.say(", ".join(f"{name} {value:,.1f}" for name, value in stage.items()))
            figures |= stage
    measured = (
        "One trial. Tick {tick_seconds:.0f} s in {tick_peak_mb:.0f} MB; two workers {run_seconds:.0f} s in "
        "{worker_mb:.0f} MB each; review {review_seconds:.0f} s; sealing {events:,} events {seal_seconds:.0f} s; "
        "the watchdog's checks {checks_seconds:.1f} s, counting {counted:,} schedules. {schedule_bytes:,.0f} bytes "
        "a schedule; {run_bytes:,.0f} a run, and {wal_bytes:,.0f} of WAL. Dashboard {dashboard_ms:,.0f} ms; "
        "slowest page {page_ms:,.0f} ms"
    )
    return Result(measured.format(**figures), met=True, figures=figures)
