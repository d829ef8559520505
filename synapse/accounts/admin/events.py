"""The audit log's pages. The table is big, so nothing here counts its rows or lists a column's distinct values."""

import json
from collections.abc import Collection
from contextlib import suppress
from datetime import timedelta
from typing import Any

from django.apps import apps
from django.contrib import admin
from django.core.exceptions import ValidationError
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.utils import timezone
from django.utils.html import format_html

from audit.models import Event
from synapse import clock
from synapse.accounts import actors, changes
from synapse.accounts.roles import Right
from synapse.web.admin.scoped import ScopedAdmin


class WhenFilter(admin.SimpleListFilter):
    title = parameter_name = "when"
    hours = {"1": "Last hour", "24": "Last 24 hours", "168": "Last 7 days", "720": "Last 30 days"}

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return list(self.hours.items())

    def queryset(self, request: HttpRequest, queryset: QuerySet) -> QuerySet:
        if (hours := self.value()) in self.hours:
            return queryset.filter(at__gte=clock.now() - timedelta(hours=int(str(hours))))
        return queryset


class WhoFilter(admin.SimpleListFilter):
    title = parameter_name = "who"
    kinds = {"user": "People", "key": "API keys", "system": "Synapse itself"}

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return list(self.kinds.items())

    def queryset(self, request: HttpRequest, queryset: QuerySet) -> QuerySet:
        return queryset.filter(actor__startswith=f"{self.value()}:") if self.value() else queryset


@admin.register(Event)
class EventAdmin(ScopedAdmin):
    read_right = Right.AUDIT
    write_right = None
    counts_rows = False
    list_display = ["when", "what", "subject", "who"]
    list_filter = [WhenFilter, WhoFilter]
    search_fields = ["action"]
    search_help_text = "An action, such as schedule.enabled, or an id"
    sortable_by = ()
    ordering = ["-pk"]
    fields = readonly_fields = ["when", "action", "who", "subject", "subject_id", "planned_at", "details"]

    def get_search_results(self, request: HttpRequest, queryset: QuerySet, search_term: str) -> tuple[QuerySet, bool]:
        if term := search_term.strip().lower():
            queryset = queryset.filter(Q(action__contains=term) | Q(subject_id=term) | Q(actor=term))
        return queryset, False

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        page = super().get_changelist_instance(request)
        names = actors.names(event.actor for event in page.result_list)
        subjects = _subject_names(page.result_list)
        for event in page.result_list:
            event.actor_name, event.subject_name = names[event.actor], subjects[event.pk]
        return page

    def when(self, event: Event) -> str:
        return f"{timezone.localtime(event.at):%Y-%m-%d %H:%M:%S %Z}"

    def what(self, event: Event) -> str:
        return event.action.replace(".", " ").replace("_", " ").capitalize().replace("Api ", "API ")

    def who(self, event: Event) -> str:
        return getattr(event, "actor_name", None) or actors.names([event.actor])[event.actor]

    def subject(self, event: Event) -> str:
        return getattr(event, "subject_name", None) or _subject_names([event])[event.pk]

    def details(self, event: Event) -> str:
        return format_html('<pre style="white-space: pre-wrap">{}</pre>', json.dumps(event.data, indent=2))


def _subject_names(events: Collection[Event]) -> dict[int, str]:
    """The trail holds ids alone. Rows that still exist lend them their names of today."""
    names: dict[tuple[str, str], str] = {}
    kinds = {event.subject_kind for event in events}
    for model in apps.get_models():
        columns = {field.name for field in model._meta.fields}
        label = next((name for name in ("key", "email", "name") if name in columns), None)
        if label and (kind := changes.kind_of(model)) in kinds:
            with suppress(ValueError, ValidationError):  # Ids of another sort than this table's.
                rows = model._base_manager.filter(pk__in=[e.subject_id for e in events if e.subject_kind == kind])
                names |= {(kind, str(pk)): name for pk, name in rows.values_list("pk", label)}
    return {
        event.pk: names.get((event.subject_kind, event.subject_id))
        or f"{event.subject_kind.replace('_', ' ')} {event.subject_id}"
        for event in events
    }
