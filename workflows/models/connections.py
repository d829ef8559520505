"""The ways out, and the credentials that tenants and end users have for them."""

from django.contrib.postgres.fields import ArrayField
from django.core.validators import MinValueValidator
from django.db import models
from django.db.models import Q

from synapse.accounts.models import EndUser, HoldsSecret, Keyed, Owned, Tenant
from synapse.errors import Conflict
from synapse.outbound import kinds
from synapse.plugins import MAX_NAME_LENGTH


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

    @property
    def is_shared(self) -> bool:
        """Whether the whole organization uses it with one secret, and not each tenant or end user with their own."""
        return self.scope == Scope.INTERNAL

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
