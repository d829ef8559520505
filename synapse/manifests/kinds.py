"""A kind of thing that a file can describe. Its API view says which rows, fields and domain calls there are."""

import json
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from importlib import import_module
from types import SimpleNamespace
from typing import Any

from django.conf import settings
from django.db.models import Q, QuerySet
from rest_framework.fields import Field

from synapse import plugins
from synapse.accounts.actors import Actor

Values = dict[str, Any]


@dataclass(eq=False)
class Kind:
    """`Kind("tenant", TenantViewSet)` is all that most need. Values are named and spelled as in the API."""

    name: str
    view: Any
    kept: tuple[str, ...] = ()  # Fields that stay as they are when left out, where others return to their defaults.
    only: Q = field(default_factory=Q)  # The rows that are exported and pruned.

    is_pruned = True  # False for a kind whose one row is never deleted.
    spared = Q(pk__in=[])  # The rows that are exported, and yet not pruned.

    @cached_property
    def fields(self) -> dict[str, Field]:
        return {name: each for name, each in self.view.serializer_class().fields.items() if not each.read_only}

    @cached_property
    def defaults(self) -> Values:
        columns = {column.name: column for column in self.view.queryset.model._meta.fields}
        found = {}
        for name, each in self.fields.items():
            if name in columns and name not in ("key", *self.kept) and not (each.required or each.write_only):
                default = columns[name].get_default()
                if default is not None or each.allow_null:
                    found[name] = None if default is None else each.to_representation(default)
        return found

    def rows(self, actor: Actor) -> QuerySet:
        return self.view.queryset.filter(organization=actor.organization)

    def find(self, actor: Actor, key: str) -> Any:
        return self.rows(actor).select_for_update(of=["self"], no_key=True).filter(key=key).first()

    def key_of(self, row: Any) -> str:
        return row.key

    def name_of(self, row: Any) -> str:
        """What a person knows the row by."""
        return self.key_of(row)

    def state(self, actor: Actor, row: Any) -> Values:
        """What a diff compares."""
        shown = _reader(self.view.serializer_class, actor).to_representation(row)
        return {name: shown[name] for name in self.fields if name in shown and name != "key"}

    def exported(self, actor: Actor, row: Any) -> Values:
        return self.state(actor, row)

    def needs(self, values: Values) -> Iterable[tuple[str, str]]:
        """The kinds and keys of things to apply first, although their kind is listed later."""
        return ()

    def assume(self, values: Values) -> Iterable[str]:
        """For `validate`: replace the values that only an installation could check, and say so in a sentence each."""
        return ()

    def applying(self) -> AbstractContextManager[None]:
        """Around the saving of all entries, of every kind."""
        return nullcontext()

    def lock(self, actor: Actor, given: list[Values]) -> None:
        """Called before the first of these entries is saved, to take the locks that a file's order must not decide."""

    def save(self, actor: Actor, row: Any, values: Values) -> Any:
        if row and self.has_already(actor, row, values):
            return row
        serializer = self.view.serializer_class(row, data=values, partial=row is not None, context={"actor": actor})
        serializer.is_valid(raise_exception=True)
        return serializer.save()

    def has_already(self, actor: Actor, row: Any, values: Values) -> bool:
        shown = _reader(self.view.serializer_class, actor).to_representation(row)
        return same(shown | values, shown)

    def delete(self, actor: Actor, row: Any) -> None:
        self.view(request=SimpleNamespace(auth=actor)).perform_destroy(row)

    def notes(self, row: Any, values: Values) -> Iterable[str]:
        """What the person applying should know, beside the diff."""
        return ()

    def set_by_the_clock(self, row: Any, values: Values) -> tuple[str, ...]:
        """Fields that these values leave to the time of saving, so that they differ from those of a dry run."""
        return ()

    def side_effects(self, before: Any, after: Any) -> Iterable[str]:
        """What a change to this row did besides, as its edit form would warn."""
        return ()

    def watch(self, actor: Actor) -> Callable[[], Iterable[str]]:
        """Called before anything is applied. Its result is called afterwards, to say what rows of this kind lost."""
        return list

    def live(self, actor: Actor) -> set[Any]:
        """The ids of rows that are not switched off without the caller's consent."""
        return set()

    def stopped(self, actor: Actor, live: set[Any]) -> Iterable[str]:
        """A sentence for each of those that this actor has switched off since."""
        return ()

    def request_schema(self, components: dict[str, Any]) -> dict[str, Any]:
        """What the API takes for one of these, from the components of its OpenAPI schema."""
        return components[self.view.serializer_class.__name__.removesuffix("Serializer") + "Request"]

    def field_schemas(self) -> dict[str, Any]:
        """JSON Schema for the fields that a file writes otherwise than the API does."""
        return {}


def listed() -> dict[str, Kind]:
    """Every kind by its name, in the order in which they are applied."""
    modules = plugins.parts(settings.SYNAPSE_MANIFEST_KINDS, "manifests")
    return {kind.name: kind for module in modules for kind in import_module(module).KINDS}


def in_file(name: str) -> str:
    """A field's name in a file. There `kind` says what a document is, so the API's `kind` is written `type`."""
    return "type" if name == "kind" else name


def same(one: Any, other: Any) -> bool:
    """Whether two values are equal as JSON, where 1 and true differ."""
    return json.dumps(one, sort_keys=True, default=str) == json.dumps(other, sort_keys=True, default=str)


@lru_cache(maxsize=16)
def _reader(serializer_class: Any, actor: Actor) -> Any:
    """Building a serializer's fields costs more than showing a row."""
    return serializer_class(context={"actor": actor, "is_for_a_manifest": True})
