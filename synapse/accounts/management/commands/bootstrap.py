import json
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.management import BaseCommand, CommandError

from synapse.accounts import organizations


class Command(BaseCommand):
    help = "Create an organization and its first admin, and print their password and an API key with every role."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--organization", required=True, metavar="KEY")
        parser.add_argument("--email", required=True)
        parser.add_argument("--json", action="store_true")

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            made = organizations.bootstrap(key=options["organization"], email=options["email"])
        except ValidationError as error:
            raise CommandError(" ".join(error.messages)) from error
        facts = {
            "organization": made.organization.key,
            "url": f"{settings.SYNAPSE_PUBLIC_URL}/admin/",
            "email": made.member.user.email,
            "password": made.password,
            "api_key": made.api_key,
        }
        lines = [f"{name:<13}{value or '(unchanged)'}" for name, value in facts.items()]
        self.stdout.write(json.dumps(facts) if options["json"] else "\n".join(lines))
