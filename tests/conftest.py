import gc

import pytest

from synapse.cli import ALLOCATIONS_PER_COLLECTION

pytest_plugins = [
    "tests.support.accounts",
    "tests.support.agents",
    "tests.support.alerts",
    "tests.support.clock",
    "tests.support.history",
    "tests.support.http",
    "tests.support.fan_out",  # After `http`, which it imports.
    "tests.support.embeddings",  # After `http`, which it imports.
    "tests.support.left_out",
    "tests.support.mcp",
    "tests.support.mcp_sign_in",
    "tests.support.oauth_server",
    "tests.support.postgres",
    "tests.support.processes",
    "tests.support.pgbouncer",  # After `processes`, which it imports.
    "tests.support.pgvector",
    "tests.support.full_disk",
    "tests.support.mariadb",
    "tests.support.provider",
    "tests.support.batch_provider",  # After `provider`, which it imports.
    "tests.support.redis",
    "tests.support.s3",
    "tests.support.scheduling",
    "tests.support.sftp",
    "tests.support.smtp",
    "tests.support.stalling_proxy",
    "tests.support.ticking",
    "tests.support.tinyproxy",
    "tests.support.workflows",
    "tests.support.triggers",
]


def pytest_collection_finish():
    """Or every full collection of garbage would go through all the tests, and all the modules that they import."""
    gc.freeze()
    gc.set_threshold(ALLOCATIONS_PER_COLLECTION)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item, nextitem):
    """Run the test as usual, but on top of a very large frame, which leaves room for all the frames below it.

    CPython keeps frames in blocks of 16 kB, and maps and unmaps one whenever a call crosses a block's end. At the depth
    of a Django request under pytest, that takes up to a fifth of the time. A larger frame gets a block twice its size.
    """
    return item.config.pluginmanager.get_plugin("runner").pytest_runtest_protocol(item, nextitem)


pytest_runtest_protocol.__code__ = pytest_runtest_protocol.__code__.replace(co_stacksize=2**17)
