"""Single sign-on. django-allauth speaks OpenID Connect; who gets in is decided here. Nobody signs up."""

import logging
from typing import Any

from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialAccount
from allauth.socialaccount.providers.openid_connect import views
from django.conf import settings
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import path
from django.views.decorators.http import require_POST

from synapse.accounts import invitations
from synapse.accounts.models import User
from synapse.accounts.sign_in import pages, sessions
from synapse.errors import Conflict

logger = logging.getLogger(__name__)


class Adapter(DefaultSocialAccountAdapter):
    def pre_social_login(self, request: HttpRequest, sociallogin: Any) -> None:
        """The provider has vouched for someone. This always answers, so allauth's own sign-up never runs."""
        try:
            user = _admit(sociallogin)
        except Conflict as refusal:
            raise ImmediateHttpResponse(pages.show(request, "No access", refusal.message, status=403)) from None
        sessions.start(request, user, method="oidc")
        raise ImmediateHttpResponse(redirect(sociallogin.get_redirect_url(request) or "admin:index"))

    def on_authentication_error(self, request: HttpRequest, provider: Any, **failure: Any) -> None:
        raise ImmediateHttpResponse(_failed(request, failure.get("exception") or failure.get("error"), status=401))


@transaction.atomic
def _admit(login: Any) -> User:
    """After the first time a person is known by the provider's id for them, whatever their email becomes."""
    user = login.user if login.is_existing else _by_email(login)
    if login.account.pk is None and user.pk:
        _unlink_earlier_holder(user)
    for invitation in invitations.pending().filter(email=user.email):
        invitations.accept(invitation, user)
    if not (user.pk and user.is_active and user.is_staff):
        raise Conflict(f"{user.email} is not a member of any organization. Ask an admin for an invitation.")
    if login.account.pk is None:
        # From now on the provider decides. A password would outlive leaving it, and may have been set by an inviter.
        user.set_unusable_password()
        user.save()
        login.account.user = user
        login.account.save()
    return user


def _unlink_earlier_holder(user: User) -> None:
    """A provider can give an address to someone else, who must not inherit the roles of whoever had it."""
    linked = SocialAccount.objects.filter(user=user)
    if user.is_staff and linked.exists():
        raise Conflict(
            f"{user.email} is a member who signs in with another account at your provider. "
            "Ask an admin to remove that member and invite you."
        )
    linked.delete()


def _by_email(login: Any) -> User:
    vouched = [
        each.email.lower() for each in login.email_addresses if each.verified or settings.SYNAPSE_OIDC_TRUST_EMAIL
    ]
    if not vouched:
        raise Conflict(
            "Your provider did not send a verified email address. Verify it there. "
            "If the provider never marks addresses as verified, whoever runs Synapse can set SYNAPSE_OIDC_TRUST_EMAIL."
        )
    name = str(login.account.get_provider_account().get_user_data().get("name") or "")
    return User.objects.filter(email=vouched[0]).first() or User(email=vouched[0], name=name[:200])


@require_POST
def _start(request: HttpRequest, provider_id: str) -> HttpResponse:
    try:
        return views.login(request, provider_id)
    except (OSError, KeyError) as error:  # Its discovery document is out of reach, or is not one.
        return _failed(request, error, status=502)


def _finish(request: HttpRequest, provider_id: str) -> HttpResponse:
    try:
        return views.callback(request, provider_id)
    except OSError as error:
        return _failed(request, error, status=502)


def _failed(request: HttpRequest, cause: object, *, status: int) -> HttpResponse:
    logger.warning("Single sign-on failed: %r", cause)
    advice = "The provider did not confirm who you are. Try again; if it goes on, the server's log says why."
    return pages.show(request, "Single sign-on failed", advice, status=status)


urlpatterns = [
    path("<provider_id>/start/", _start, name="openid_connect_login"),
    path("<provider_id>/callback/", _finish, name="openid_connect_callback"),
]
