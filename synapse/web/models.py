from django.db import models

from synapse.accounts.models import Owned
from synapse.columns import VerbatimJSONField


class Answer(Owned):
    """The first answer to a POST that carried an Idempotency-Key."""

    request_hash = models.CharField(max_length=64, unique=True)  # Of caller, route and key.
    body_hash = models.CharField(max_length=64)
    status = models.PositiveSmallIntegerField()
    data = VerbatimJSONField(null=True)
    created_at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return self.request_hash
