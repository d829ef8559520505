"""The page that lists the tables and columns that a database connection can read."""

from typing import Any

from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from unfold.widgets import INPUT_CLASSES

from synapse.accounts.roles import Right
from synapse.errors import Conflict, message_of
from synapse.outbound import kinds
from workflows.connections.databases import tables
from workflows.models import Connection


def is_offered(connection: Connection) -> bool:
    """Whether its kind is a database that can list its tables."""
    kind = kinds.of(connection.kind)
    return isinstance(kind, kinds.Queryable) and type(kind).tables is not kinds.Queryable.tables


def page(model_admin: Any, request: HttpRequest, object_id: str) -> HttpResponse:
    connection = model_admin.find(request, object_id, Right.AUTHOR)
    noun = "" if connection.is_shared else connection.scope.replace("_", " ")
    owner = request.GET.get("owner", "").replace("\x00", "").strip() if noun else ""
    shown: dict[str, Any] = {"noun": noun, "owner": owner, "input_classes": " ".join(INPUT_CLASSES)}
    if owner or not noun:
        try:
            shown["found"] = tables.of(connection, owner=owner)
        except (ValidationError, Conflict) as refusal:
            shown["fault"] = message_of(refusal)
    context = model_admin.page_context(request, connection, title="Tables", **shown)
    return render(request, "admin/workflows/connection/tables.html", context)
