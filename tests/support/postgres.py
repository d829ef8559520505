"""A throwaway PostgreSQL server for each pytest process, started by the first test that needs the database."""

import secrets
import tempfile
from pathlib import Path

import pytest
from django.db import connection
from django.db.backends.postgresql.operations import DatabaseOperations

from synapse.local import ports
from synapse.local.postgres import Postgres

THROWAWAY = {"fsync": "off", "full_page_writes": "off", "max_connections": "300"}


@pytest.fixture(scope="session")
def postgres_server():
    with tempfile.TemporaryDirectory(prefix="synapse-test-postgres-") as folder:
        server = Postgres(Path(folder) / "postgres", ports.unused(), secrets.token_hex(), THROWAWAY)
        with server.running():
            yield server


@pytest.fixture(scope="session")
def flush_past_triggers():
    """Append-only tables refuse TRUNCATE, which is how Django empties the database after a transactional test."""
    flush = DatabaseOperations.execute_sql_flush
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            DatabaseOperations,
            "execute_sql_flush",
            lambda self, statements: flush(self, ["SET LOCAL session_replication_role = replica", *statements]),
        )
        yield


@pytest.fixture(scope="session")
def django_db_modify_db_settings(postgres_server, flush_past_triggers):
    """pytest-django's hook, which runs just before it creates the test database."""
    connection.settings_dict.update(HOST=ports.LOOPBACK, PORT=postgres_server.port, PASSWORD=postgres_server.password)


@pytest.fixture(scope="session")
def database_url(postgres_server, django_db_setup):
    """The test database, for other processes and connections. They see only what a `transactional_db` test commits."""
    return f"{postgres_server.url.rpartition('/')[0]}/{connection.settings_dict['NAME']}"
