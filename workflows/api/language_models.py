"""The routes that configure and test language models."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from synapse.web.api.serializers import ModelSerializer, Serializer
from synapse.web.api.viewsets import ConfigurationViewSet
from workflows.api.connections import FindingSerializer
from workflows.llm import language_models, list_prices, model_checks
from workflows.models import LanguageModel


class LanguageModelSerializer(ModelSerializer):
    """A new model with no prices follows the provider's list prices, if they are known. Giving a price ends that."""

    class Meta:
        model = LanguageModel
        fields = (
            "key",
            "connection",
            "name",
            *LanguageModel.PRICE_FIELDS,
            "follows_list_prices",
            *LanguageModel.FEATURE_FIELDS,
            *LanguageModel.BATCH_FIELDS,
        )

    def to_representation(self, instance: LanguageModel) -> dict[str, Any]:
        list_prices.refresh(instance)
        return super().to_representation(instance)

    def update(self, instance: LanguageModel, validated_data: dict[str, Any]) -> LanguageModel:
        list_prices.refresh(instance)
        if validated_data.keys() & set(LanguageModel.PRICE_FIELDS):
            validated_data = {"follows_list_prices": False} | validated_data
        return super().update(instance, validated_data)

    def store(self, row: LanguageModel) -> None:
        language_models.save(self.actor, row)


class ModelTestSerializer(Serializer):
    owner = serializers.CharField(
        required=False, max_length=200, help_text="If its connection is scoped, the tenant or end user to try it as."
    )


class LanguageModelViewSet(ConfigurationViewSet):
    queryset = LanguageModel.objects.select_related("connection")
    serializer_class = LanguageModelSerializer

    @extend_schema(request=ModelTestSerializer, responses=FindingSerializer)
    @action(detail=True, methods=["post"], stores_answer=False)
    def test(self, request: Request, key: str) -> Response:
        """Make one small paid request, under the budgets. A failure gives 200 too, with `ok` false and the reason."""
        result = model_checks.run(self.actor, self.get_object(), **self.validated(ModelTestSerializer))
        return Response(self.shown(FindingSerializer, result))
