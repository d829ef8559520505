from typing import Any

from django.core.management.base import BaseCommand, CommandError

from synapse.accounts import rotation


class Command(BaseCommand):
    help = "Encrypt every stored secret under the first of SYNAPSE_ENCRYPTION_KEYS, so that the others can be dropped."
    requires_system_checks = []

    def handle(self, **options: Any) -> None:
        tally = rotation.rotate()
        self.stdout.write(f"Secrets now under the first key: {tally.rotated}.")
        if tally.unreadable:
            raise CommandError(
                f"No key in SYNAPSE_ENCRYPTION_KEYS reads the secret of the {tally.unreadable[0]}"
                f"{f', or {len(tally.unreadable) - 1} more' if tally.unreadable[1:] else ''}. "
                "Put the old key back at the end of the list, or enter the secret again."
            )
