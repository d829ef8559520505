"""The tables of the content store. Only `workflows.content.store` changes them."""

from django.contrib.postgres.fields import ArrayField
from django.db import models

from synapse.accounts.models import Owned


class Blob(Owned):
    """Bytes that an organization stores once: a file, or a part of a JSON value. They never change."""

    digest = models.TextField(db_collation="C")  # The SHA-256 of `data`, after "json-" for a part of a JSON value.
    data = models.BinaryField()
    parts = ArrayField(models.TextField(), default=list)  # The digests that it names. Its holders hold those too.
    size = models.BigIntegerField()  # In bytes, with each of its parts written out wherever it is named.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["organization", "digest"], name="blob_stored_once")]

    def __str__(self) -> str:
        return self.digest


class Hold(models.Model):
    """Keeps a blob from being removed."""

    blob = models.ForeignKey(Blob, models.DO_NOTHING, db_index=False, related_name="holds")
    holder = models.UUIDField(null=True)  # A run's, an approval's or a delivery's id. Null once it has let go.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["holder", "blob"], name="held_once_per_holder")]
        indexes = [models.Index(fields=["blob", "holder"], name="hold_by_blob")]

    def __str__(self) -> str:
        return f"Hold on {self.blob_id}"
