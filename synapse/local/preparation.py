"""What the database needs before `up` serves from it: its tables, a first organization and someone to sign in."""

import psycopg
from django.core.management import call_command
from django.db import connection, transaction

from synapse.accounts import organizations
from synapse.accounts.models import Organization, User
from synapse.local.errors import CannotRun
from synapse.local.home import Home

ADMIN_EMAIL = "admin@example.com"


def run(home: Home, *, demo: bool) -> None:
    _require_database()
    call_command("migrate", interactive=False, verbosity=0)
    _forget_changed_password(home)
    if not (Organization.objects.filter(key="demo") if demo else Organization.objects.all()).exists():
        _create_organization(home, key="demo" if demo else "default")


def _require_database() -> None:
    # Past the pool, which would retry for a while and then report only that it timed out.
    try:
        psycopg.connect(**{"connect_timeout": 10, **connection.get_connection_params()}).close()
    except psycopg.Error as error:
        raise CannotRun(
            f"The database of DATABASE_URL cannot be reached. Correct it, or unset it to use the built-in one.\n{error}"
        ) from error


def _forget_changed_password(home: Home) -> None:
    if saved := home.sign_in():
        user = User.objects.filter(email=saved["email"]).first()
        if not (user and user.check_password(saved["password"])):
            home.sign_in_file.unlink()


@transaction.atomic  # If the password cannot be saved, no account is left that nobody can sign in to.
def _create_organization(home: Home, *, key: str) -> None:
    made = organizations.bootstrap(key=key, email=ADMIN_EMAIL)
    if password := made.password or home.sign_in().get("password"):
        home.save_sign_in(email=ADMIN_EMAIL, password=password, organization=key, api_key=made.api_key)
