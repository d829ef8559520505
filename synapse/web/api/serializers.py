"""Serializers get the caller as `context["actor"]`, and their `save()` makes the domain call, for manifests too."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

from django.db import models
from rest_framework import serializers

from synapse.accounts import changes
from synapse.accounts.actors import Actor
from synapse.accounts.models import HoldsSecret
from synapse.accounts.roles import Right
from synapse.web.api import fields


class Serializer(serializers.Serializer):
    """Refuses unknown fields, and leaves out `content_fields` for a caller who may not read content."""

    content_fields: tuple[str, ...] = ()

    @property
    def actor(self) -> Actor:
        return self.context["actor"]

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, Mapping) and (unknown := [str(name) for name in data if name not in self.fields]):
            raise serializers.ValidationError({name: [self._unknown(name)] for name in unknown})
        return super().to_internal_value(data)

    def to_representation(self, instance: Any) -> dict[str, Any]:
        shown = super().to_representation(instance)
        if self.content_fields and not self.actor.may(Right.READ_CONTENT):
            return {name: value for name, value in shown.items() if name not in self.content_fields}
        return shown

    def _unknown(self, name: str) -> str:
        near = get_close_matches(name.lower(), list(self.fields), n=1)
        return f'There is no such field. Did you mean "{near[0]}"?' if near else "There is no such field."


class ModelSerializer(Serializer, serializers.ModelSerializer):
    """Names related rows by key. Override `store` where saving is more than validating, writing and auditing."""

    serializer_related_field = fields.KeyField
    serializer_field_mapping = {
        **serializers.ModelSerializer.serializer_field_mapping,
        models.DateTimeField: fields.InstantField,
        models.DurationField: fields.DurationField,
        models.DecimalField: fields.UsdField,
    }

    def get_validators(self) -> list[Any]:
        return []  # Uniqueness is within the organization, which the model checks.

    def create(self, validated_data: dict[str, Any]) -> Any:
        return self.update(self.Meta.model(organization=self.actor.organization), validated_data)  # type: ignore[misc]

    def update(self, instance: Any, validated_data: dict[str, Any]) -> Any:
        for name, value in validated_data.items():
            setattr(instance, name, value)
        self.store(instance)
        return instance

    def store(self, row: Any) -> None:
        changes.save(self.actor, row)

    def validate_key(self, key: str) -> str:
        if isinstance(self.instance, models.Model) and getattr(self.instance, "key", None) not in (key, None, ""):
            raise serializers.ValidationError("A key cannot change, since other configuration may name it.")
        return key


class SecretHolderSerializer(ModelSerializer):
    """Its write-only `secret` is never set on the row: `store` hands it to the domain call."""

    has_secret = serializers.SerializerMethodField()

    def get_has_secret(self, holder: HoldsSecret) -> bool:
        return bool(holder.encrypted_secret)

    def update(self, instance: Any, validated_data: dict[str, Any]) -> Any:
        return super().update(instance, {name: value for name, value in validated_data.items() if name != "secret"})
