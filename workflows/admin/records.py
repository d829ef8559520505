"""What the pages of runs, approvals and deliveries share: big tables that nobody edits, with one bar of filters."""

from abc import abstractmethod
from collections.abc import Callable, Iterable
from datetime import date, datetime, time
from typing import Any, ClassVar
from uuid import UUID
from zoneinfo import ZoneInfo

from django import forms
from django.apps import apps
from django.conf import settings
from django.contrib import admin
from django.core.exceptions import ObjectDoesNotExist, ValidationError
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.defaultfilters import pluralize
from django.utils import dateformat, timezone
from django.utils.html import format_html
from django.utils.text import Truncator
from unfold import widgets
from unfold.views import ChangeList

from synapse import plugins
from synapse.accounts.models import Organization, Tenant
from synapse.accounts.roles import Right
from synapse.web import framed_mail
from synapse.web.admin import missing
from synapse.web.admin.forms import text_box
from synapse.web.admin.membership import actor_of
from synapse.web.admin.scoped import ScopedAdmin
from synapse.web.formats.en.formats import DATETIME_FORMAT
from workflows.models import Delivery, Workflow
from workflows.models.writes import HAS_A_RUN
from workflows.standing import RecordStanding
from workflows.writes import labels

MAX_SCHEDULE_CHOICES = 300

_TRIGGER_MODEL: plugins.Provided[Any] = plugins.Provided("trigger_model")


def schedules_of(organization_id: int) -> QuerySet:
    return apps.get_model(settings.SYNAPSE_SCHEDULE_MODEL).objects.filter(organization=organization_id)


def triggers_of(organization_id: int) -> QuerySet:
    return _TRIGGER_MODEL.load().objects.filter(organization=organization_id)


def spelled(instant: datetime, zone: ZoneInfo | None = None) -> str:
    return dateformat.format(timezone.localtime(instant, zone), DATETIME_FORMAT)


def badge(label: str, tone: str) -> str:
    return format_html('<span class="sch-badge sch-{}">{}</span>', tone, label)


def two_lines(first: object, second: object) -> str:
    return format_html('<div class="run-cell">{}<div class="sch-subtle">{}</div></div>', first, second)


def first_of(lines: str, noun: str) -> str:
    """The first line and a count of the rest, such as "ada@example.com and 2 more recipients"."""
    first, *others = lines.split("\n")
    more = f" and {len(others):,} more {noun}{pluralize(len(others))}" if others else ""
    return Truncator(first).chars(120) + more


def _day_field(label: str) -> forms.DateField:
    return forms.DateField(label=label, required=False, widget=text_box("date"))


class Filters(forms.Form):
    q = forms.CharField(
        label="Recipient or subject", required=False, max_length=labels.MAX_SEARCH_LENGTH, widget=text_box("search")
    )
    status__exact = forms.ChoiceField(label="Status", required=False, widget=widgets.UnfoldAdminSelectWidget)
    workflow = forms.ChoiceField(required=False, widget=widgets.UnfoldAdminSelectWidget)
    schedule_id = forms.UUIDField(label="Schedule", required=False, widget=widgets.UnfoldAdminSelectWidget)
    tenant = forms.CharField(required=False, widget=text_box(placeholder="Key or name"))
    since = _day_field("First day")
    until = _day_field("Last day")

    def __init__(self, data: Any, organization: Organization, statuses: Any) -> None:
        super().__init__(data)
        self.organization = organization
        keys = Workflow.objects.filter(organization=organization).order_by("key").values_list("key", "key")
        fields: dict[str, Any] = self.fields
        fields["status__exact"].choices = [("", "Any"), *statuses]
        fields["workflow"].choices = [("", "Any"), *keys]
        self.full_clean()
        fields["schedule_id"].widget.choices = [("", "Any"), *self._schedules(self.cleaned_data.get("schedule_id"))]

    def narrow(
        self, rows: QuerySet, *, to_run: str, by_status: dict[str, Q] | None = None, searched: tuple[str, ...] = ()
    ) -> QuerySet:
        """Apply the filters to the rows. One that cannot be read gives no rows: ignoring it would show too many."""
        if self.errors:
            return rows.none()
        asked = self.cleaned_data
        lookups = {
            f"{to_run}workflow__key": asked["workflow"],
            f"{to_run}schedule_id": asked["schedule_id"],
            "created_at__gte": _instant(asked["since"], time.min),
            "created_at__lte": _instant(asked["until"], time.max),
        }
        if status := asked["status__exact"]:
            rows = rows.filter(by_status[status] if by_status else Q(status=status))
        if searched:
            rows = labels.search(rows, asked["q"], searched)
        rows = rows.filter(**{lookup: value for lookup, value in lookups.items() if value})
        return rows.filter(**{f"{to_run}tenant__in": asked["tenant"]}) if asked["tenant"] else rows

    def clean_tenant(self) -> list[int]:
        if not (typed := self.cleaned_data["tenant"]):
            return []
        tenants = Tenant.objects.filter(organization=self.organization).values_list("pk", flat=True)
        found = list(tenants.filter(key=typed) or tenants.filter(Q(key__iexact=typed) | Q(name__iexact=typed)))
        if not found:
            raise ValidationError("No tenant has this key or name.")
        return found

    def _schedules(self, chosen: UUID | None) -> list[tuple[UUID, str]]:
        """The choices of schedule: the first few hundred, and the chosen one, whose own page may have linked here."""
        names = schedules_of(self.organization.pk).order_by("name").values_list("pk", "name")
        listed = dict(names[:MAX_SCHEDULE_CHOICES])
        if chosen and chosen not in listed:
            listed[chosen] = dict(names.filter(pk=chosen)).get(chosen, "A deleted schedule")
        return list(listed.items())


def _instant(day: date | None, wall: time) -> datetime | None:
    return datetime.combine(day, wall, timezone.get_current_timezone()) if day else None


class RecordList(ChangeList):
    """Django's change list, with the bar of filters and each row's standing."""

    def __init__(self, request: HttpRequest, model: Any, *args: Any, **kwargs: Any) -> None:
        actor, model_admin = actor_of(request), admin.site.get_model_admin(model)
        assert isinstance(model_admin, RecordAdmin)
        self.statuses = model_admin.statuses()
        choices = [(value, label) for value, (label, _) in self.statuses.items()]
        self.filters = Filters(request.GET, actor.organization, choices)
        self.searched = model_admin.searched if actor.may(Right.READ_CONTENT) else ()
        if not self.searched:
            if model_admin.searched and self.filters.cleaned_data.get("q"):
                self.filters.add_error(
                    None, "Your role does not show recipients or subjects, so it cannot search them."
                )
            del self.filters.fields["q"]
        super().__init__(request, model, *args, **kwargs)

    def get_results(self, request: HttpRequest) -> None:
        super().get_results(request)
        standings = self.model_admin.standings(self.result_list)
        for row in self.result_list:
            row.standing = standings[row.pk]

    def get_filters_params(self, params: Any = None) -> dict[str, Any]:
        return {
            name: value for name, value in super().get_filters_params(params).items() if name not in self.filters.fields
        }

    def get_queryset(self, request: HttpRequest, exclude_parameters: Any = None) -> QuerySet:
        rows = super().get_queryset(request, exclude_parameters)
        by_status = {value: condition for value, (_, condition) in self.statuses.items()}
        return self.filters.narrow(rows, to_run=self.model_admin.to_run, by_status=by_status, searched=self.searched)

    @property
    def other_params(self) -> dict[str, str]:
        """What a link has narrowed the list to, such as one run's children. The bar keeps it."""
        return {name: values[-1] for name, values in self.get_filters_params().items()}


def deliveries_kept(ids: Iterable[UUID | str]) -> set[UUID]:
    """Which of these still have a page. One that outlives its run, for the sake of its key, has none."""
    return set(Delivery.objects.filter(HAS_A_RUN, pk__in=ids).values_list("pk", flat=True))


class RecordAdmin(ScopedAdmin):
    """A read-only admin whose rows each have a page of their own, `row_page`, in place of a form."""

    write_right = None
    counts_rows = False
    ordering = ("-pk",)
    sortable_by = ()
    list_per_page = 50
    list_before_template = "admin/workflows/records/filters.html"
    to_run: ClassVar[str] = "run__"  # The start of a lookup that reaches the row's run.
    searched: ClassVar[tuple[str, ...]] = ()  # The columns of recipients and subjects.
    statuses: Callable[[], dict[str, tuple[str, Q]]]  # The `filters` of the rows' module in `workflows.standing`,
    standings: Callable[[Any], dict[UUID, RecordStanding]]  # and its `of_many`.

    class Media:
        css = {"all": ("workflows/runs.css",)}

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[ChangeList]:
        return RecordList

    @admin.display(description="Status")
    def state(self, row: Any) -> str:
        return badge(row.standing.label, row.standing.tone)

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        if row := self.get_object(request, object_id):
            return self.row_page(request, row)
        # A link in a notification may reach a person who is working in another of their organizations.
        theirs = {member.organization_id: member.organization for member in vars(request)["memberships"]}
        theirs.pop(actor_of(request).organization.pk, None)
        try:
            owner = self.model.objects.filter(organization__in=theirs).values_list("organization").get(pk=object_id)[0]
        except (ObjectDoesNotExist, ValidationError):
            return missing.record_page(request)
        context = self.admin_site.each_context(request) | {"opts": self.opts, "owner": theirs[owner]}
        return render(request, "admin/workflows/records/elsewhere.html", context | {"title": "In another organization"})

    @abstractmethod
    def row_page(self, request: HttpRequest, row: Any) -> HttpResponse: ...

    def page(self, request: HttpRequest, row: Any, template: str, **context: Any) -> HttpResponse:
        context = self.page_context(request, row, sees_content=actor_of(request).may(Right.READ_CONTENT), **context)
        response = render(request, f"admin/workflows/{template}.html", context)
        for header, value in framed_mail.PAGE_HEADERS.items():
            response[header] = value
        return response
