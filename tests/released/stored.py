"""Dump a release's database, and restore it beside this test's own servers."""

import json
import re
import subprocess
from contextlib import contextmanager

from synapse.local import binaries
from tests.released import outside
from tests.released.installation import Installation, new_database, with_ports

_SETTLE_REAL_TIMES = """
    UPDATE workflows_run SET lease_expires_at = '2000-01-01Z' WHERE lease_expires_at IS NOT NULL;
    UPDATE workflows_delivery SET deadline = '2000-01-01Z' WHERE deadline IS NOT NULL;
    UPDATE ledger_reservation SET expires_at = '2000-01-01Z';
    UPDATE django_session SET expire_date = '2999-01-01Z';
"""
# psql's own commands, and a setting that PostgreSQL 15 and 16 lack.
_NOT_PORTABLE = re.compile(r"^(\\(un)?restrict |SET transaction_timeout ).*\n", re.MULTILINE)


def settle_real_times(synapse):
    """A few times are on the real clock. Put them where they are past, or to come, on any date that a test runs."""
    synapse.sql(_SETTLE_REAL_TIMES)


def dump(synapse):
    """Plain SQL, which any PostgreSQL from 15 on runs without a client program."""
    with binaries.located() as programs:
        command = [programs / "pg_dump", "--no-owner", "--no-privileges", "--rows-per-insert=100", synapse.database_url]
        return _NOT_PORTABLE.sub("", subprocess.check_output(command, text=True))


@contextmanager
def restored(release, checkout, server, folder, *, copy_of=None):
    """Yield an installation of `checkout` on the release's database, not yet migrated, and the servers it calls.

    Given `copy_of`, an installation that has the release's data already, it starts from that one's database instead.
    """
    template = copy_of.database_url.rpartition("/")[2] if copy_of else "template1"
    facts = release.read("installation")
    with new_database(server, template=template) as url, outside.serving() as servers:
        synapse = Installation(checkout, url, folder)
        synapse.api_key = facts["api_key"]
        synapse.set_clock(facts["clock"])
        if not copy_of:
            synapse.sql(release.unpack("database.sql"))
        _point_at(synapse, dict(zip(facts["ports"], servers.ports, strict=True)))
        yield synapse, servers


def _point_at(synapse, ports):
    """An approval covers its content and its connection's revision, so it holds when only the port is rewritten."""
    for table in ("workflows_connection", "alerts_alertchannel"):
        for pk, config in synapse.sql(f"SELECT id, config FROM {table}"):
            synapse.sql(f"UPDATE {table} SET config = %s WHERE id = %s", [json.dumps(with_ports(config, ports)), pk])
