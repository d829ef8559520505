from datetime import timedelta

from django.contrib import admin
from django.db.models import Q
from django.utils.html import format_html, format_html_join
from unfold.decorators import display

from synapse.alerts.models import Alert, Notice
from synapse.web.admin.scoped import ScopedAdmin


@admin.register(Alert)
class AlertAdmin(ScopedAdmin):
    write_right = None
    counts_rows = False
    content_fields = ("messages",)
    list_display = ["kind", "state", "summary", "raised_at", "link"]
    list_filter = ["status", "kind"]
    search_fields = ["summary"]
    sortable_by = ()
    ordering = ["-pk"]
    fields = readonly_fields = ["state", "summary", "link", "raised_at", "resolved_at", "messages"]

    @display(description="Status", label={"Open": "danger", "Resolved": "success"})
    def state(self, alert: Alert) -> str:
        return alert.get_status_display()

    @display(description="Deal with it")
    def link(self, alert: Alert) -> str:
        return format_html('<a class="text-primary-600 whitespace-nowrap" href="{}">Go there</a>', alert.path)

    @display(description="Who was told")
    def messages(self, alert: Alert) -> str:
        notices = Notice.objects.filter(channel__organization=alert.organization_id, alert_ids__contains=[alert.pk])
        since = Q(attempted_at=None) | Q(attempted_at__gte=alert.raised_at - timedelta(minutes=1))
        lines = [
            (
                each.to or each.channel.key,
                "start" if each.news == "open" else "end",
                each.get_status_display(),
                each.error,
            )
            for each in notices.filter(since).select_related("channel").order_by("pk")
        ]
        return format_html_join("", "<p>{}, of its {}: {}. {}</p>", lines) or "Nobody: no channel takes this alert."
