import json
from typing import Any

from django.core.management import BaseCommand

from synapse.manifests import schema


class Command(BaseCommand):
    help = "Print the JSON Schema of the files that `apply` reads, for an editor."
    requires_system_checks = []

    def handle(self, *args: Any, **options: Any) -> None:
        self.stdout.write(json.dumps(schema.build(), indent=2))
