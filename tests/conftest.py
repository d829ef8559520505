pytest_plugins = [
    "tests.support.postgres",
    "tests.support.processes",
    "tests.support.redis",
]
