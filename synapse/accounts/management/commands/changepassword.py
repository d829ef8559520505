from argparse import ArgumentParser
from getpass import getpass
from typing import Any

from django.contrib.auth.forms import SetPasswordForm
from django.core.management.base import BaseCommand, CommandError
from django.db import transaction

from synapse.accounts.actors import Actor
from synapse.accounts.models import User


class Command(BaseCommand):
    """In place of Django's own, which leaves no audit event."""

    help = "Give a person a new password, which ends their sessions."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("email")

    def handle(self, *, email: str, **options: Any) -> None:
        try:
            user = User.objects.get_by_natural_key(email)
        except User.DoesNotExist:
            raise CommandError(f"Nobody has an account as {email}.") from None
        form = SetPasswordForm(user, {"new_password1": getpass("New password: "), "new_password2": getpass("Again: ")})
        if not form.is_valid():
            raise CommandError(" ".join(str(fault) for faults in form.errors.values() for fault in faults))
        with transaction.atomic():
            form.save()
            for member in user.memberships.select_related("organization"):
                Actor.system(member.organization, "changepassword").record("user.password_changed", user.pk)
        self.stdout.write(f"{user.email} has a new password.")
