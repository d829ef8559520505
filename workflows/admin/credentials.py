"""The page where each tenant's or end user's own secret for a connection is entered, tested and removed."""

from typing import Any

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.core.paginator import Paginator
from django.db.models import Exists, OuterRef, Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from synapse.accounts.actors import Actor
from synapse.accounts.roles import Right
from synapse.errors import Conflict, message_of
from synapse.web.admin.membership import actor_of
from workflows import connection_checks, connections, connectors
from workflows.admin.connection_forms import SecretField
from workflows.models import Connection

PAGE_SIZE = 50


def page(model_admin: Any, request: HttpRequest, object_id: str) -> HttpResponse:
    actor = actor_of(request)
    actor.require(Right.ADMINISTER if request.method == "POST" else Right.READ_CONTENT)
    connection = model_admin.get_object(request, object_id)
    if connection is None or connection.scope not in connections.OWNERS:
        raise Http404
    if request.method == "POST":
        try:
            messages.success(request, _act(actor, connection, request.POST))
        except (ValidationError, Conflict) as refusal:
            messages.error(request, message_of(refusal))
        return redirect(request.get_full_path())

    model: Any = connections.OWNERS[connection.scope]
    search = request.GET.get("q", "").replace("\x00", "").strip()
    owners = model.objects.filter(organization=actor.organization).annotate(
        saved=Exists(connection.credentials.filter(**{connection.scope: OuterRef("pk")}))
    )
    found = owners.filter(Q(key__icontains=search) | Q(name__icontains=search)).order_by("saved", "key")
    context = model_admin.page_context(
        request,
        connection,
        title=f"Credentials for {connection}",
        owners=Paginator(found, PAGE_SIZE).get_page(request.GET.get("page")),
        missing=owners.filter(saved=False).count(),
        noun=model._meta.verbose_name,
        search=search,
        secret_label=connectors.form(connection.kind).secret_label,
        input_classes=SecretField().widget.attrs["class"],
        may_change=actor.may(Right.ADMINISTER),
    )
    return render(request, "admin/workflows/connection/credentials.html", context)


def _act(actor: Actor, connection: Connection, posted: Any) -> str:
    owner = connections.owner(connection, posted.get("owner", "").replace("\x00", ""))
    if "remove" in posted:
        connections.remove_credential(actor, connection, owner)
        return f"{owner.key}: the credential is removed."
    if "test" in posted:
        finding = connection_checks.run(actor, connection, owner=owner.key)
        if not finding.ok:
            raise ValidationError(f"{owner.key}: {finding.detail}")
        return f"{owner.key}: {finding.detail}"
    connections.set_credential(actor, connection, owner, posted.get("secret", ""))
    return f"{owner.key}: the credential is saved."
