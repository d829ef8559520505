"""The list of connections: how each one's calls, secret and writes stand."""

from typing import Any

from django.contrib import admin
from django.db.models import Count, QuerySet
from django.http import HttpRequest
from django.template.defaultfilters import pluralize
from django.utils.html import format_html
from unfold.decorators import display

from synapse.outbound import kinds
from synapse.web.admin.membership import actor_of
from workflows.admin import (
    records,
)
from workflows.admin.connect_buttons import ConnectsAccounts
from workflows.authoring import waivers
from workflows.connections.grants import grants
from workflows.models import Connection
from workflows.standing import connections as standing


class PausedFilter(admin.SimpleListFilter):
    title = parameter_name = "calls"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [("paused", "Paused")]

    def queryset(self, request: HttpRequest, queryset: QuerySet) -> QuerySet:
        paused = standing.paused_gates().values("connection")
        return queryset.filter(pk__in=paused) if self.value() == "paused" else queryset


class ListsConnections(ConnectsAccounts):
    list_display = ("key", "kind_title", "calls", "address", "sign_in", "writes")
    list_filter = ("kind", "scope", PausedFilter)
    search_fields = ("key",)
    ordering = ("key",)

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        return super().get_queryset(request).annotate(credential_count=Count("credentials"))

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        page = super().get_changelist_instance(request)
        organization = actor_of(request).organization
        tools = waivers.writing_tools(organization.pk)
        pauses, resumed = standing.pauses(organization=organization), standing.resumed(organization=organization)
        for connection in page.result_list:
            connection.writing_tools = tools.get(connection.key, {})
            connection.pause, connection.has_resumed = pauses.get(connection.pk), connection.pk in resumed
        return page

    @display(description="Calls")
    def calls(self, connection: Any) -> str:
        if connection.pause:
            return records.two_lines(records.badge("Paused", "warn"), connection.pause.sentence)
        if connection.has_resumed:
            return records.badge("Resumed", "info")
        return f"Up to {connection.max_calls_per_minute:,} a minute" if connection.max_calls_per_minute else "-"

    @display(description="Address")
    def address(self, connection: Connection) -> str:
        config = connection.config
        return config.get("url", "").partition("?")[0] or config.get("host") or config.get("provider") or "-"

    @display(description="Secret")
    def sign_in(self, connection: Any) -> str:
        if grants.is_used_by(connection):
            return self.accounts_in_brief(connection)
        if connection.is_shared:
            return "Saved" if connection.encrypted_secret else "None"
        link = '<a class="text-primary-600 dark:text-primary-500" href="{}">{}: {} saved</a>'
        url = self.url_of(connection, "credentials")
        return format_html(link, url, connection.get_scope_display(), connection.credential_count)

    @display(description="Writes", label={"asks": "success", "waived": "warning", "none": "plain"})
    def writes(self, connection: Any) -> tuple[str, str]:
        kind, tools = kinds.of(connection.kind), connection.writing_tools
        waived = list(tools.values())
        if kind.steps_can_write:
            waived.append(not connection.writes_need_approval)
        if not waived:
            return "none", "No tool writes" if kind.tools_can_write else "Never"
        if all(waived):
            return "waived", "No approval"
        if not any(waived):
            return "asks", "Need approval"
        count = sum(tools.values())
        who = ["steps"] * (sum(waived) > count) + [f"{count} tool{pluralize(count)}"] * bool(count)
        return "waived", f"No approval for {' and '.join(who)}"
