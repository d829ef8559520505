"""A sample shop, its workflows and a mail catcher: real work with no account anywhere."""

ORGANIZATION = "demo"
