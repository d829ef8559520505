"""What should cost the same however much the database holds. Sizes take turns, so that both meet the same noise."""

import statistics

from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from schedules import tick
from schedules.models import Schedule
from tests.benchmarks import seeds
from tests.benchmarks.bench import seconds_of
from tests.benchmarks.rows import Result, row
from tests.support.accounts import api_client, make_member

PAGES = (
    "/admin/",
    "/admin/schedules/schedule/",
    "/admin/schedules/schedule/{schedule}/change/",
    "/admin/workflows/run/",
    "/admin/workflows/run/?status__exact=failed",
    "/admin/workflows/workflow/",
    "/admin/audit/event/",
    "/api/v1/schedules/",
    "/api/v1/schedules/{schedule}/history/",
    "/api/v1/runs/",
    "/api/v1/runs/?status=failed",
    "/api/v1/runs/?status=waiting",
    "/api/v1/runs/?outcome=partial",
    "/api/v1/runs/?since=2100-01-01T00:00:00Z",
    "/api/v1/runs/?schedule={schedule}",
    "/api/v1/audit-events/",
)
# No index answers these, and they match nothing, so each reads a whole table.
SEARCHES = ("/admin/schedules/schedule/?q=nothing", "/api/v1/runs/?status=queued")


def median_ms(work, times):
    """After one call to warm caches."""
    work()
    return 1000 * statistics.median(seconds_of(work) for _ in range(times))


@row(
    "idle",
    "A tick with nothing due, among 100,000 schedules and 5 million history rows",
    target="Within twice an empty database's; the process within 1.5 times a bare Django command",
)
def idle(bench):
    def trial():
        bench.kept(seeds.aged, 0)
        empty = median_ms(tick.run, 100)
        processes = bench.kept(seeds.aged, bench.size(100_000))
        return {
            "empty_ms": empty,
            "full_ms": median_ms(tick.run, 100),
            "bare_ms": median_ms(lambda: succeed(processes.python("tests/benchmarks/bare_command.py")), 3),
            "process_ms": median_ms(lambda: succeed(processes.start("scheduler_tick")), 3),
        }

    figures = bench.median("Synapse", trial)
    empty, full, bare, process = figures.values()
    return Result(
        f"{full:.1f} ms: {full / empty:.1f} times an empty database's. "
        f"The whole process takes {process / 1000:.2f} s: {process / bare:.2f} times a bare command",
        full <= 2 * empty and process <= 1.5 * bare,
        figures,
    )


def succeed(process):
    code = process.wait()  # With a timeout, Popen polls only every 50 ms.
    process.reap()
    assert code == 0, process.output


@row(
    "lists",
    "Dashboard, admin and API lists at 100,000 schedules and a million runs",
    target="A fixed number of queries, within twice the time at a hundredth of the size",
)
def lists(bench):
    def trial():
        figures = {}
        for size, count in (("small", 1000), ("full", 100_000)):
            organization = bench.kept(seeds.aged, bench.size(count)).organization
            figures |= {f"{page} {size} {unit}": value for page, unit, value in visit_pages(organization)}
        return figures

    figures = bench.median("Synapse", trial)
    ratios = {page: figures[f"{page} full ms"] / figures[f"{page} small ms"] for page in PAGES}
    growing = [page for page in PAGES if figures[f"{page} full queries"] > figures[f"{page} small queries"]]
    worst = max(ratios, key=ratios.get)
    search = max(figures[f"{page} full ms"] for page in SEARCHES)
    return Result(
        f"{len(PAGES)} pages, {len(growing) or 'none'} with more queries. "
        f"The slowest takes {max(figures[f'{page} full ms'] for page in PAGES):.0f} ms; "
        f"the worst ratio is {ratios[worst]:.1f}, for `{worst}`. "
        f"{len(SEARCHES)} searches with no index take up to {search:.0f} ms",
        ratios[worst] <= 2 and not growing,
        figures,
    )


def visit_pages(organization):
    member = make_member(organization, "admin")
    api, browser, schedule = api_client(member), Client(), Schedule.objects.earliest("pk").pk
    browser.force_login(member.user, backend="django.contrib.auth.backends.ModelBackend")
    for page in PAGES + SEARCHES:

        def get(page=page):
            response = (api if page.startswith("/api/") else browser).get(page.format(schedule=schedule))
            assert response.status_code == 200, (page, response.status_code)

        yield page, "ms", median_ms(get, 5)
        with CaptureQueriesContext(connection) as queries:
            get()
        yield page, "queries", len(queries)
