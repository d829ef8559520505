"""`synapse COMMAND` when installed, `python manage.py COMMAND` in a checkout."""

import os
import sys

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "synapse.settings")
    try:
        execute_from_command_line()
    except ImproperlyConfigured as error:
        if "DATABASES" not in str(error):
            sys.exit(str(error))
        sys.exit(f"No database: set DATABASE_URL, or SYNAPSE_HOME (now {settings.SYNAPSE_HOME}) to where `up` ran.")
