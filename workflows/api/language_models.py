from synapse.web.api.serializers import ModelSerializer
from synapse.web.api.viewsets import ConfigurationViewSet
from workflows import language_models
from workflows.models import LanguageModel


class LanguageModelSerializer(ModelSerializer):
    """A new model with no prices gets the provider's list prices, if they are known."""

    class Meta:
        model = LanguageModel
        fields = ("key", "connection", "name", *LanguageModel.PRICE_FIELDS)

    def store(self, row: LanguageModel) -> None:
        language_models.save(self.actor, row)


class LanguageModelViewSet(ConfigurationViewSet):
    queryset = LanguageModel.objects.select_related("connection")
    serializer_class = LanguageModelSerializer
