"""The base of the views under /api/v1/me/, which an end user's token alone reaches."""

from typing import Any, cast

from django.conf import settings
from django.db.models import QuerySet
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.permissions import BasePermission
from rest_framework.request import Request

from synapse.accounts import end_user_tokens
from synapse.accounts.actors import Actor
from synapse.accounts.models import EndUser
from synapse.web.api import access, problems
from synapse.web.api.viewsets import ScopedViewSet


class EndUserAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[EndUser, Actor] | None:
        token = access.bearer_token(request)
        if not token:
            return None
        end_user = end_user_tokens.authenticate(token)
        if end_user is None:
            raise AuthenticationFailed("This route needs an end user's token that has not expired or been revoked.")
        return end_user, Actor(end_user.organization, frozenset(), f"end_user:{end_user.pk}")

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class EndUserScheme(OpenApiAuthenticationExtension):
    target_class = EndUserAuthentication
    name = "endUserToken"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


class IsEndUser(BasePermission):
    def has_permission(self, request: Request, view: Any) -> bool:
        end_user: object = request.user
        if not isinstance(end_user, EndUser):
            return False
        # A preflight carries no token, so it passed if any organization lists the origin. Here it must be this one.
        origin = request.headers.get("Origin")
        if origin and origin not in (*end_user.organization.allowed_origins, *settings.CSRF_TRUSTED_ORIGINS):
            raise problems.refusal(403, "origin_not_allowed", "Add this site to the organization's allowed origins.")
        return True


class MeViewSet(ScopedViewSet):
    """Sees only rows whose `owner_field` is the caller. The actor has no rights, so `content_fields` stay hidden."""

    authentication_classes = [EndUserAuthentication]
    permission_classes = [IsEndUser]
    owner_field = "acts_as"

    @property
    def end_user(self) -> EndUser:
        return cast(EndUser, self.request.user)

    def get_queryset(self) -> QuerySet:
        rows = super().get_queryset()
        return rows if getattr(self, "swagger_fake_view", False) else rows.filter(**{self.owner_field: self.end_user})
