"""Scheduled runs, with two real workers at default settings, while a service is down or limits them. In real time."""

import time
from collections import Counter
from datetime import timedelta
from functools import partial
from unittest import mock

from ledger import reconciliation
from ledger.models import Entry
from schedules import lifecycle
from synapse import clock
from synapse.accounts.models import Tenant
from tests.benchmarks import seeds, workers
from tests.benchmarks.rows import Result, row
from tests.support.http import HttpServer, Reply
from tests.support.limiters import Bucket, FixedWindow
from tests.support.provider import Provider, Say, make_model
from tests.support.smtp import SmtpServer
from workflows.models import Connection, Run

ASK = "steps: [{id: ask, model: {model: default, prompt: Hello}}]"
MAIL = "steps: [{id: send, deliver: {connection: mail, to: [a@example.com, b@example.com], subject: Hi, body: Hi}}]"
POSTS = "steps: [{id: post, for_each: 'range(%d) | list', http: {connection: api, method: POST, path: /notes}}]"
OUTAGE_SECONDS = 120
GREYLIST_SECONDS = 300


def fire(processes, document, count=1):
    """Start two workers, and have a real tick find so many daily schedules due."""
    version, due = workers.publish(processes, document), seeds.this_minute()
    values = {"workflow": version.workflow, "cron": f"{due.minute} {due.hour} * * *", "timezone": "UTC"}
    with mock.patch.object(clock, "now", lambda: due - timedelta(minutes=1)):
        for number in range(count):
            lifecycle.create(workers.actor(processes), {"name": f"Report {number}", "enabled": True, **values})
    workers.start(processes, count=2)
    processes.run("scheduler_tick")


def connect(processes, key, kind, config):
    Connection.objects.create(
        organization=processes.organization, key=key, kind=kind, config=config, writes_need_approval=False
    )


def outage(bench, count):
    with bench.synapse() as processes, Provider() as provider:
        make_model(processes.organization, provider)
        provider.script(Reply(503))
        fire(processes, ASK, count)
        provider.wait_for(1, timeout=120)
        time.sleep(OUTAGE_SECONDS)
        provider.script(Say("Back."))
        while_down, back_at = len(provider.requests), clock.now()
        ended_at = workers.wait_for_completion(count, interval=0.5)
        assert list(reconciliation.faults()) == []
        return {"requests_while_down": while_down, "seconds_after": (ended_at - back_at).total_seconds()}


def fallback(bench, count):
    with bench.synapse() as processes, Provider() as provider, Provider() as backup:
        make_model(processes.organization, provider)
        make_model(processes.organization, backup, "backup")
        provider.script(Reply(503))
        backup.script(Say("From the backup."))
        fire(processes, ASK.replace("prompt:", "fallback: [backup], prompt:"), count)
        workers.wait_for_completion(count, interval=0.5)
        entries = Counter(Entry.objects.values_list("model", "kind"))
        assert entries["backup", "settled"] == len(backup.requests) == count
        assert entries["default", "released"] >= len(provider.requests)
        return {"runs_that_waited": Run.objects.filter(attempt__gt=1).count(), "refused": len(provider.requests)}


class Greylist(SmtpServer):
    def __init__(self):
        super().__init__()
        self.first_seen, self.refused = {}, 0

    async def handle_RCPT(self, server, session, envelope, address, options):
        if time.monotonic() - self.first_seen.setdefault(address, time.monotonic()) < GREYLIST_SECONDS:
            self.refused += 1
            return "450 4.2.0 Greylisted"
        return await super().handle_RCPT(server, session, envelope, address, options)


def greylist(bench):
    with bench.synapse() as processes, Greylist() as server:
        connect(processes, "mail", "email", server.config)
        fire(processes, MAIL)
        workers.wait_for_completion(1, interval=0.5)
        assert sorted(server.recipients) == ["a@example.com", "b@example.com"]
        return {"seconds": time.monotonic() - min(server.first_seen.values()), "refused": server.refused}


def limited_tenants(bench, count, limiter):
    with bench.synapse() as processes, Provider() as provider:
        limited = limiter(60, per=60)
        make_model(processes.organization, provider)
        provider.script(limited.before(Say("Hello.")))
        Tenant.objects.bulk_create(Tenant(organization=processes.organization, key=f"t{n}") for n in range(count))
        fire(processes, f"scope: tenant\nfan_out: {{}}\n{ASK}")
        workers.wait_for_completion(count + 1, interval=0.5)
        return against_the_least(limited, count)


def limited_posts(bench, count, limiter):
    with bench.synapse() as processes, HttpServer() as server:
        limited = limiter(60, per=60)
        server.on("/notes", limited.before(Reply()))
        connect(processes, "api", "http", {"url": server.url})
        fire(processes, POSTS % count)
        workers.wait_for_completion(1, interval=0.5)
        return against_the_least(limited, count)


def against_the_least(limited, count):
    assert len(limited.accepted) == count
    seconds = limited.accepted[-1] - limited.accepted[0]
    return {"times_the_least": seconds / limited.least_seconds(count), "refused": len(limited.refused)}


@row("outage", "300 daily runs through two minutes of 503s", target="All complete; under 50 requests while it is down")
def outage_row(bench):
    alone = bench.median("One model", partial(outage, bench, bench.size(300)))
    with_fallback = bench.median("With a fallback", partial(fallback, bench, bench.size(300)))
    return Result(
        "**{requests_while_down:.0f} requests** while down; all done {seconds_after:.0f} s after. ".format(**alone)
        + "With a fallback, {runs_that_waited:.0f} runs wait".format(**with_fallback),
        met=alone["requests_while_down"] < 50 and not with_fallback["runs_that_waited"],
        figures={"alone": alone, "with_fallback": with_fallback},
    )


@row("greylist", "A mail to two recipients behind a five-minute greylist", target="Both arrive, once")
def greylist_row(bench):
    figures = bench.median("Synapse", partial(greylist, bench))
    return Result("Sent after **{seconds:.0f} s** and {refused:.0f} refusals".format(**figures), True, figures)


def at_the_limit(trial, bench):
    figures = {
        name: bench.median(name, partial(trial, bench, max(bench.size(300), 61), limiter))
        for name, limiter in {"each minute": FixedWindow, "refilled evenly": Bucket}.items()
    }
    cell = "{}: **{times_the_least:.2f} times** the least time, {refused:.0f} refusals"
    return Result(
        "; ".join(cell.format(name, **each) for name, each in figures.items()),
        met=all(each["times_the_least"] <= 1.3 and each["refused"] < 30 for each in figures.values()),
        figures=figures,
    )


AT_THE_LIMIT = "At most 1.3 times the least time, and under 30 refusals"
row("limited_tenants", "300 tenants ask a model that takes 60 requests a minute", target=AT_THE_LIMIT)(
    partial(at_the_limit, limited_tenants)
)
row("limited_posts", "A loop of 300 POSTs to an API that takes 60 a minute", target=AT_THE_LIMIT)(
    partial(at_the_limit, limited_posts)
)
