"""The API's routes that show estimates, write them off, and list what was written off."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from ledger import write_offs
from ledger.api.spend import SpendFilterSerializer
from ledger.models import Budget, WriteOff
from synapse.accounts.roles import Right
from synapse.web.api import fields
from synapse.web.api.serializers import ModelSerializer, Serializer
from synapse.web.api.viewsets import ScopedViewSet


class EstimatesQuerySerializer(SpendFilterSerializer):
    budget = fields.KeyField(
        queryset=Budget.objects.all(), required=False, help_text="In place of days: what it counts in this period."
    )


class NewWriteOffSerializer(EstimatesQuerySerializer):
    as_of = fields.InstantField(required=False, help_text="From the preview. Estimates charged since are left alone.")
    reason = serializers.CharField(max_length=write_offs.MAX_REASON_LENGTH, help_text="Kept for good.")


class EstimatesOfModelSerializer(Serializer):
    model = serializers.CharField()
    requests = serializers.IntegerField()
    tokens = serializers.IntegerField()
    usd = fields.UsdField()
    first_at = fields.InstantField()
    last_at = fields.InstantField()


class WriteOffPreviewSerializer(Serializer):
    as_of = fields.InstantField()
    lines = EstimatesOfModelSerializer(many=True)


class WriteOffSerializer(ModelSerializer):
    usd = fields.UsdField()

    content_fields = ("reason",)

    class Meta:
        model = WriteOff
        fields = ("id", "at", "by", "reason", "requests", "tokens", "usd")


class WriteOffViewSet(mixins.ListModelMixin, ScopedViewSet):
    queryset = WriteOff.objects.all()
    serializer_class = WriteOffSerializer

    @extend_schema(request=NewWriteOffSerializer, responses={201: WriteOffSerializer})
    def create(self, request: Request) -> Response:
        """Take estimates out of spend, for good. Their budgets get the room back."""
        given: dict[str, Any] = self.validated(NewWriteOffSerializer)
        reason = given.pop("reason")
        record = write_offs.write_off(self.actor, write_offs.Selection.of(self.actor, **given), reason=reason)
        return Response(self.shown(WriteOffSerializer, record), status=201)

    @extend_schema(parameters=[EstimatesQuerySerializer], responses=WriteOffPreviewSerializer)
    @action(detail=False, right=Right.ADMINISTER)
    def preview(self, request: Request) -> Response:
        """What would be written off, by model. Nothing changes."""
        selection = write_offs.Selection.of(self.actor, **self.validated(EstimatesQuerySerializer))
        return Response(self.shown(WriteOffPreviewSerializer, selection))
