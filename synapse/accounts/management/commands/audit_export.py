from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from audit import export
from synapse.accounts.models import Organization


class Command(BaseCommand):
    help = "Write the sealed audit trail as JSON Lines, which audit_verify checks without a database."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--organization", metavar="KEY", help="Only this organization's events.")
        parser.add_argument("--output", "-o", type=Path, metavar="FILE", help="In place of standard output.")

    def handle(self, *, organization: str | None, output: Path | None, **options: Any) -> None:
        chosen = list(Organization.objects.filter(key=organization).values_list("pk", flat=True))
        if organization is not None and not chosen:
            raise CommandError(f'No organization has the key "{organization}".')
        lines = (f"{line}\n" for line in export.lines(chosen))
        if output is None:
            self.stdout.writelines(lines)
            return
        try:
            with output.open("x") as file:
                file.writelines(lines)
        except OSError as error:
            raise CommandError(f"Cannot write {output}: {error.strerror}.") from error
