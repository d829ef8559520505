"""Does a worker's part in a thread of its own, since Playwright keeps an event loop in the test's."""

from concurrent.futures import ThreadPoolExecutor

from django.db import connections

from tests.support import workflows


def in_a_thread(function):
    with ThreadPoolExecutor(1) as thread:
        done = thread.submit(function)
        thread.submit(connections.close_all).result()
    done.result()


def work():
    in_a_thread(workflows.work)
