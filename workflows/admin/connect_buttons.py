"""What a connection's own page adds for `auth: oauth2_code`: presets, how its account stands, and its buttons."""

import json
from functools import partial
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.urls import URLPattern
from django.utils.html import format_html
from unfold.decorators import display

from synapse.accounts.actors import Actor
from synapse.accounts.roles import Right
from synapse.web.admin.membership import actor_of
from synapse.web.admin.operations import operation
from synapse.web.admin.scoped import ScopedAdmin
from workflows.admin import connected_accounts, connection_effects, connection_forms, records
from workflows.connections.consent import accounts, flow, presets, providers
from workflows.connections.grants import grants
from workflows.models import Connection


def _account(connection: Connection) -> accounts.Account | None:
    """How its account stands, if the whole organization shares one that a person connects."""
    return accounts.of(connection) if grants.is_used_by(connection) and connection.is_shared else None


def _has_grant(connection: Connection) -> bool:
    return grants.is_used_by(connection) and grants.of(connection).exists()


def _voided_by_another_account(connection: Connection) -> list[str]:
    return connection_effects.voided_approvals(connection) if _has_grant(connection) else []


class ConnectsAccounts(ScopedAdmin):
    def accounts_in_brief(self, connection: Connection) -> str:
        if account := _account(connection):
            tone = {"connected": "good", "lapsed": "bad"}.get(account.status, "warn")
            return records.badge(str(account.status.label), tone)
        tally = connected_accounts.tally(connection)
        return format_html(
            '<a class="text-primary-600 dark:text-primary-500" href="{}">{}: {} connected</a> {}',
            self.url_of(connection, "grants"),
            connection.get_scope_display(),
            tally["connected"],
            records.badge(f"{tally['lapsed']} lapsed", "bad") if tally["lapsed"] else "",
        )

    @display(description="Fill in the settings of")
    def preset(self, connection: Connection) -> str:
        offered = {
            each.name: {
                "settings": {connection_forms.PREFIX + name: value for name, value in each.settings.items()},
                # They are for the service's own API, which an MCP server is not.
                "suggestions": {connection_forms.PREFIX + name: value for name, value in each.suggestions.items()}
                if connection.kind == Connection.Kind.HTTP
                else {},
                "advice": each.advice,
            }
            for each in presets.PRESETS
        }
        context = {"presets": offered, "presets_json": json.dumps(offered), "kind": connection.kind}
        return render_to_string("admin/workflows/connection/presets.html", context)

    @display(description="Redirect address")
    def redirect_address(self, connection: Connection) -> str:
        return format_html(
            '<span class="sch-value" style="user-select: all">{}</span><p class="mt-2 text-xs">{}</p>',
            providers.redirect_url(),
            "Register this with the service, which then gives you a client ID and a client secret.",
        )

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        # Read again, because the page's own row holds what was typed into a form that was not saved.
        stored = context.get("original") and Connection.objects.filter(pk=context["original"].pk).first()
        if stored and grants.is_used_by(stored):
            context["account"], context["tally"] = _account(stored), connected_accounts.tally(stored)
            context["hides_scopes"] = not actor_of(request).may(Right.READ_CONTENT)
        return super().render_change_form(request, context, *args, **kwargs)

    def get_urls(self) -> list[URLPattern]:
        page = self.route("<str:object_id>/grants/", partial(connected_accounts.page, self), "grants")
        return [page, *super().get_urls()]

    @operation(
        "Connect",
        Right.ADMINISTER,
        when=lambda row: grants.is_used_by(row) and row.is_shared and not _has_grant(row),
        variant="primary",
        side_effects=_voided_by_another_account,
        takes_request=True,
    )
    def connect(self, actor: Actor, connection: Connection, request: HttpRequest) -> HttpResponse:
        return redirect(flow.begin(connection, browser=str(request.session.session_key)))

    @operation(
        "Connect again", Right.ADMINISTER, when=_has_grant, side_effects=_voided_by_another_account, takes_request=True
    )
    def connect_again(self, actor: Actor, connection: Connection, request: HttpRequest) -> HttpResponse:
        return redirect(flow.begin(connection, browser=str(request.session.session_key)))

    @operation(
        "Disconnect",
        Right.ADMINISTER,
        question=connected_accounts.DISCONNECTING,
        when=_has_grant,
        side_effects=_voided_by_another_account,
    )
    def disconnect(self, actor: Actor, connection: Connection) -> str:
        accounts.disconnect(actor, connection)
        return f"{connection} is disconnected."
