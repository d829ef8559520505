"""Which of an organization's models can be its embedding model, and what follows from choosing one."""

from django.core.exceptions import ValidationError
from django.db.models import Model

from synapse.accounts import dependents
from synapse.accounts.embedding_models import EmbeddingModels
from synapse.accounts.models import Organization
from workflows.llm import list_prices
from workflows.meaning import pgvector, vectors
from workflows.models import LanguageModel, Passage

EXAMPLES = (
    "Add an embedding model under Models, such as text-embedding-3-small or gemini-embedding-001, and choose that."
)


def chosen(organization_id: int) -> LanguageModel | None:
    key = Organization.objects.filter(pk=organization_id).values("embedding_model")
    models = LanguageModel.objects.filter(organization=organization_id, key__in=key)
    return models.select_related("connection", "organization").first()


def why_unfit(model: LanguageModel) -> str:
    """What is known against embedding with this model, without asking it. Empty if nothing is."""
    connection = model.connection
    if connection.config.get("provider") == "anthropic":
        return f"“{model.key}” is a chat model, and Anthropic has no embedding models. {EXAMPLES}"
    if list_prices.is_listed_for_chat(model):
        return f"“{model.key}” is a chat model ({model.name}), which cannot make embeddings. {EXAMPLES}"
    if not connection.is_shared:
        return (
            f"“{model.key}” uses each {connection.scope.replace('_', ' ')}'s own API key, but documents belong to the "
            "whole organization. Choose a model whose connection has one key for everyone."
        )
    if list_prices.in_force(model) is None:
        return f"“{model.key}” has no price. Give it an input price, and an output price of 0."
    return ""


class Models(EmbeddingModels):
    def keys(self, organization: Organization) -> list[str]:
        return list(
            LanguageModel.objects.filter(organization=organization).order_by("key").values_list("key", flat=True)
        )

    def prepare(self, organization: Organization, key: str) -> None:
        if (model := LanguageModel.objects.filter(organization=organization, key=key).first()) is None:
            raise ValidationError(f"No model has the key “{key}”. {EXAMPLES}")
        if fault := why_unfit(model):
            raise ValidationError(fault)
        pgvector.switch_on()

    def warning(self, organization: Organization) -> str:
        return pgvector.find().why_not if organization.embedding_model else ""

    def side_effects(self, organization: Organization) -> list[str]:
        key = organization.embedding_model
        model = LanguageModel.objects.filter(organization=organization, key=key).first()
        if model is None or vectors.job_of(model) or pgvector.find().why_not:
            return []
        if not (count := Passage.objects.filter(organization=organization).count()):
            return []
        return [
            f"The text of every document ({count:,} {'passage' if count == 1 else 'passages'}) will be sent to "
            f"“{key}”, and charged under your budgets. Until its turn, a passage is found by its words alone."
        ]


def organization_using(row: Model) -> dependents.Group | None:
    """An organization names its embedding model by key, which no foreign key protects."""
    if not isinstance(row, LanguageModel):
        return None
    using = Organization.objects.filter(pk=row.organization_id, embedding_model=row.key)
    return dependents.Group(using, "It is the organization's embedding model. Choose another, or none, first.")
