from typing import Any

from django.core.management.base import BaseCommand, CommandError


class Command(BaseCommand):
    """In place of Django's own: rights come from roles in an organization."""

    help = "Synapse has no superusers. Use `bootstrap --organization KEY --email EMAIL` to make a first admin."
    requires_system_checks = []

    def handle(self, *args: Any, **options: Any) -> None:
        raise CommandError(self.help)
