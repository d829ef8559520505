from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand

from synapse.local.server import Server


class Command(BaseCommand):
    help = "Serve the admin and the API. WEB_CONCURRENCY sets the number of processes (default 2)."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--bind", default="127.0.0.1:8000", metavar="ADDR", help="Default: %(default)s.")

    def handle(self, *args: Any, bind: str, verbosity: int, **options: Any) -> None:
        Server(bind=bind, quiet=not verbosity).run()
