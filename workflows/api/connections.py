"""The routes of connections, their tests and their credentials."""

from typing import Any

from django_filters import rest_framework as filters
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from synapse.accounts.roles import Right
from synapse.outbound import kinds
from synapse.web.api.fields import InstantField, KeyField
from synapse.web.api.kinds import KindField, KindFilter
from synapse.web.api.serializers import ModelSerializer, SecretHolderSerializer, Serializer
from synapse.web.api.viewsets import ConfigurationViewSet
from workflows.api.grants import OWNER_IN_PATH, GrantRoutes, GrantSerializer
from workflows.connections import connection_checks, connections, trying_again
from workflows.connections.consent import accounts, providers
from workflows.connections.databases import tables
from workflows.connections.grants import grants
from workflows.models import Connection, Credential
from workflows.standing import connections as standing


class PauseSerializer(Serializer):
    content_fields = ("error",)

    since = InstantField()
    cause = serializers.ChoiceField(standing.CAUSES)
    what = serializers.CharField(help_text='Which calls are paused, in words, such as "all calls".')
    runs_waiting = serializers.IntegerField(help_text="The runs in its line. A few more may be waiting.")
    next_try_at = InstantField(allow_null=True, help_text="Null when a call is trying it now, or the next one may.")
    error = serializers.CharField(required=False, help_text="Of the latest refusal.")
    error_code = serializers.CharField()
    sentence = serializers.CharField()


class ConnectionSerializer(SecretHolderSerializer):
    content_fields = ("config", "allowed_recipients")

    kind = KindField(kinds.KINDS)
    config = serializers.DictField(
        required=False,
        help_text=(
            "The settings of the kind. A change replaces them all. `auth` says how it signs in: `bearer`, `basic`, "
            "`header`, `oauth2`, `oauth2_code`, `jwt_bearer` or `none` for HTTP and MCP, and `oauth2` in place of a "
            "password or key for email and Azure models."
        ),
    )
    secret = serializers.CharField(
        write_only=True,
        required=False,
        allow_blank=True,
        help_text="Left out, it is kept, unless the address or scope changes. Empty removes it.",
    )
    pause = serializers.SerializerMethodField()
    grant = serializers.SerializerMethodField()
    redirect_url = serializers.SerializerMethodField()

    pauses: dict[int, standing.Pause] | None = None

    class Meta:
        model = Connection
        fields = (
            "key",
            "kind",
            "scope",
            "config",
            "secret",
            "has_secret",
            "writes_need_approval",
            "deduplicates_for",
            "allowed_recipients",
            "allowed_workflows",
            "max_concurrent_calls",
            "max_calls_per_minute",
            "revision",
            "pause",
            "grant",
            "redirect_url",
        )

    @extend_schema_field(PauseSerializer(allow_null=True))
    def get_pause(self, connection: Connection) -> dict[str, Any] | None:
        """Null unless calls are paused because its service turns them away."""
        if self.pauses is None:  # Read once for a whole list.
            self.pauses = standing.pauses(organization=connection.organization_id)
        pause = self.pauses.get(connection.pk)
        return PauseSerializer(pause, context=self.context).data if pause else None

    @extend_schema_field(GrantSerializer(allow_null=True))
    def get_grant(self, connection: Connection) -> dict[str, Any] | None:
        """Null unless the whole organization shares one account, by `auth: oauth2_code`."""
        is_shared = grants.is_used_by(connection) and connection.is_shared
        return GrantSerializer(accounts.of(connection), context=self.context).data if is_shared else None

    def get_redirect_url(self, connection: Connection) -> str | None:
        """With `auth: oauth2_code`, the address to register with the service."""
        return providers.redirect_url() if grants.is_used_by(connection) else None

    def store(self, row: Connection) -> None:
        connections.save(self.actor, row, secret=self.validated_data.get("secret"))


class CredentialSerializer(ModelSerializer):
    tenant = KeyField(read_only=True, allow_null=True)
    end_user = KeyField(read_only=True, allow_null=True)
    secret = serializers.CharField(write_only=True)

    class Meta:
        model = Credential
        fields = ("tenant", "end_user", "secret")


class ConnectionTestSerializer(Serializer):
    owner = serializers.CharField(
        required=False, max_length=200, help_text="For a scoped connection, the tenant or end user to try it as."
    )
    send = serializers.BooleanField(required=False, help_text="Send a real test message.")
    to = serializers.CharField(required=False, max_length=500, help_text="Send a test message to this recipient.")


class FindingSerializer(Serializer):
    ok = serializers.BooleanField(help_text="Nothing failed. `verdict` says whether that shows that a run would work.")
    verdict = serializers.ChoiceField(connection_checks.Verdict.choices)
    code = serializers.CharField()
    detail = serializers.CharField()


class TablesQuerySerializer(Serializer):
    owner = serializers.CharField(
        required=False, max_length=200, help_text="For a scoped connection, the tenant or end user to ask as."
    )


class TableColumnSerializer(Serializer):
    name = serializers.CharField()
    type = serializers.CharField(help_text="In the database's own words.")


class TableSerializer(Serializer):
    schema = serializers.CharField(help_text="In MySQL, the database.")
    name = serializers.CharField()
    columns = TableColumnSerializer(many=True)


class TablesSerializer(Serializer):
    tables = TableSerializer(many=True)
    truncated = serializers.BooleanField(help_text="There are more tables than these.")


class ConnectionFilters(filters.FilterSet):
    kind = KindFilter(kinds.KINDS)

    class Meta:
        model = Connection
        fields = ("kind", "scope")


class ConnectionViewSet(GrantRoutes, ConfigurationViewSet):
    queryset = Connection.objects.all()
    serializer_class = ConnectionSerializer
    filterset_class: type[filters.FilterSet] | None = ConnectionFilters

    @extend_schema(request=ConnectionTestSerializer, responses=FindingSerializer)
    @action(detail=True, methods=["post"], stores_answer=False)
    def test(self, request: Request, key: str) -> Response:
        """Try the connection. One that does not work gives 200 too, with `ok` false and the reason."""
        result = connection_checks.run(self.actor, self.get_object(), **self.validated(ConnectionTestSerializer))
        return Response(self.shown(FindingSerializer, result))

    @extend_schema(request=None)
    @action(detail=True, methods=["post"], url_path="try-again", right=Right.OPERATE)
    def try_again(self, request: Request, key: str) -> Response:
        """Let the next call try a paused connection at once. One that is not paused gives 409, `not_paused`."""
        trying_again.try_again(self.actor, connection := self.get_object())
        return Response(self.shown(ConnectionSerializer, connection))

    @extend_schema(parameters=[TablesQuerySerializer], responses=TablesSerializer)
    @action(detail=True, right=Right.AUTHOR, filterset_class=None)
    def tables(self, request: Request, key: str) -> Response:
        """The tables and views that a database's account can read. If it cannot be asked, 409 gives the reason."""
        return Response(
            self.shown(TablesSerializer, tables.of(self.get_object(), **self.validated(TablesQuerySerializer)))
        )

    @extend_schema(responses=CredentialSerializer(many=True))
    @action(detail=True, right=Right.READ_CONTENT, ordering=("pk",), filterset_class=None)
    def credentials(self, request: Request, key: str) -> Response:
        """Who has a credential of their own."""
        page = self.paginate_queryset(self.get_object().credentials.select_related("tenant", "end_user"))
        return self.get_paginated_response(self.shown(CredentialSerializer, page, many=True))

    @extend_schema(request=CredentialSerializer, responses=CredentialSerializer, parameters=OWNER_IN_PATH)
    @action(detail=True, methods=["put"], url_path="credentials/(?P<owner_kind>tenant|end-user)/(?P<owner_key>[^/]+)")
    def credential(self, request: Request, key: str, owner_kind: str, owner_key: str) -> Response:
        """Set one tenant's or end user's own secret."""
        connection, owner = self.get_object(), self.owner_in_path(owner_kind, owner_key)
        credential = connections.set_credential(self.actor, connection, owner, **self.validated(CredentialSerializer))
        return Response(self.shown(CredentialSerializer, credential))

    @extend_schema(responses={204: None}, parameters=OWNER_IN_PATH)
    @credential.mapping.delete
    def remove_credential(self, request: Request, key: str, owner_kind: str, owner_key: str) -> Response:
        connections.remove_credential(self.actor, self.get_object(), self.owner_in_path(owner_kind, owner_key))
        return Response(status=204)
