"""The page where each tenant's or end user's own secret for a connection is entered, tested and removed."""

import hashlib
import json
from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.core.paginator import Paginator
from django.db import transaction
from django.db.models import OuterRef, Q, QuerySet, Subquery
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from synapse.accounts.actors import Actor
from synapse.accounts.roles import Right
from synapse.errors import Conflict
from synapse.outbound import kinds
from synapse.web.admin import side_effects, trials
from synapse.web.admin.forms import show_refusal
from synapse.web.admin.membership import actor_of
from synapse.web.admin.repeats import took_effect
from synapse.web.admin.secret_fields import SecretField
from workflows.admin import connection_effects, connection_trials
from workflows.connections import connections
from workflows.connections.grants import grants
from workflows.models import Connection, Scope

PAGE_SIZE = 50
MOVED = (
    "Nothing was done, because the connection's address, or whose sign-in it uses, changed after you opened this page. "
    "Check the connection, then try again."
)
REPLACED = (
    "Nothing was done, because someone else set or removed this credential after you opened this page. "
    "Press the button again to go ahead."
)


class CredentialForm(forms.Form):
    secret = SecretField(required=False)

    def __init__(self, actor: Actor, connection: Connection, owner_key: str, data: Any = None) -> None:
        super().__init__(data, auto_id=False)
        self.actor = actor
        self.verdict: trials.Verdict | None = None
        label = kinds.of(connection.kind).form.secret_label
        self.fields["secret"].widget.attrs |= {"placeholder": label, "aria-label": f"{label} for {owner_key}"}


def page(model_admin: Any, request: HttpRequest, object_id: str) -> HttpResponse:
    actor = actor_of(request)
    actor.require(Right.ADMINISTER if request.method == "POST" else Right.READ_CONTENT)
    connection = model_admin.get_object(request, object_id)
    if connection is None or connection.scope not in connections.OWNERS:
        raise Http404
    if grants.is_used_by(connection):
        return redirect(model_admin.url_of(connection, "grants"))
    if request.method != "POST":
        return _render(model_admin, request, connection, {})

    key = request.POST.get("owner", "").replace("\x00", "").strip()
    form = CredentialForm(actor, connection, key, request.POST)
    try:
        if form.is_valid() and (done := _act(form, connection, connections.owner(connection, key))):
            messages.success(request, f"{key}: {done}")
            return redirect(request.get_full_path())
    except (ValidationError, Conflict) as refusal:
        show_refusal(form, refusal)
    response = _render(model_admin, request, connection, {key: form})
    return took_effect(response) if form.verdict else response


def _act(form: CredentialForm, connection: Connection, owner: connections.Owner) -> str:
    """Do what the pressed button asks. Returns what changed, or nothing if the form is to be shown again."""
    secret, posted = form.cleaned_data["secret"], form.data
    if trials.BUTTON in posted or "test" in posted:
        _refuse_if_stale(form, connection, owner)
        tried = connections.with_own_secret(connection, secret) if secret else connection
        form.verdict = connection_trials.run(form.actor, tried, posted, owner=owner.key)
        return ""
    with transaction.atomic():
        before = connection.locked()
        _refuse_if_stale(form, before, owner)
        voided = connection_effects.voided_approvals(before)
        if "remove" in posted:
            connections.remove_credential(form.actor, connection, owner)
        else:
            connections.set_credential(form.actor, connection, owner, secret)
        if connection.locked().revision != before.revision:
            side_effects.confirm(form, voided)
        if not form.is_valid():
            transaction.set_rollback(True)
            return ""
    return "the credential is removed." if "remove" in posted else "the credential is saved."


def _refuse_if_stale(form: CredentialForm, connection: Connection, owner: connections.Owner) -> None:
    if not (opened_with := form.data.get("opened_with")):  # It did not come from a page.
        return
    destination, _, credential = opened_with.partition(" ")
    if destination != _destination(connection):
        raise Conflict(MOVED)
    if credential != _digest(_owners(connection).get(pk=owner.pk).saved):
        raise Conflict(REPLACED)


def _render(
    model_admin: Any, request: HttpRequest, connection: Connection, sent: dict[str, CredentialForm]
) -> HttpResponse:
    actor, owners = actor_of(request), _owners(connection)
    search, found = searched(request, connection, owners)
    missing_first = found.alias(has_one=Q(saved__isnull=False)).order_by("has_one", "key")
    listed = Paginator(missing_first, PAGE_SIZE).get_page(request.GET.get("page"))
    # The row that was sent comes first, where its answer is seen without scrolling.
    shown = [*owners.filter(key__in=sent), *(owner for owner in listed if owner.key not in sent)]
    for owner in shown:
        owner.form = sent.pop(owner.key, None) or CredentialForm(actor, connection, owner.key)
        owner.opened_with = f"{_destination(connection)} {_digest(owner.saved)}"
        owner.side_effects, owner.mark = side_effects.shown(owner.form), side_effects.mark(owner.form)
    for form in sent.values():  # Its tenant or end user has gone.
        messages.error(request, " ".join(str(fault) for faults in form.errors.values() for fault in faults))
    context = model_admin.page_context(
        request,
        connection,
        title=f"Credentials for {connection}",
        owners=listed,
        rows=shown,
        missing=_present(connection, owners).filter(saved=None).count(),
        noun=owners.model._meta.verbose_name,
        search=search,
        input_classes=SecretField().widget.attrs["class"],
        may_change=actor.may(Right.ADMINISTER),
    )
    return render(request, "admin/workflows/connection/credentials.html", context)


def searched(request: HttpRequest, connection: Connection, owners: QuerySet[Any]) -> tuple[str, QuerySet[Any]]:
    """What is typed in the page's search box, and the owners that match it."""
    search = request.GET.get("q", "").replace("\x00", "").strip()
    return search, _present(connection, owners).filter(Q(key__icontains=search) | Q(name__icontains=search))


def _present(connection: Connection, owners: QuerySet[Any]) -> QuerySet[Any]:
    return owners.filter(erased_at=None) if connection.scope == Scope.END_USER else owners


def _owners(connection: Connection) -> QuerySet[Any]:
    """Each with `saved`: its credential as it is stored, or None."""
    model: Any = connections.OWNERS[connection.scope]
    own = connection.credentials.filter(**{connection.scope: OuterRef("pk")}).values("encrypted_secret")
    return model.objects.filter(organization=connection.organization_id).annotate(saved=Subquery(own))


def _destination(connection: Connection) -> str:
    return _digest([connection.scope, connections.address(connection)])


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]
