"""The models that are reached through a connection to their provider."""

from decimal import Decimal
from typing import Any

from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from ledger.pricing import Prices
from synapse.accounts.models import Keyed
from workflows.models.connections import Connection

USUAL_BATCH_DISCOUNT = Decimal("0.5")


def _price(label: str) -> Any:
    return models.DecimalField(
        label, max_digits=12, decimal_places=6, null=True, blank=True, validators=[MinValueValidator(Decimal(0))]
    )


class LanguageModel(Keyed):
    """A provider's model, with its prices. Without an input and an output price it cannot be called. Zero is a price.

    While it follows list prices, its own are only the last ones seen: `llm.list_prices.in_force` has those to charge.
    """

    class Api(models.TextChoices):
        CHAT_COMPLETIONS = "chat_completions", "Chat Completions"
        RESPONSES = "responses", "Responses"

    class MaxTokensField(models.TextChoices):
        MAX_TOKENS = "max_tokens", "max_tokens"
        MAX_COMPLETION_TOKENS = "max_completion_tokens", "max_completion_tokens"

    connection = models.ForeignKey(Connection, models.PROTECT, related_name="language_models")
    name = models.CharField(max_length=200, help_text="The provider's name for the model, or the Azure deployment.")
    input_usd_per_million = _price("input, USD per million tokens")
    output_usd_per_million = _price("output, USD per million tokens")
    cache_read_usd_per_million = _price("cache reads, USD per million tokens")
    cache_write_usd_per_million = _price("cache writes, USD per million tokens")
    follows_list_prices = models.BooleanField(
        default=False,
        db_default=False,
        help_text="Charge each request the provider's list price for its date, hour and length.",
    )
    batch_discount = models.DecimalField(
        max_digits=4,
        decimal_places=3,
        blank=True,
        default=USUAL_BATCH_DISCOUNT,
        db_default=USUAL_BATCH_DISCOUNT,
        validators=[
            MinValueValidator(Decimal(0)),
            MaxValueValidator(Decimal("0.99"), "Give a share of up to 0.99, such as 0.5 for half price."),
        ],
        help_text="The share of the price that the provider takes off in a batch: 0.5 is half, 0.25 a quarter.",
    )
    batch_deployment = models.CharField(
        max_length=200,
        blank=True,
        default="",
        db_default="",
        help_text="Only on Azure: the name of this model's Global Batch or Data Zone Batch deployment.",
    )
    api = models.CharField(
        "API",
        max_length=20,
        choices=Api.choices,
        blank=True,
        default="",
        db_default="",
        help_text="For OpenAI, Azure and compatible servers.",
    )
    max_tokens_field = models.CharField(
        "name of the limit on an answer",
        max_length=30,
        choices=MaxTokensField.choices,
        blank=True,
        default="",
        db_default="",
        help_text="What the server calls it in Chat Completions.",
    )
    takes_json_schema = models.BooleanField(
        "takes a JSON Schema",
        null=True,
        blank=True,
        help_text="If not, a step's schema goes only into the instructions.",
    )
    takes_temperature = models.BooleanField(
        "takes a temperature", null=True, blank=True, help_text="If not, a step's temperature is ignored."
    )

    PRICE_FIELDS = tuple(f"{part}_usd_per_million" for part in ("input", "output", "cache_read", "cache_write"))
    FEATURE_FIELDS = ("api", "max_tokens_field", "takes_json_schema", "takes_temperature")
    BATCH_FIELDS = ("batch_discount", "batch_deployment")
    audited_values = ("key", "connection", "name", *PRICE_FIELDS, "follows_list_prices", *FEATURE_FIELDS, *BATCH_FIELDS)

    class Meta(Keyed.Meta):
        verbose_name = "model"

    def clean(self) -> None:
        if self.connection_id and self.connection.kind != Connection.Kind.MODEL:
            raise ValidationError({"connection": f'"{self.connection}" is not a connection to a model provider.'})
        if self.connection_id and self.connection.config.get("provider") in ("anthropic", "google"):
            message = "This is only for OpenAI, Azure and compatible servers. Leave it empty."
            if faults := {name: message for name in ("api", "max_tokens_field") if getattr(self, name)}:
                raise ValidationError(faults)
        if self.batch_discount is None:  # A form's field was left empty.
            self.batch_discount = USUAL_BATCH_DISCOUNT
        if self.batch_deployment and self.connection_id and self.provider != "azure":
            raise ValidationError({"batch_deployment": "This is only for Azure. Leave it empty."})

    @property
    def provider(self) -> str:
        return self.connection.config.get("provider", "openai")

    def why_no_batches(self) -> str | None:
        """Why its requests cannot go in a batch, if they cannot."""
        if self.provider == "google":
            return f"The model “{self.key}” is Google's, and batches need a model of OpenAI, Azure or Anthropic."
        if self.provider == "azure" and not self.batch_deployment:
            return f"The model “{self.key}” has no batch deployment, which Azure needs. An admin can name one."
        return None

    @property
    def is_named_for_embeddings(self) -> bool:
        """As the hosted providers' embedding models all are. One under another name is known only by being chosen."""
        return "embed" in self.name.lower()

    def prices(self) -> Prices | None:
        if self.input_usd_per_million is None or self.output_usd_per_million is None:
            return None
        return Prices(
            self.input_usd_per_million,
            self.output_usd_per_million,
            self.cache_read_usd_per_million,
            self.cache_write_usd_per_million,
        )
