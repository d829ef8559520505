"""Saving connections and their credentials, and choosing the secret for a call."""

import copy
from dataclasses import dataclass
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import F

from synapse.accounts import changes
from synapse.accounts.actors import Actor
from synapse.accounts.models import EndUser, HoldsSecret, Tenant
from synapse.channels.base import Channel
from synapse.channels.email import recipients as email_recipients
from synapse.errors import Conflict, under_field
from synapse.outbound import Endpoint, OutboundError, kinds
from workflows.connections.grants import grants, using
from workflows.models import Connection, Credential, Scope
from workflows.outages import gates

Owner = Tenant | EndUser

OWNERS: dict[str, type[Tenant] | type[EndUser]] = {Scope.TENANT: Tenant, Scope.END_USER: EndUser}
MAX_LIST_ENTRIES = 1000
_PACE = ("max_concurrent_calls", "max_calls_per_minute")  # They decide when a write goes, and not what or where.


@dataclass(frozen=True)
class Saved:
    secrets_cleared: bool  # Someone has to enter a secret again.


@dataclass(frozen=True)
class Change:
    """What saving a connection would do."""

    stored: Connection | None
    result: Connection
    moved: bool  # Its secrets would go somewhere else, so they are removed.
    ends_grants: bool  # Whoever has connected an account must do so again.
    loses_secret: bool  # The shared one is removed for that reason, and no other is given.

    @property
    def voids_approvals(self) -> bool:
        return self.stored is not None and self.stored.revision != self.result.revision


def endpoint(connection: Connection, *, tenant: Tenant | None = None, end_user: EndUser | None = None) -> Endpoint:
    """The settings and the secret for a call. Raises OutboundError if the secret or the kind's plug-in is missing.

    A scoped connection gets that tenant's or end user's own secret, and never falls back on another.
    """
    kinds.installed(connection.kind)
    holder: HoldsSecret = connection
    whose, grant = _whose(connection, tenant, end_user), None
    if grants.is_used_by(connection):  # The secret is the client's, and so the connection's whatever its scope.
        grant = using.grant_for(connection, whose)
    elif whose:
        holder = _credential(connection, whose)
    try:
        return Endpoint(connection.kind, connection.config, holder.secret, grant)
    except Conflict as unreadable:
        raise OutboundError(unreadable.message, code=unreadable.code) from None


@transaction.atomic
def save(actor: Actor, connection: Connection, *, secret: str | None = None) -> Saved:
    """Store a new or changed connection. `secret=None` keeps the secret, unless it would now go somewhere else."""
    stored = None if connection._state.adding else connection.locked()
    change = _apply(stored, connection, secret)
    had_grants = stored is not None and change.ends_grants and grants.clear(actor, stored)
    had_credentials = stored is not None and change.moved and _clear_credentials(actor, stored)
    changes.save(actor, connection)
    if stored:
        gates.reopen(connection)
    return Saved(secrets_cleared=had_grants or had_credentials or change.loses_secret)


def preview(connection: Connection, *, secret: str | None = None) -> Change:
    """What `save` would make of these values, or its refusal. Nothing is stored."""
    return _apply(Connection.objects.filter(pk=connection.pk).first(), copy.copy(connection), secret)


def with_own_secret(connection: Connection, secret: str) -> Connection:
    """A copy of a scoped connection that holds a credential, so that a test can try it before it is saved."""
    tried = copy.copy(connection)
    _set_secret(tried, tried.kind, secret)
    return tried


def _apply(stored: Connection | None, connection: Connection, secret: str | None) -> Change:
    """Check and tidy the new values, and give them the secret and the revision that they will be stored with."""
    if stored and stored.kind != connection.kind:
        raise ValidationError({"kind": "A connection's kind cannot change. Add a new connection instead."})
    connection.config = kinds.clean_config(connection.kind, connection.config)
    kind = kinds.of(connection.kind)
    if not connection.is_shared and not kind.can_be_scoped:
        raise ValidationError({"scope": f"A connection of the kind “{kind.title}” is always the organization's."})
    if connection.deduplicates_for and not kind.sends_idempotency_key:
        message = f"A {connection.kind} connection gets no idempotency key, so its receiver cannot ignore a repeat."
        raise ValidationError({"deduplicates_for": message})
    connection.allowed_recipients = _allow_list(kind, connection.allowed_recipients)
    connection.allowed_workflows = _distinct("allowed_workflows", connection.allowed_workflows)

    moved = stored is not None and (address(stored) != address(connection) or stored.scope != connection.scope)
    if stored:
        connection.encrypted_secret = "" if moved else stored.encrypted_secret
    if secret is not None:
        _set_secret(connection, connection.kind, secret)
    if connection.encrypted_secret and not connection.is_shared and not grants.is_used_by(connection):
        message = "This connection uses each tenant's or end user's own credential, so it takes no shared secret."
        raise ValidationError({"secret": message})
    if stored:
        connection.revision = stored.revision
        connection.revision += _values(connection) != _values(stored)
    had_secret = stored is not None and bool(stored.encrypted_secret)
    ends_grants = stored is not None and (moved or grants.binding(stored.config) != grants.binding(connection.config))
    return Change(stored, connection, moved, ends_grants, loses_secret=moved and had_secret and not secret)


def owner(connection: Connection, key: str) -> Owner:
    """The tenant or end user, whichever the connection's scope calls for."""
    if connection.scope not in OWNERS:
        raise Conflict("This connection has one secret for the whole organization.", code="not_scoped")
    model = OWNERS[connection.scope]
    found = model.objects.filter(organization=connection.organization_id, key=key.strip()).first()
    if found is None:
        raise ValidationError({"owner": f'No {model._meta.verbose_name} has the key "{key}".'})
    return found


@transaction.atomic
def set_credential(actor: Actor, connection: Connection, owner: Owner, secret: str) -> Credential:
    current = connection.locked()
    if address(current) != address(connection):
        raise Conflict("The connection's address has just changed. Check it, then enter the secret again.")
    if OWNERS.get(current.scope) is not type(owner):
        message = f"This connection takes no credential for each {owner._meta.verbose_name}. Change its scope first."
        raise Conflict(message, code="wrong_scope")
    if grants.is_used_by(current):
        message = f"This connection takes no secret for each {owner._meta.verbose_name}. They connect their account."
        raise Conflict(message, code="needs_consent")
    if isinstance(owner, EndUser) and owner.erased_at:
        raise Conflict("This end user has been erased.", code="erased")
    whose: dict[str, Any] = {"connection": current, current.scope: owner}
    credential = Credential.objects.filter(**whose).first() or Credential(**whose)
    before = credential.encrypted_secret
    _set_secret(credential, current.kind, secret)
    if not credential.encrypted_secret:
        raise ValidationError({"secret": "Enter the secret."})
    if before not in ("", credential.encrypted_secret):
        _note_lost_destination(current)
    credential = changes.save(actor, credential)
    gates.reopen(current, credential)
    return credential


@transaction.atomic
def remove_credential(actor: Actor, connection: Connection, owner: Owner) -> None:
    current = connection.locked()
    grants.disconnect(actor, current, owner)
    for credential in Credential.objects.filter(connection=current, **{changes.kind_of(owner): owner}):
        changes.delete(actor, credential)
        _note_lost_destination(current)


def _whose(connection: Connection, tenant: Tenant | None, end_user: EndUser | None) -> Owner | None:
    if connection.is_shared:
        return None
    owner = tenant if connection.scope == Scope.TENANT else end_user
    if owner is None:
        noun = connection.scope.replace("_", " ")
        message = f'The connection "{connection.key}" uses each {noun}\'s own credential, and no {noun} is given.'
        raise OutboundError(message, code="missing_identity")
    return owner


def _credential(connection: Connection, owner: Owner) -> Credential:
    noun = connection.scope.replace("_", " ")
    credential = (
        connection.credentials.filter(**{connection.scope: owner}).annotate(config=F("connection__config")).first()
    )
    if credential is None:
        message = f'This {noun} has no credential for the connection "{connection.key}". Add one, then retry.'
        raise OutboundError(message, code="missing_credential")
    if credential.config != connection.config:  # It may have been entered for the new address.
        raise OutboundError(f'The connection "{connection.key}" has just changed.', code="changed", transient=True)
    return credential


def address(connection: Connection) -> list[Any]:
    """The settings that decide who receives its secrets."""
    return kinds.of(connection.kind).form.address_in(connection.config)


def _values(connection: Connection) -> list[Any]:
    """All that an approval rests on."""
    return [field.value_from_object(connection) for field in Connection._meta.fields if field.name not in _PACE]


def _set_secret(holder: HoldsSecret, kind: str, secret: str) -> None:
    form = kinds.form(kind)
    with under_field("secret"):
        holder.replace_secret(form.secret_to_store(secret))


def _clear_credentials(actor: Actor, connection: Connection) -> bool:
    count, _ = connection.credentials.all().delete()
    if count:
        actor.record("connection.credentials_cleared", connection.pk, count=count)
    return count > 0


def _note_lost_destination(connection: Connection) -> None:
    """Void the approvals given for a credential that is gone, if the secret says where writes go."""
    if kinds.of(connection.kind).secret_decides_destination:
        Connection.objects.filter(pk=connection.pk).update(revision=F("revision") + 1)


def _allow_list(kind: kinds.ConnectionKind, entries: list[str]) -> list[str]:
    """The entries as they are stored. A kind with no recipients never reads them, and takes email addresses."""
    tidy = (
        kind.allow_list_entry
        if isinstance(kind, Channel) and kind.has_recipients
        else email_recipients.allow_list_entry
    )
    typed = _distinct("allowed_recipients", entries)
    with under_field("allowed_recipients"):
        return list(dict.fromkeys(filter(None, map(tidy, typed))))


def _distinct(field: str, entries: list[str]) -> list[str]:
    if len(entries) > MAX_LIST_ENTRIES:
        raise ValidationError({field: f"This list can have at most {MAX_LIST_ENTRIES:,} entries."})
    return list(dict.fromkeys(entry.strip() for entry in entries if entry.strip()))
