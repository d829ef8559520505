"""What holds back the calls through a connection, across all workers."""

from django.db import models

from synapse.accounts.models import Owned
from workflows.models.connections import Connection, Credential


class Gate(Owned):
    """Some of a connection's calls, while they are paused or must keep a pace. Only `workflows.outages` writes one.

    A gate is made when a service turns a call away, or for `max_calls_per_minute`. It is removed a few minutes after a
    call last came to it, so a gate that exists is current.
    """

    class Cause(models.TextChoices):
        DOWN = "down", "Its service is down"
        THROTTLED = "throttled", "Its service asks for fewer calls"
        FAILING = "failing", "Its service takes calls, and then fails"
        OWN_LIMIT = "own_limit", "It has a limit of calls a minute"

    # Which calls it holds. Without a credential or a part, all of the connection's.
    connection = models.ForeignKey(Connection, models.CASCADE, db_index=False, related_name="gates")
    credential = models.ForeignKey(Credential, models.CASCADE, null=True, related_name="+")
    part = models.TextField(default="")  # Such as "model main".
    key = models.TextField()  # The credential and the part in one column, or "own limit".

    cause = models.TextField(choices=Cause.choices)
    error = models.TextField(default="")  # Of the latest refusal. It may quote the service, so it counts as content.
    error_code = models.TextField(default="")
    paused_since = models.DateTimeField(null=True)  # Null once a call has been answered again.
    refused_at = models.DateTimeField(null=True)
    closed_until = models.DateTimeField(null=True)  # The service's own Retry-After.
    is_invited = models.BooleanField(default=False)  # A person has asked for a try, which any run may then make.
    next_call_at = models.DateTimeField()
    wanted_at = models.DateTimeField()  # When a call last came to it.

    # The pace: see `outages.pace`.
    gap_seconds = models.FloatField(default=0)
    span = models.IntegerField(default=0)
    passed = models.IntegerField(default=0)  # Calls let through since the latest pause.
    resumed_at = models.DateTimeField(null=True)  # When the first of them was.

    is_bookkeeping = True

    class Meta:
        constraints = [models.UniqueConstraint(fields=["connection", "key"], name="one_gate_per_key")]

    def __str__(self) -> str:
        return f"Gate {self.pk}"

    @property
    def is_being_probed(self) -> bool:
        return self.paused_since is not None and self.resumed_at is not None


class Place(models.Model):
    """One call that is under way through a connection with `max_concurrent_calls`."""

    connection = models.ForeignKey(Connection, models.CASCADE, related_name="+")
    run_id = models.UUIDField()
    attempt = models.IntegerField()

    is_bookkeeping = True

    def __str__(self) -> str:
        return f"Place {self.pk}"
