from django.contrib import auth
from django.contrib.sessions.backends.db import SessionStore
from django.db import transaction
from django.http import HttpRequest

from synapse.accounts.actors import Actor
from synapse.accounts.models import User


def start(request: HttpRequest, user: User, *, method: str) -> None:
    auth.login(request, user, backend="django.contrib.auth.backends.ModelBackend")
    record(user, "user.signed_in", method=method)


@transaction.atomic
def record(user: User, action: str, **data: str) -> None:
    """One account opens all of a person's organizations, so each has the event in its trail."""
    for member in user.memberships.select_related("organization"):
        Actor.of(member).record(action, user.pk, **data)


def forget_expired() -> None:
    SessionStore.clear_expired()
