"""Requests that wait in a provider's batch service, and the submissions that carry them."""

from django.db import models
from django.db.models import Q

from synapse import ids


class Batch(models.Model):
    """One submission. It holds ids alone, and goes once its requests are charged and the provider's copy is deleted."""

    class Status(models.TextChoices):
        GATHERED = "gathered"  # The provider certainly does not have it.
        SUBMITTING = "submitting"  # Committed before the call, so a crash cannot hide that it may have been made.
        IN_DOUBT = "in_doubt"  # The call had no answer, and the batch is being looked for.
        SUBMITTED = "submitted"
        RELEASING = "releasing"  # It will never be sent. Its requests are being closed, and their runs told.
        ENDED = "ended"  # All that is left is to delete what the provider keeps.

    id = models.UUIDField(primary_key=True, default=ids.new)
    lane = models.JSONField()  # See `batches.lanes.Lane`.
    status = models.TextField(choices=Status.choices, default=Status.GATHERED)
    created_at = models.DateTimeField()
    submitted_at = models.DateTimeField(null=True)
    size = models.IntegerField(default=0)  # How many requests were submitted.
    uploads = models.IntegerField(default=0)  # How many have been begun.
    file_id = models.TextField(default="")  # The provider's, where the requests are uploaded first.
    remote_id = models.TextField(default="")  # The provider's id of the batch.

    due_at = models.DateTimeField(db_index=True)  # When a worker next has something to do for it.
    attempt = models.IntegerField(default=0)  # The fence: it rises with each lease.
    lease_expires_at = models.DateTimeField(null=True)  # By the database's clock.

    def __str__(self) -> str:
        return f"Batch {self.id}"


class BatchedRequest(models.Model):
    """A step's request, and then its answer. It goes when its run has no more use for it."""

    id = models.UUIDField(primary_key=True)  # That of its reservation, and its `custom_id` at the provider.
    run_id = models.UUIDField(db_index=True)
    lane = models.JSONField()
    batch = models.ForeignKey(Batch, models.DO_NOTHING, null=True, db_constraint=False, related_name="requests")
    body = models.TextField()  # Content. It is emptied once the provider has it.
    size = models.IntegerField()  # In bytes: the body, and room for its longest answer.
    created_at = models.DateTimeField()
    deadline = models.DateTimeField()
    is_awaited = models.BooleanField(default=True)  # False once its run has asked live, or its content is removed.

    is_open = models.BooleanField(default=True)  # Until it is charged. Then it has an answer, or says why not.
    answer = models.TextField(default="")  # Content: the body of the provider's reply.
    why_unanswered = models.TextField(default="")  # It may quote the provider.
    charge = models.JSONField(default=dict)  # For the trace.
    wakes_its_run = models.BooleanField(default=False)

    class Meta:
        indexes = [
            models.Index(fields=["id"], condition=Q(batch=None, is_open=True), name="batched_request_to_gather"),
            models.Index(fields=["run_id"], condition=Q(wakes_its_run=True), name="batched_request_to_tell"),
        ]

    def __str__(self) -> str:
        return f"Batched request {self.id}"
