"""One trial: start the processes, inflict the faults, let the work settle, and ask the checker."""

import secrets
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import count

from synapse.local import ports
from synapse.local.postgres import Postgres
from tests.faults import checker, faults, receivers
from tests.faults.child import Child
from tests.faults.faults import eventually
from tests.faults.site import Site
from tests.support.full_disk import FullDisk
from tests.support.redis import RedisServer
from tests.support.stalling_proxy import StallingProxy

_BEHIND = "SELECT 1 FROM schedules_schedule WHERE name <> 'broken' AND next_run_at <= %s AND deferred_reason = ''"
_UNSETTLED = """
SELECT 1 FROM workflows_run WHERE finished_at IS NULL
UNION ALL SELECT 1 FROM workflows_delivery WHERE status IN ('sending', 'unknown')
"""

WORKER = ("worker", "--concurrency=8", "--grace=2")

_numbers = count(1)


@dataclass
class Plan:
    schedules: dict  # How many each organization has of each workflow.
    faults: list
    seconds: float  # Over which the faults are spread.
    occurrences: int  # The clocks go on until there are this many.
    speed: float = 30
    workers: int = 2
    lease_seconds: int = 3
    seed: int = 1
    without: str = ""


class Database:
    """A server with fsync on, and a migrated database that each trial copies."""

    def __init__(self, folder):
        self._server = Postgres(folder / "postgres", ports.unused(), secrets.token_hex(), {"max_connections": "200"})
        self._running = ExitStack()
        self.site = Site(folder, self._server.url)

    def start(self):
        self._process = self._running.enter_context(self._server.running())

    def stop(self, number=signal.SIGINT):
        """SIGQUIT is a crash: no checkpoint is written, and the next start recovers from the log."""
        self._process.stop_signal = number
        self._running.close()

    def create(self, name, template="template1"):
        self.site.sql(f"CREATE DATABASE {name} TEMPLATE {template}")
        return f"{self._server.url.rpartition('/')[0]}/{name}"


@contextmanager
def database(folder):
    server = Database(folder)
    server.start()
    try:
        Child(Site(folder, server.create("migrated")), "migrate", "migrate").finish()
        yield server
    finally:
        server.stop()


class Trial:
    def __init__(self, postgres, plan, folder):
        self.postgres, self.plan, self.redis = postgres, plan, RedisServer(folder)
        url = postgres.create(f"trial_{next(_numbers)}", template="migrated")
        self.site = Site(folder, url, self.redis.url, plan.lease_seconds, plan.speed, without=plan.without)

    def run(self):
        """Returns the checker's verdict."""
        site, plan = self.site, self.plan
        with ExitStack() as self._stack:
            self.redis.start()
            self._stack.callback(self.redis.kill)
            self.services, addresses = self._stack.enter_context(receivers.listening(site, plan.seed))
            Child(site, "workload", "tests.faults.workload:create", plan.schedules, *addresses).finish()
            self.disk = self._stack.enter_context(FullDisk(site.database_url))
            self.proxy = self._stack.enter_context(StallingProxy(site.database_url))
            site.began = time.time()
            self.workers = [self._start(f"worker-{n}", *WORKER) for n in range(plan.workers)]
            self.clocks = [self._start(f"clock-{n}", "scheduler_tick", "--every=1s") for n in range(2)]
            others = [
                self._start("watchdog", "watchdog", "--every=5s"),
                self._start("person", "tests.faults.person:attend", plan.seed),
            ]
            with ThreadPoolExecutor(len(faults.KINDS)) as pool:
                list(pool.map(self._inflict, faults.lanes(plan.faults, plan.seed, plan.seconds)))
            self._await("the clocks to make enough occurrences", self._has_enough, plan.seconds * 10)
            calm = site.now()
            self._await("the clocks to catch up", lambda: not site.sql(_BEHIND, [calm]))
            for child in self.workers + self.clocks + others:
                if not child.process.is_alive():
                    site.note("stuck", what=f"{child.name} exited by itself")
            self._stop_the_clocks()
            self._await("every run to end", lambda: not site.sql(_UNSETTLED))
            for worker in self.workers:
                worker.signal(signal.SIGTERM)
            self._await("the workers to stop", lambda: not any(each.process.is_alive() for each in self.workers))
        return checker.check(site)

    def _start(self, name, *command):
        """The first worker and the first clock reach the database through the proxy that can stall."""
        site = replace(self.site, database_url=self.proxy.url) if name.endswith("-0") else self.site
        child = Child(site, name, *command)
        self._stack.callback(child.kill)
        return child

    def _stop_the_clocks(self):
        """The other clock would hide it if the one behind the proxy had never got over a stall."""
        behind_the_proxy, other = self.clocks
        other.kill()
        if any(fault.action == "stall" for fault in self.plan.faults):
            later = self.site.now() + timedelta(minutes=1)
            self._await("the stalled clock to tick", lambda: not self.site.sql(_BEHIND, [later]))
        behind_the_proxy.kill()

    def _inflict(self, lane):
        for start, fault, pick in lane:
            time.sleep(max(0, self.site.began + start - time.time()))
            faults.inflict(self, fault, pick)

    def _has_enough(self):
        return self.site.sql("SELECT count(*) FROM schedules_occurrence")[0][0] >= self.plan.occurrences

    def _await(self, what, condition, extra_seconds=0):
        if not eventually(condition, faults.PATIENCE_SECONDS + extra_seconds):
            self.site.note("stuck", what=f"waited in vain for {what}")
