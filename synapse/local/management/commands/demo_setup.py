import os
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from synapse.local.demo import ORGANIZATION, samples
from synapse.local.demo.mailbox import Mailbox
from synapse.local.errors import CannotRun
from synapse.manifests import commands
from synapse.manifests.entries import Refused


class Command(BaseCommand):
    help = "A step of `up --demo`: add the sample shop and its workflows, unless they have been added before."
    requires_system_checks = []

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            notes = samples.set_up(commands.actor_in(ORGANIZATION, "demo"), Mailbox.at_home(), os.environ)
        except CannotRun as error:
            raise CommandError(error) from error
        except Refused as refusal:
            raise CommandError("\n".join(["The demo could not be set up.", *refusal.messages])) from None
        for note in notes:
            self.stdout.write(note)
