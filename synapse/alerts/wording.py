"""Put a notice into words, within what the smallest channel takes."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from django.conf import settings
from django.utils.text import Truncator

from synapse.alerts.models import Alert, AlertChannel, Kind, Notice
from synapse.outbound import Message

LISTED = 10
LISTED_IN_JSON = 400
NAME_CHARACTERS = 60


def name(text: object) -> str:
    """Someone's name for a thing, kept to one short line so that it cannot pass for part of the message."""
    return f"“{Truncator(' '.join(str(text).split())).chars(NAME_CHARACTERS)}”"


def instant(at: datetime) -> str:
    return f"{at.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def message(notice: Notice, alerts: Sequence[Alert]) -> Message:
    resolved = notice.news == Alert.Status.RESOLVED
    subject = f"[{notice.channel.organization.name}] {'Resolved: ' * resolved}{notice.get_kind_display()}"
    if len(alerts) > 1:
        subject += f" ({len(alerts):,})"
    if notice.channel.kind == AlertChannel.Kind.WEBHOOK:
        body = {
            "type": "alert.resolved" if resolved else "alert.raised",
            "organization": notice.channel.organization.key,
            "kind": notice.kind,
            "title": subject,
            "count": len(alerts),
            "alerts": [_as_json(alert) for alert in alerts[:LISTED_IN_JSON]],
        }
        return Message(body=body)
    paragraphs = [f"{_opening(alert)}{alert.summary}\n{alert.url}" for alert in alerts[:LISTED]]
    if len(alerts) > LISTED:
        paragraphs.append(f"And {len(alerts) - LISTED:,} more: {settings.SYNAPSE_PUBLIC_URL}{_list_page(notice)}")
    return Message(to=notice.to, subject=subject, body="\n\n".join(paragraphs))


def trial(channel: AlertChannel, to: str) -> Message:
    subject = f"[{channel.organization.name}] Test of the alert channel {channel.key}"
    if channel.kind == AlertChannel.Kind.WEBHOOK:
        return Message(body={"type": "alert.test", "organization": channel.organization.key, "title": subject})
    return Message(to=to, subject=subject, body="Nothing is wrong. Alerts from Synapse will arrive here.")


def _opening(alert: Alert) -> str:
    return f"Over since {instant(alert.resolved_at)}: " if alert.resolved_at else ""


def _list_page(notice: Notice) -> str:
    if notice.kind == Kind.APPROVAL_REQUESTED:
        return "/admin/workflows/approval/"
    return f"/admin/alerts/alert/?kind__exact={notice.kind}"


def _as_json(alert: Alert) -> dict[str, Any]:
    return {
        "id": str(alert.pk),
        "kind": alert.kind,
        "status": alert.status,
        "summary": alert.summary,
        "url": alert.url,
        "schedule": alert.schedule_id and str(alert.schedule_id),
        "run": alert.run_id and str(alert.run_id),
        "tenant": alert.tenant and alert.tenant.key,
        "raised_at": alert.raised_at.isoformat(),
        "resolved_at": alert.resolved_at and alert.resolved_at.isoformat(),
    }
