"""A Synapse that is driven only from outside: by its commands and its HTTP API, under a clock that stands still."""

import json
import os
import re
import secrets
import subprocess
import sys
from contextlib import contextmanager, suppress
from datetime import datetime

import httpx2
import psycopg

from synapse.local import ports
from synapse.local.tether import Tethered
from tests.support.processes import PATIENCE_SECONDS, wait_until

# They guard nothing but the recorded databases, whose secrets and sessions need them.
KEYS = {
    "SECRET_KEY": "for-recorded-releases-" * 3,
    "SYNAPSE_ENCRYPTION_KEYS": "Zm9yLXJlY29yZGVkLXJlbGVhc2VzLW9ubHktMDAwMDA=",
    "SYNAPSE_METRICS_TOKEN": "for-recorded-releases",
}

_MAIN_WITH_A_STOPPED_CLOCK = """
import datetime, os, pathlib
import synapse.cli, synapse.clock

synapse.clock.now = lambda: datetime.datetime.fromisoformat(pathlib.Path(os.environ["CLOCK_FILE"]).read_text())
synapse.cli.main()
"""


class Installation:
    def __init__(self, checkout, database_url, folder):
        self.checkout, self.database_url, self.folder = checkout, database_url, folder
        self.launcher = _MAIN_WITH_A_STOPPED_CLOCK
        self.api_key = self.client = None
        self.env = {
            **{name: os.environ[name] for name in ("PATH", "LD_LIBRARY_PATH") if name in os.environ},
            **KEYS,
            "DATABASE_URL": database_url,
            "SYNAPSE_HOME": str(folder),
            "SYNAPSE_PRIVATE_NETWORKS": "127.0.0.0/8",
            "WEB_CONCURRENCY": "1",
            "CLOCK_FILE": str(folder / "clock"),
            "PYTHONPATH": str(checkout),
        }

    @property
    def now(self):
        return datetime.fromisoformat((self.folder / "clock").read_text())

    def set_clock(self, instant):
        (self.folder / "clock").write_text(instant)

    def run(self, *arguments):
        """Run a command, which must succeed, and return what it printed."""
        done = subprocess.run(**self._options(arguments), capture_output=True, text=True, timeout=PATIENCE_SECONDS)
        assert done.returncode == 0, f"{arguments}: {done.stdout}{done.stderr}"
        return done.stdout

    def work(self):
        self.run("worker", "--drain")

    @contextmanager
    def running(self, *arguments):
        """Keep a command running, and kill it when the block ends."""
        options = self._options(arguments)
        process = Tethered(options.pop("args"), **options)
        try:
            yield process
        finally:
            process.reap()

    @contextmanager
    def serving(self):
        address = f"{ports.LOOPBACK}:{ports.unused()}"
        with (
            self.running("web", "--bind", address, "--verbosity", "0") as web,
            httpx2.Client(base_url=f"http://{address}", timeout=PATIENCE_SECONDS, trust_env=False) as self.client,
        ):
            wait_until(lambda: web.poll() is not None or self._is_up())
            yield

    def call(self, method, route, body=None, *, key=None, headers=None):
        """Call a route under /api/v1/, which must succeed, and return its JSON."""
        headers = {"Authorization": f"Bearer {key or self.api_key}", **(headers or {})}
        answer = self.client.request(method, f"/api/v1/{route}", json=body, headers=headers)
        assert answer.is_success, f"{method} {route}: {answer.text}"
        return answer.json() if answer.content else None

    def get(self, route, **options):
        return self.call("GET", route, **options)

    def post(self, route, /, **body):
        return self.call("POST", route, body)

    def listed(self, route):
        return self.get(route)["results"]

    def scrape(self):
        return self.client.get("/metrics", headers={"Authorization": f"Bearer {KEYS['SYNAPSE_METRICS_TOKEN']}"}).text

    def sign_in(self, email, password):
        """Whether the admin's form lets this person in."""
        token = self.client.get("/admin/login/").cookies["csrftoken"]
        form = {"username": email, "password": password, "csrfmiddlewaretoken": token}
        return self.client.post("/admin/login/", data=form).is_redirect

    def sql(self, statement, params=None):
        with psycopg.connect(self.database_url, autocommit=True) as database:
            cursor = database.execute(statement, params)
            return cursor.fetchall() if cursor.description else None

    def count_rows(self):
        tables = self.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public' ORDER BY 1")
        return dict(self.sql(" UNION ALL ".join(f"SELECT '{name}', count(*) FROM {name}" for [name] in tables)))

    def _options(self, arguments):
        return {"args": [sys.executable, "-c", self.launcher, *arguments], "cwd": self.checkout, "env": self.env}

    def _is_up(self):
        with suppress(httpx2.ConnectError):
            return self.client.get("/metrics")
        return False


@contextmanager
def new_database(server, *, template="template1"):
    name = f"release_{secrets.token_hex(4)}"
    with psycopg.connect(server.url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        try:
            yield f"{server.url.rpartition('/')[0]}/{name}"
        finally:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


def with_ports(value, replacements):
    """A JSON value in which each port of a loopback address or an email connection is replaced, old by new."""
    port = re.compile(r'(127\.0\.0\.1:|"port": )(\d+)')
    return json.loads(
        port.sub(lambda found: f"{found[1]}{replacements.get(int(found[2]), found[2])}", json.dumps(value))
    )
