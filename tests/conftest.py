import gc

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
