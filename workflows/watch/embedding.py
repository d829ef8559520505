"""The watchdog's check of the embedding of passages."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from synapse.accounts.models import Organization
from synapse.alerts.findings import Ending, Finding, Survey, check
from synapse.alerts.models import Alert, How, Kind
from workflows.models import EmbeddingJob

FAILURES = 6  # In a row. With the pauses between them, they take ten minutes.

_SUMMARY = (
    "Documents cannot be prepared for search by meaning, so some are found by their words alone. "
    "The list of documents says why."
)


@check(Kind.EMBEDDING_STUCK)
def stuck(now: datetime) -> Survey:
    failing = EmbeddingJob.objects.filter(failures__gte=FAILURES).exclude(organization__embedding_model="")
    findings = (Finding(job.organization_id, "embedding", _SUMMARY, "/admin/workflows/document/") for job in failing)
    return Survey(findings, ended=_endings)


def _endings(alerts: Sequence[Alert], now: datetime) -> Iterator[Ending]:
    organizations = Organization.objects.in_bulk({alert.organization_id for alert in alerts})
    for alert in alerts:
        if organizations[alert.organization_id].embedding_model:
            yield Ending(How.FIXED, "The preparing of documents has stopped failing, or has begun with another model.")
        else:
            yield Ending(How.UNWATCHED, "Search by meaning was switched off.")
