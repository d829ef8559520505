"""Base classes for API views, which see only the caller's organization."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, cast

from django.db import transaction
from django.db.models import Model, QuerySet
from django.http import Http404
from rest_framework import mixins, serializers, viewsets
from rest_framework.exceptions import NotFound
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request
from rest_framework.response import Response

from synapse.accounts import changes
from synapse.accounts.actors import Actor
from synapse.accounts.roles import Right
from synapse.database import calling_out
from synapse.web import removed_records
from synapse.web.api import idempotency, preconditions


class ScopedViewSet(viewsets.GenericViewSet):
    """Sees the caller's organization alone. An action may name its right: `@action(…, right=Right.APPROVE)`."""

    read_right = Right.READ
    write_right = Right.ADMINISTER
    right: Right | None = None
    stores_answer = True  # False for an action that mints a credential or calls out: `@action(…, stores_answer=False)`.
    ordering: tuple[str, ...] = ("-pk",)
    lookup_value_regex = "[^/]+"

    @property
    def actor(self) -> Actor:
        return cast(Actor, self.request.auth)

    def required_right(self) -> Right:
        return self.right or (self.read_right if self.request.method in SAFE_METHODS else self.write_right)

    @contextmanager
    def looking_in_history(self) -> Iterator[None]:
        """Around the search for a row that `history_retention` removes, so that a 404 says so."""
        try:
            yield
        except Http404:
            raise NotFound(removed_records.explanation(self.actor.organization)) from None

    def get_queryset(self) -> QuerySet:
        if getattr(self, "swagger_fake_view", False):  # The schema is made with no caller.
            return super().get_queryset().none()
        return self.actor.within_reach(super().get_queryset())

    def get_serializer_context(self) -> dict[str, Any]:
        return {**super().get_serializer_context(), "actor": getattr(self.request, "auth", None)}

    def validated(self, serializer_class: type[serializers.BaseSerializer]) -> dict[str, Any]:
        """An action's input: the query of a GET, or else the body."""
        data = self.request.query_params if self.request.method in SAFE_METHODS else self.request.data
        serializer = serializer_class(data=data, context=self.get_serializer_context())
        serializer.is_valid(raise_exception=True)
        return serializer.validated_data

    def shown(self, serializer_class: type[serializers.BaseSerializer], value: Any, *, many: bool = False) -> Any:
        return serializer_class(value, many=many, context=self.get_serializer_context()).data

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        if request.method == "POST" and self.stores_answer and (post := vars(self).get("post")):
            handle = partial(post, request, *args, **kwargs)
            vars(self)["post"] = lambda *_, **__: idempotency.answer(self.actor, request, handle)
        if self.action in ("update", "partial_update") and "If-Match" in request.headers:
            method = str(request.method).lower()
            change = partial(vars(self)[method], request, *args, **kwargs)
            vars(self)[method] = lambda *_, **__: preconditions.change_if_unchanged(self, change)

    def finalize_response(self, request: Request, response: Any, *args: Any, **kwargs: Any) -> Response:
        if self.action in preconditions.TAGGED_ACTIONS and response.status_code == 200 and self.can_be_changed:
            response["ETag"] = preconditions.etag(response.data.serializer)
        return super().finalize_response(request, response, *args, **kwargs)

    @property
    def can_be_changed(self) -> bool:
        return hasattr(self, "partial_update")

    def locked_object(self) -> Model:
        """The row that the route names, read again under its lock."""
        row = self.get_object()
        list(type(row)._base_manager.select_for_update(no_key=True).filter(pk=row.pk).values("pk"))
        return self.get_object()


class ReadOnlyViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, ScopedViewSet):
    pass


class ConfigurationViewSet(mixins.CreateModelMixin, mixins.UpdateModelMixin, mixins.DestroyModelMixin, ReadOnlyViewSet):
    """List, create, read, change and delete rows that are named by key."""

    lookup_field = "key"
    ordering: tuple[str, ...] = ("key",)

    def get_queryset(self) -> QuerySet:
        rows = super().get_queryset()
        # Locked before it is read, or two changes to different fields would undo each other.
        return rows.select_for_update(of=["self"], no_key=True) if self.action in ("update", "partial_update") else rows

    @calling_out.restartable
    @transaction.atomic
    def update(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        return super().update(request, *args, **kwargs)

    def perform_destroy(self, instance: Model) -> None:
        changes.delete(self.actor, instance)
