import subprocess

import psycopg
import pytest

from audit import seals
from synapse.local import binaries
from tests.support.ledger import make_budget, spend


@pytest.fixture
def restore(postgres_server, database_url):
    def into_a_new_database():
        url = f"{database_url.rpartition('/')[0]}/restored"
        with binaries.located() as programs:
            dump = subprocess.check_output([programs / "pg_dump", "--format=custom", database_url])
            subprocess.run([programs / "pg_restore", "--exit-on-error", "--dbname", url], input=dump, check=True)
        return url

    with psycopg.connect(postgres_server.url, autocommit=True) as server:
        server.execute("CREATE DATABASE restored")
        yield into_a_new_database
        server.execute("DROP DATABASE restored WITH (FORCE)")


def test_after_a_dump_and_restore_the_chain_verifies_and_grows_and_the_ledger_reconciles(
    processes, restore, organization, enabled, tick_at, tmp_path
):
    enabled()
    make_budget(organization, usd=10)
    spend(organization, 1.5)
    seals.seal_all()
    kept = seals.head_of(organization.pk)
    tick_at("09:00")  # One event is dumped before it is sealed.

    restored = {"DATABASE_URL": restore(), "PGTZ": "Asia/Kathmandu"}
    reconciling = processes.start("ledger_reconcile", env=restored)
    processes.run("audit_export", "--output", tmp_path / "trail", env=restored)
    offline = dict.fromkeys(["DATABASE_URL", "SECRET_KEY", "SYNAPSE_ENCRYPTION_KEYS"])
    checks = [
        processes.start("audit_verify", "--head", kept, env=restored),
        processes.start("audit_verify", tmp_path / "trail", "--head", kept, env=offline),
    ]

    assert [each.finish() for each in (reconciling, *checks)] == [0, 0, 0]
    assert all(f"All {kept.position + 1} sealed events are intact" in each.printed for each in checks)
    with psycopg.connect(restored["DATABASE_URL"]) as copy:
        assert copy.execute("SELECT sum(nano_usd) FROM ledger_entry").fetchone() == (1_500_000_000,)
        with pytest.raises(psycopg.errors.RaiseException):
            copy.execute("DELETE FROM audit_event")
