from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError

from synapse.local import stack
from synapse.local.errors import CannotRun
from synapse.local.home import Home


class Command(BaseCommand):
    help = "Run all of Synapse on this machine, with a PostgreSQL server of its own unless DATABASE_URL is set."
    requires_system_checks = []  # The keys and the database may not exist yet. The processes it starts do check.

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--demo", action="store_true", help="Add a sample shop, a workflow and a mail catcher.")
        parser.add_argument("--port", type=int, default=8000, metavar="N", help="Default: %(default)s.")

    def handle(self, *args: Any, demo: bool, port: int, **options: Any) -> None:
        try:
            stack.run(Home(settings.SYNAPSE_HOME), port=port, demo=demo)
        except CannotRun as error:
            raise CommandError(error) from error
