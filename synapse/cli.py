"""`synapse COMMAND` when installed, `python manage.py COMMAND` in a checkout."""

import os
import sys

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line

from synapse import secret_keys

# These make the keys, or neither sign nor decrypt anything.
KEYLESS = {"up", "generate_keys", "help", "version", "check", "migrate", "makemigrations"}
KEYLESS |= {"spectacular", "manifest_schema", "audit_verify"}


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "synapse.settings")
    try:
        if _needs_keys(sys.argv[1:]):
            secret_keys.require()
        execute_from_command_line()
    except ImproperlyConfigured as error:
        if "DATABASES" not in str(error):
            sys.exit(str(error))
        sys.exit(f"No database: set DATABASE_URL, or SYNAPSE_HOME (now {settings.SYNAPSE_HOME}) to where `up` ran.")


def _needs_keys(arguments: list[str]) -> bool:
    return bool(arguments) and arguments[0] not in KEYLESS and not {"--help", "-h", "--version"} & set(arguments)
