"""Runs a command of `manage.py`, and keeps the number of its queries in a file that others can read meanwhile.

python -m tests.benchmarks.counted FILE worker
"""

import itertools
import os
import runpy
import sys

import psycopg


def count_queries(path):
    file, counter, execute = os.open(path, os.O_WRONLY | os.O_CREAT), itertools.count(1), psycopg.Cursor.execute

    def counted(cursor, *arguments, **options):
        os.pwrite(file, b"%12d" % next(counter), 0)
        return execute(cursor, *arguments, **options)

    psycopg.Cursor.execute = counted


if __name__ == "__main__":
    count_queries(sys.argv[1])
    sys.argv = ["manage.py", *sys.argv[2:]]
    runpy.run_path("manage.py", run_name="__main__")
