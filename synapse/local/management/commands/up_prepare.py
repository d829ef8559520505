from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError

from synapse.local import preparation
from synapse.local.errors import CannotRun
from synapse.local.home import Home


class Command(BaseCommand):
    # A process of its own, because `up` read its settings before there was a database or a key.
    help = "The first step of `up`: migrate, and create the first organization and its admin."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--demo", action="store_true")

    def handle(self, *args: Any, demo: bool, **options: Any) -> None:
        try:
            preparation.run(Home(settings.SYNAPSE_HOME), demo=demo)
        except CannotRun as error:
            raise CommandError(error) from error
