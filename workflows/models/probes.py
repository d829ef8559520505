"""What preflight remembers of its tries."""

from django.db import models
from django.db.models import Q

from workflows.models.connections import Connection, Credential


class Probe(models.Model):
    """The latest try of a connection with one credential. Every schedule that needs the two shares it."""

    connection = models.ForeignKey(Connection, models.CASCADE, related_name="+", db_index=False)
    credential = models.ForeignKey(Credential, models.CASCADE, null=True, related_name="+")  # Null: the shared secret.
    due_at = models.DateTimeField(null=True)  # Null until a try is asked for. A watchdog claims one by putting it off.

    tried_at = models.DateTimeField(null=True)
    tried_with = models.TextField(default="")  # A hash of the settings and the encrypted secret.
    verdict = models.TextField(default="")  # A `connection_checks.Verdict`.
    code = models.TextField(default="")
    detail = models.TextField(default="")  # It may quote the server, so it is content.
    transient = models.BooleanField(default=False)
    failures = models.PositiveIntegerField(default=0)  # In a row.
    accepted_with = models.TextField(default="")  # A hash of the settings under which a try last went through.
    tools = models.JSONField(default=dict)  # An MCP server's: each one's fingerprint, by name.

    is_bookkeeping = True  # Nobody is told that it is deleted with its connection.

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["connection", "credential"], nulls_distinct=False, name="one_probe_per_credential"
            )
        ]
        indexes = [models.Index(fields=["connection", "due_at"], condition=Q(due_at__isnull=False), name="probe_due")]

    def __str__(self) -> str:
        return f"Probe {self.pk}"
