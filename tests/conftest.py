pytest_plugins = [
    "tests.support.accounts",
    "tests.support.alerts",
    "tests.support.clock",
    "tests.support.http",
    "tests.support.mcp",
    "tests.support.postgres",
    "tests.support.processes",
    "tests.support.redis",
    "tests.support.scheduling",
    "tests.support.smtp",
    "tests.support.ticking",
    "tests.support.workflows",
]
