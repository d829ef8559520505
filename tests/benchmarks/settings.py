"""The tests' settings: the product's, cut off from the developer's own database, Redis, keys and home."""

from tests.settings import *  # noqa: F403

ALLOWED_HOSTS = ["testserver"]
