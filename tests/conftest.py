pytest_plugins = [
    "tests.support.accounts",
    "tests.support.clock",
    "tests.support.postgres",
    "tests.support.processes",
    "tests.support.redis",
    "tests.support.ticking",
]
