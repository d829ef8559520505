"""The ways out, and the models and tools that are reached through them."""

from decimal import Decimal
from typing import Any

from django.contrib.postgres.fields import ArrayField
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models import Q

from ledger.pricing import Prices
from synapse.accounts.models import EndUser, HoldsSecret, Keyed, Owned, Tenant
from synapse.columns import VerbatimJSONField
from synapse.errors import Conflict
from synapse.outbound import kinds
from synapse.plugins import MAX_NAME_LENGTH

USUAL_BATCH_DISCOUNT = Decimal("0.5")


class Scope(models.TextChoices):
    """The identity that a run must have."""

    INTERNAL = "internal", "The organization"
    TENANT = "tenant", "Each tenant"
    END_USER = "end_user", "Each end user"


class Connection(Keyed, HoldsSecret):
    """An outside system, with its settings and secret. Save one through `connections`."""

    class Kind(models.TextChoices):
        """Constants for some built-in kinds. Which kinds there are is up to `kinds.KINDS`."""

        HTTP = "http", "HTTP API"
        POSTGRES = "postgres", "PostgreSQL database"
        MCP = "mcp", "MCP server"
        MODEL = "model", "Model provider"
        EMAIL = "email", "Email"
        SLACK = "slack", "Slack"
        TEAMS = "teams", "Microsoft Teams"
        WEBHOOK = "webhook", "Webhook"

    kind = models.CharField(max_length=MAX_NAME_LENGTH, choices=kinds.choices)
    scope = models.CharField("credentials belong to", max_length=20, choices=Scope.choices, default=Scope.INTERNAL)
    config = models.JSONField(default=dict, blank=True)
    writes_need_approval = models.BooleanField(default=True)
    deduplicates_for = models.DurationField(
        null=True, blank=True, help_text="How long the receiver ignores a repeat of the same idempotency key."
    )
    allowed_recipients = ArrayField(
        models.CharField(max_length=320),
        default=list,
        blank=True,
        help_text="Addresses, or whole domains as @example.com, that a model may choose without approval.",
    )
    allowed_workflows = ArrayField(
        models.CharField(max_length=200),
        default=list,
        blank=True,
        help_text="The keys of the workflows that may use this connection. Empty allows all.",
    )
    max_concurrent_calls = models.PositiveIntegerField(null=True, blank=True, validators=[MinValueValidator(1)])
    max_calls_per_minute = models.PositiveIntegerField(
        null=True,
        blank=True,
        validators=[MinValueValidator(1)],
        help_text="Calls are spread evenly, across all runs and credentials. A run waits for its turn.",
    )
    revision = models.PositiveIntegerField(default=1, editable=False)  # An approval is bound to it.

    audited_values = (
        "key",
        "kind",
        "scope",
        "writes_need_approval",
        "deduplicates_for",
        "allowed_workflows",
        "max_concurrent_calls",
        "max_calls_per_minute",
        "revision",
    )

    class Meta(Keyed.Meta):
        pass

    def locked(self) -> "Connection":
        """Wait for whoever is changing it, and return it as it is now. The lock lasts until the transaction ends."""
        found = Connection.objects.select_for_update(no_key=True).filter(pk=self.pk).first()
        if found is None:
            raise Conflict("This connection has just been deleted.")
        return found


class Credential(Owned, HoldsSecret):
    """One tenant's or one end user's own secret for a scoped connection."""

    connection = models.ForeignKey(Connection, models.CASCADE, related_name="credentials")
    tenant = models.ForeignKey(Tenant, models.CASCADE, null=True, blank=True, related_name="credentials")
    end_user = models.ForeignKey(EndUser, models.CASCADE, null=True, blank=True, related_name="credentials")

    audited_values = ("connection", "tenant", "end_user")

    class Meta:
        constraints = [
            models.CheckConstraint(condition=Q(tenant=None) ^ Q(end_user=None), name="credential_has_one_owner"),
            models.UniqueConstraint(fields=["connection", "tenant"], name="one_credential_per_tenant"),
            models.UniqueConstraint(fields=["connection", "end_user"], name="one_credential_per_end_user"),
        ]

    def __str__(self) -> str:
        return f"{self.connection} for {self.tenant or self.end_user}"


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


class Tool(Keyed):
    class Kind(models.TextChoices):
        HTTP = "http", "HTTP call"
        SQL = "sql", "SQL query"
        MCP = "mcp", "MCP tool"
        WORKFLOW = "workflow", "Another workflow"

    kind = models.CharField(max_length=MAX_NAME_LENGTH, choices=Kind.choices)
    description = models.TextField(blank=True, max_length=4000, help_text="What the model is told about the tool.")
    connection = models.ForeignKey(Connection, models.PROTECT, null=True, blank=True, related_name="tools")
    config = VerbatimJSONField(default=dict, blank=True)
    input_schema = VerbatimJSONField(default=dict, blank=True)
    bound = VerbatimJSONField(default=dict, blank=True, help_text="Arguments that templates fill in, not the model.")
    read_only = models.BooleanField(default=False, help_text="It changes nothing, so it needs no approval.")
    writes_need_approval = models.BooleanField(default=True)

    audited_values = ("key", "kind", "connection", "read_only", "writes_need_approval")

    def pinned(self) -> dict[str, Any]:
        """For a workflow used as a tool, the filter that finds its version."""
        return {"workflow__key": self.config["workflow"], "number": self.config["version"]}

    def snapshot(self) -> dict[str, Any]:
        """What publishing copies into a version, under the tool's key."""
        return {
            "kind": self.kind,
            "description": self.description,
            "connection": self.connection.key if self.connection else None,
            "config": self.config,
            "input_schema": self.input_schema,
            "bound": self.bound,
            "read_only": self.read_only,
            "writes_need_approval": self.writes_need_approval,
        }
