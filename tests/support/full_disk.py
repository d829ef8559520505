"""Make Postgres refuse writes as it does on a full disk. It needs a superuser of the database, and not root.

full_disk.fill()                          # every insert and update fails, and so does making a table
full_disk.fill("workflows_checkpoint")    # only these tables cannot grow: the others still have gaps, as is usual
full_disk.free()
"""

import psycopg
import pytest

_REFUSE = """
RAISE disk_full USING MESSAGE = 'could not extend file "base/5/16384": No space left on device',
    HINT = 'Check free disk space.'
"""
_INSTALL = f"""
CREATE SCHEMA full_disk;
CREATE TABLE full_disk.tables (name text);
CREATE FUNCTION full_disk.refuse_row() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    IF EXISTS (SELECT FROM full_disk.tables WHERE name IN (TG_TABLE_NAME, '*')) THEN {_REFUSE}; END IF;
    RETURN NULL;
END $$;
CREATE FUNCTION full_disk.refuse_table() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN
    IF EXISTS (SELECT FROM full_disk.tables) THEN {_REFUSE}; END IF;
END $$;
DO $$ DECLARE name text; BEGIN
    FOR name IN SELECT tablename FROM pg_tables WHERE schemaname = 'public' LOOP
        EXECUTE format('CREATE TRIGGER full_disk AFTER INSERT OR UPDATE ON %I
                        FOR EACH ROW EXECUTE FUNCTION full_disk.refuse_row()', name);
    END LOOP;
END $$;
CREATE EVENT TRIGGER full_disk ON ddl_command_start WHEN TAG IN ('CREATE TABLE AS')
    EXECUTE FUNCTION full_disk.refuse_table();
"""


class FullDisk:
    """Entering and leaving it lock every table, so do both while no process is at work."""

    def __init__(self, database_url):
        self._url = database_url

    def __enter__(self):
        self._execute(_INSTALL)
        return self

    def __exit__(self, *exception):
        self._execute("DROP SCHEMA full_disk CASCADE")

    def fill(self, *tables):
        self._execute("INSERT INTO full_disk.tables SELECT unnest(%s::text[])", [list(tables or "*")])

    def free(self):
        self._execute("DELETE FROM full_disk.tables")

    def _execute(self, *statement):
        with psycopg.connect(self._url, autocommit=True) as connection:
            connection.execute(*statement)


@pytest.fixture
def full_disk(processes, database_url):
    with FullDisk(database_url) as disk:
        yield disk
        for process in processes.started:
            process.reap()
