import os
import stat

import psycopg
import pytest

from synapse.local import ports
from synapse.local.errors import CannotRun
from synapse.local.postgres import Postgres
from tests.support.postgres import THROWAWAY


@pytest.fixture(scope="module")
def private_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("like root's home")
    folder.chmod(0o700)
    return folder


@pytest.fixture(scope="module")
def postgres(private_folder):
    server = Postgres(private_folder / "postgres", ports.unused(), "p@ss/word", THROWAWAY)
    with server.running():
        ask(server, "create table notes as select 'kept' as text")
    return server


def ask(server, query):
    with psycopg.connect(server.url) as connection:
        cursor = connection.execute(query)
        return cursor.fetchone()[0] if cursor.description else None


def test_data_outlives_a_restart_under_a_private_folder_that_stays_private(postgres, private_folder):
    with postgres.running():
        assert ask(postgres, "select text from notes") == "kept"

    assert stat.S_IMODE(private_folder.stat().st_mode) == 0o700
    assert ports.is_free(postgres.port)


def test_the_only_way_in_is_loopback_with_the_password(postgres):
    with postgres.running():
        assert ask(postgres, "show listen_addresses") == "127.0.0.1"
        assert ask(postgres, "show unix_socket_directories") == ""
        with pytest.raises(psycopg.OperationalError, match="no password supplied"):
            psycopg.connect(postgres.url, password="")


def test_it_recovers_from_a_crash_though_the_old_pid_is_in_use_again(postgres):
    with postgres.running() as server:
        ask(postgres, "create table late as select 'committed' as text")
        server.reap()
    (postgres.folder / "data" / "postmaster.pid").write_text(f"{os.getpid()}\ntorn")

    with postgres.running():
        assert ask(postgres, "select text from late") == "committed"


def test_a_lost_password_is_named_as_the_cause(postgres):
    forgetful = Postgres(postgres.folder, postgres.port, "another", THROWAWAY)

    with pytest.raises(CannotRun, match="has another password"), forgetful.running():
        pass


def test_a_server_that_fails_to_start_is_quoted(postgres):
    misconfigured = Postgres(postgres.folder, postgres.port, postgres.password, {"max_connections": "many"})

    with pytest.raises(CannotRun, match=r'invalid value for parameter "max_connections"'), misconfigured.running():
        pass


def test_data_of_a_version_that_is_not_installed_is_left_alone(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "PG_VERSION").write_text("99\n")

    with pytest.raises(CannotRun, match="PostgreSQL 99 was not found"), Postgres(tmp_path, 1, "x").running():
        pass

    assert (tmp_path / "data" / "PG_VERSION").read_text() == "99\n"
