"""Shared harness, so that every peer is timed by the same code.

Each repetition creates its own scratch database (the role needs CREATEDB) and
drops it afterwards. Child processes are the calling script, re-run with the
same arguments plus --role. Progress goes to stderr; stdout is one JSON line.
"""

import argparse
import contextlib
import json
import os
import random
import signal
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from importlib.metadata import version
from pathlib import Path
from urllib.parse import urlsplit

import psutil

ZONE = "America/New_York"
START_SECONDS = 150


def parser(doc, modes):
    p = argparse.ArgumentParser(description=doc, formatter_class=argparse.RawTextHelpFormatter)
    p.add_argument("mode", choices=modes)
    p.add_argument("--db-url", required=True, help="postgresql://user@host:port/db")
    p.add_argument("--redis-url", help="redis://host:port/0 (Celery only)")
    p.add_argument("-n", type=int, default=1000, help="schedules, jobs or samples")
    p.add_argument("--workers", type=int, default=1, help="worker processes")
    p.add_argument("--repeat", type=int, default=3)
    p.add_argument("--retries", type=int, default=2, help="runs to redo if unrelated processes used over 0.25 cores")
    p.add_argument("--timeout", type=float, default=150)
    p.add_argument("--crash", action="store_true", help="burst: then SIGKILL the scheduler, restart it and count again")
    for hidden in ("--role", "--scratch-url", "--dir", "--due"):
        p.add_argument(hidden, help=argparse.SUPPRESS)
    return p


def foreign_cpu():
    """(now, CPU seconds used so far by all but this benchmark and the servers)."""
    me = psutil.Process()
    mine = {p.pid for p in (me, *me.children(recursive=True))}
    ours = sum(
        sum(p.info["cpu_times"][:4])
        for p in psutil.process_iter(["name", "cpu_times"])
        if p.info["cpu_times"] and (p.pid in mine or p.info["name"] in ("postgres", "redis-server"))
    )
    total = psutil.cpu_times()
    return time.time(), total.user + total.nice + total.system - ours


def other_cores(since):
    """Cores that unrelated processes kept busy since a foreign_cpu() reading."""
    now = foreign_cpu()
    return max(0, (now[1] - since[1]) / (now[0] - since[0]))


class Trial:
    """One repetition: a scratch database, a scratch folder and its children."""

    def __init__(self, args):
        self.args, self.children = args, []

    def __enter__(self):
        import psycopg

        self.name = "peerbench_" + uuid.uuid4().hex[:10]
        self.admin = psycopg.connect(self.args.db_url, autocommit=True)
        self.admin.execute(f"CREATE DATABASE {self.name}")
        self.url = urlsplit(self.args.db_url)._replace(path="/" + self.name).geturl()
        self.db = psycopg.connect(self.url, autocommit=True)
        self.tmp = tempfile.TemporaryDirectory(prefix="peerbench_")
        self.dir = Path(self.tmp.name)
        return self

    def __exit__(self, *exc):
        self.kill()
        self.db.close()
        self.admin.execute(f"DROP DATABASE {self.name} WITH (FORCE)")
        self.admin.close()
        self.tmp.cleanup()

    def scalar(self, sql):
        return self.db.execute(sql).fetchone()[0]

    def spawn(self, role, due=0):
        cmd = [
            sys.executable,
            *sys.argv,
            "--role",
            role,
            "--scratch-url",
            self.url,
            "--dir",
            str(self.dir),
            "--due",
            str(due),
        ]
        child = subprocess.Popen(cmd, stdout=sys.stderr, start_new_session=True)
        self.children.append(child)
        return child

    def run(self, role, due=0):
        if self.spawn(role, due).wait(START_SECONDS):
            raise RuntimeError(f"{role} failed")

    def start(self, role, count=1, due=0):
        """Start children, wait until all have called ready(), then release them."""
        children = [self.spawn(role, due) for _ in range(count)]
        deadline = time.time() + START_SECONDS
        while not all((self.dir / f"ready{c.pid}").exists() for c in children):
            if time.time() > deadline or any(c.poll() for c in children):
                raise RuntimeError(f"{role} did not start")
            time.sleep(0.01)
        (self.dir / "go").touch()
        return children

    def kill(self):
        for child in self.children:
            if child.poll() is None:
                os.killpg(child.pid, signal.SIGKILL)
                child.wait()

    def marks(self):
        path = self.dir / "marks"
        lines = path.read_text().split("\n")[:-1] if path.exists() else []
        return [(int(key), float(at)) for key, at in map(str.split, lines)]

    def wait_for(self, count, since, every=0.02, sample=lambda: None):
        """Poll until count() reaches N. Returns the time it did, or None."""
        while time.time() < since + self.args.timeout:
            if count() >= self.args.n:
                return time.time()
            sample()
            time.sleep(every)
        return None

    def burst(self, due, count, distinct):
        """Time from `due` until N jobs are visible from another connection."""
        began = time.time()
        proc = psutil.Process(self.start("scheduler", due=due)[0].pid)
        startup = time.time() - began
        if time.time() > due - 0.5:
            raise RuntimeError("scheduler was not ready before the due instant")
        time.sleep(max(0, due - 0.2 - time.time()))
        if count():
            raise RuntimeError("jobs were enqueued before the due instant")
        cpu = foreign_cpu()
        rss = [proc.memory_info().rss]
        end = self.wait_for(count, due, sample=lambda: rss.append(proc.memory_info().rss))
        noise = other_cores(cpu)
        if end:
            time.sleep(1)  # let any duplicates arrive
        else:
            self.kill()
        total, unique = count(), distinct()
        out = {
            "seconds": end and end - due,
            "gave_up": not end,
            "enqueued": total,
            "missing": self.args.n - unique,
            "duplicates": total - unique,
            "rss_idle_mb": rss[0] / 2**20,
            "rss_peak_mb": max(rss) / 2**20,
            "startup_s": startup,
            "other_cores": noise,
        }
        if self.args.crash:
            self.kill()
            self.start("scheduler", due=due)
            time.sleep(10)
            self.kill()
            out["duplicates_after_crash"] = count() - distinct()
        return out

    def drain(self, completed, workers=None):
        """Rate from the first job body starting until all N are recorded as done."""
        self.start("worker", workers or self.args.workers)
        cpu = foreign_cpu()
        end = self.wait_for(completed, time.time(), every=0.03)
        noise = other_cores(cpu)
        marks = self.marks()
        unique = len(dict(marks))
        return {
            "per_second": end and self.args.n / (end - min(at for _, at in marks)),
            "missing": self.args.n - unique,
            "duplicates": len(marks) - unique,
            "other_cores": noise,
        }

    def latency(self, enqueue):
        """One job every 10-40 ms to an idle worker, after five warm-up jobs."""
        self.start("worker")
        time.sleep(1.5)
        sent, cpu = {}, foreign_cpu()
        for key in range(-5, self.args.n):
            before = time.time()
            enqueue(key)
            sent[key] = before, time.time()
            time.sleep(random.uniform(0.01, 0.04))
        self.wait_for(lambda: len(self.marks()) - 5, time.time())
        out = {"other_cores": other_cores(cpu)}
        for i, origin in enumerate(("call", "commit")):  # commit = enqueue returned
            ms = [(at - sent[key][i]) * 1e3 for key, at in self.marks() if key >= 0]
            cuts = statistics.quantiles(ms, n=100, method="inclusive")
            out[f"from_{origin}_p50_ms"], out[f"from_{origin}_p99_ms"] = cuts[49], cuts[98]
        return out


def ready(args):
    """In a child: report readiness and wait to be released."""
    Path(args.dir, f"ready{os.getpid()}").touch()
    while not Path(args.dir, "go").exists():
        time.sleep(0.002)


def marker(folder):
    """The no-op job body: append 'key start-time' to a file (no fsync)."""
    fd = os.open(Path(folder, "marks"), os.O_WRONLY | os.O_APPEND | os.O_CREAT)

    def mark(key):
        os.write(fd, f"{key} {time.time()}\n".encode())

    return mark


def django_database(url, **extra):
    from psycopg.conninfo import conninfo_to_dict

    parts = conninfo_to_dict(url)
    return {
        "ENGINE": "django.db.backends.postgresql",
        "NAME": parts["dbname"],
        **{key.upper(): parts.get(key, "") for key in ("user", "password", "host", "port")},
        **extra,
    }


def main(args, peer, packages, measure):
    """Repeat measure(trial) and print [median, min, max] of every number."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # still clean up
    runs, discarded = [], 0
    while len(runs) < args.repeat:
        with Trial(args) as trial:
            cpu = foreign_cpu()
            run = measure(trial)
            run.setdefault("other_cores", other_cores(cpu))
        print(run, file=sys.stderr)
        if run["other_cores"] > 0.25 and discarded < args.retries:
            discarded += 1
        else:
            runs.append(run)
    summary = {}
    for key in runs[0]:
        values = [run[key] for run in runs]
        with contextlib.suppress(TypeError):  # None: gave up
            values = [round(f(values), 3) for f in (statistics.median, min, max)]
        summary[key] = values
    private = {"db_url", "redis_url", "role", "scratch_url", "dir", "due"}
    print(
        json.dumps(
            {
                "peer": peer,
                "versions": {p: version(p) for p in packages},
                "args": {k: v for k, v in vars(args).items() if k not in private},
                "discarded_as_noisy": discarded,
                "median_min_max": summary,
            }
        )
    )
