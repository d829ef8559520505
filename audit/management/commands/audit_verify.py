import itertools
import re
from argparse import ArgumentTypeError
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from audit import export, seals
from audit.chain import Broken, Head


class Command(BaseCommand):
    help = "Check the audit trail's hash chains, in the database or, with no database, in a file from audit_export."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", nargs="?", type=Path, metavar="FILE")
        parser.add_argument(
            "--head",
            action="append",
            default=[],
            type=_head,
            help="A head that an earlier check printed, which the chain must still pass through. May be repeated.",
        )

    def handle(self, *, file: Path | None, head: list[Head], **options: Any) -> None:
        try:
            heads, starts = _verify_file(file, head) if file else _verify_database(head)
        except Broken as fault:
            raise CommandError(str(fault)) from fault
        if file and not any(each.position for each in heads):
            raise CommandError(
                f"Nothing was checked: {file} holds no events. Export again once the watchdog has sealed some."
            )
        sealed = 0
        for each in heads:
            start = starts.get(each.organization_id, Head(each.organization_id))
            sealed += (count := each.position - start.position)
            self.stdout.write(f"Organization {each.organization_id}: {count:,} events. Head {each}")
            if start.position:
                self.stdout.write(f"  The {start.position:,} before them were removed by history_retention, to {start}")
        self.stdout.write(
            f"All {sealed:,} sealed events are intact." if sealed else "Nothing was checked: no event is sealed yet."
        )
        if not file and (waiting := seals.waiting()):
            events, them = ("event waits", "it") if waiting == 1 else ("events wait", "them")
            self.stdout.write(f"{waiting:,} newer {events} for the watchdog to seal {them}.")


def _verify_database(known: list[Head]) -> tuple[list[Head], dict[int, Head]]:
    heads = seals.verify(known)
    return heads, {each.organization_id: seals.start_of(each.organization_id) for each in heads}


def _verify_file(file: Path, known: list[Head]) -> tuple[list[Head], dict[int, Head]]:
    try:
        with file.open(encoding="utf-8-sig") as text:
            first = next((line for line in text if line.strip()), "")
            return export.verify(itertools.chain([first], text), known), export.starts_of(first)
    except OSError as error:
        raise CommandError(f"Cannot read {file}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise CommandError(f"{file} is not UTF-8 text. Make it with `audit_export --output FILE`.") from error


def _head(text: str) -> Head:
    if not (parts := re.fullmatch(r"([0-9]{1,18}):([0-9]{1,18}):([0-9a-f]{64})", text.strip().lower())):
        raise ArgumentTypeError("Give a head as audit_verify prints it: ORGANIZATION:POSITION:HASH.")
    return Head(int(parts[1]), int(parts[2]), parts[3])
