"""Alerts, and the outbox of messages about them."""

from django.conf import settings
from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import models
from django.db.models import Q

from synapse import ids
from synapse.accounts.models import Organization, Owned, Tenant
from synapse.alerts.models.channels import AlertChannel


class Kind(models.TextChoices):
    RUN_FAILED = "run_failed", "Run failed"
    STEPS_FAILED = "steps_failed", "Steps failed, and the run went on"
    SCHEDULE_DISABLED = "schedule_disabled", "Schedule disabled itself"
    SCHEDULE_SET_ASIDE = "schedule_set_aside", "Schedule set aside"
    SCHEDULE_STOPPED = "schedule_stopped", "Schedule stopped for review"
    TRIGGER_EVENT_FAILED = "trigger_event_failed", "Event could not start a run"
    TRIGGER_STOPPED = "trigger_stopped", "Trigger stopped"
    TRIGGER_HELD_BACK = "trigger_held_back", "Events held back"
    RUNS_MISSING = "runs_missing", "Fewer runs than expected"
    PREFLIGHT_FAILED = "preflight_failed", "Fault found before a run"
    TENANT_MISSED = "tenant_missed", "Tenant missed its run"
    CLOCK_SILENT = "clock_silent", "Clock silent"
    QUEUE_STALLED = "queue_stalled", "Queue not draining"
    CONNECTION_PAUSED = "connection_paused", "Connection paused"
    GRANT_LAPSED = "grant_lapsed", "Sign-in lapsed"
    EVENT_HOOK_FAILING = "event_hook_failing", "Event hook failing"
    EMBEDDING_STUCK = "embedding_stuck", "Search by meaning stuck"
    DEFERRED_TOO_LONG = "deferred_too_long", "Deferred too long"
    EMPTY_DESPITE_ACTIVITY = "empty_despite_activity", "Empty result despite activity"
    EMPTY_IN_A_ROW = "empty_in_a_row", "Empty results in a row"
    DELIVERY_UNKNOWN = "delivery_unknown", "Delivery unknown"
    APPROVAL_REQUESTED = "approval_requested", "Approval requested"
    APPROVAL_WAITING = "approval_waiting", "Approval waiting"
    BUDGET_WARNING = "budget_warning", "Budget at 80 %"
    BUDGET_EXHAUSTED = "budget_exhausted", "Budget used up, or denied a request"


class How(models.TextChoices):
    """How an alert ended. Many end though nothing was put right."""

    FIXED = "fixed", "Resolved"
    APPROVED = "approved", "Approved"
    REJECTED = "rejected", "Rejected"
    EXPIRED = "expired", "Expired"
    WITHDRAWN = "withdrawn", "Withdrawn"
    ARRIVED = "arrived", "Arrived"
    SENDING_AGAIN = "sending_again", "Sending again"
    NOT_SENT = "not_sent", "Not sent"
    NEW_PERIOD = "new_period", "New period"
    SUPERSEDED = "superseded", "Still a problem"  # Another alert tells of it.
    LAPSED = "lapsed", "Lapsed without a fix"  # Time passed.
    UNWATCHED = "unwatched", "Closed without a fix"  # What it watched was deleted, switched off or set otherwise.


class Alert(Owned):
    """It holds names, counts and codes, never a run's content: it goes to people who may have no role here."""

    class Status(models.TextChoices):
        OPEN = "open"
        RESOLVED = "resolved"

    id = models.UUIDField(primary_key=True, default=ids.new)
    kind = models.TextField(choices=Kind.choices)
    cause = models.TextField()
    status = models.TextField(choices=Status.choices, default=Status.OPEN)
    title = models.TextField(default="", db_default="")  # Where it can say more than its kind does.
    summary = models.TextField("what happened")
    path = models.TextField()  # Of the admin page where one deals with it.
    schedule_id = models.UUIDField(null=True)
    run_id = models.UUIDField(null=True)
    tenant = models.ForeignKey(Tenant, models.SET_NULL, null=True, related_name="+")
    channels = ArrayField(models.TextField(), default=list)  # The keys of those that hear of its start and its end.
    mailed = ArrayField(models.TextField(), default=list, db_default=[])  # Approvers who have had their one email.
    raised_at = models.DateTimeField()
    resolved_at = models.DateTimeField("ended at", null=True)
    ending = models.TextField(choices=How.choices, default="", db_default="")  # Read these two through `standing`.
    ending_summary = models.TextField(default="", db_default="")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["kind", "organization", "cause"], condition=Q(status="open"), name="one_open_alert_per_cause"
            )
        ]
        indexes = [
            models.Index(fields=["organization", "id"], name="alert_by_organization"),
            models.Index(fields=["resolved_at"], name="alert_by_age"),
        ]

    def __str__(self) -> str:
        return self.title or self.get_kind_display()

    @property
    def url(self) -> str:
        return settings.SYNAPSE_PUBLIC_URL + self.path


class Notice(models.Model):
    """The outbox: one message to one recipient, saying that alerts of one kind were raised, or resolved."""

    class Status(models.TextChoices):
        PENDING = "pending"
        SENT = "sent"
        FAILED = "failed"
        DROPPED = "dropped", "No longer needed"

    id = models.UUIDField(primary_key=True, default=ids.new)
    channel = models.ForeignKey(AlertChannel, models.CASCADE, null=True, related_name="notices", db_index=False)
    # With no channel, these two say how an approver is emailed: see `relays`.
    organization = models.ForeignKey(Organization, models.CASCADE, null=True, related_name="+", db_index=False)
    relay = models.TextField(default="", db_default="")
    to = models.TextField()
    kind = models.TextField(choices=Kind.choices)
    news = models.TextField(choices=Alert.Status.choices)
    alert_ids = ArrayField(models.UUIDField())  # More may join until the first attempt.
    status = models.TextField(choices=Status.choices, default=Status.PENDING)
    attempts = models.SmallIntegerField(default=0)
    due_at = models.DateTimeField()  # Of the next attempt.
    attempted_at = models.DateTimeField(null=True)
    error = models.TextField(default="")

    class Meta:
        indexes = [
            models.Index(fields=["due_at"], condition=Q(status="pending"), name="notice_pending"),
            models.Index(fields=["channel", "attempted_at"], name="notice_by_channel"),
            models.Index(fields=["attempted_at"], name="notice_by_age"),
            GinIndex(fields=["alert_ids"], name="notice_by_alert"),
        ]

    def __str__(self) -> str:
        return self.get_kind_display()
