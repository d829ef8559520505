"""What the models of every app share."""

from collections.abc import Collection
from contextlib import suppress
from typing import ClassVar

from django.core.exceptions import ValidationError
from django.db import models

from synapse import encryption
from synapse.accounts.models.organizations import Organization
from synapse.columns import validate_key
from synapse.errors import Conflict


class Owned(models.Model):
    organization = models.ForeignKey(Organization, models.PROTECT, related_name="+", editable=False)

    # Fields whose values go into the permanent audit trail. Of the others it keeps only that they changed.
    audited_values: ClassVar[tuple[str, ...]] = ()

    class Meta:
        abstract = True


class Keyed(Owned):
    """Configuration that the API, workflows and manifests name by key."""

    key = models.CharField(
        max_length=200, validators=[validate_key], help_text="The name that workflows and the API use."
    )

    class Meta:
        abstract = True
        constraints = [models.UniqueConstraint(fields=["organization", "key"], name="%(class)s_key_is_unique")]

    def __str__(self) -> str:
        return self.key

    def validate_unique(self, exclude: Collection[str] | None = None) -> None:
        super().validate_unique(exclude)
        namesakes = type(self)._default_manager.filter(organization_id=self.organization_id, key=self.key)
        if namesakes.exclude(pk=self.pk).exists():
            raise ValidationError({"key": f"Another {self._meta.verbose_name} has this key. Choose a different one."})


class HoldsSecret(models.Model):
    """A secret that is encrypted at rest, and decrypted only when `secret` is read."""

    encrypted_secret = models.TextField(blank=True, editable=False)

    class Meta:
        abstract = True

    @property
    def secret(self) -> str:
        return encryption.decrypt(self.encrypted_secret) if self.encrypted_secret else ""

    @secret.setter
    def secret(self, secret: str) -> None:
        self.encrypted_secret = encryption.encrypt(secret) if secret else ""

    def replace_secret(self, secret: str) -> None:
        """Leave an equal one as it is stored: encrypting it again would look like a change."""
        with suppress(Conflict):  # An unreadable secret is simply replaced.
            if self.secret == secret:
                return
        self.secret = secret
