"""How the runs of the last 24 hours ended, hour by hour."""

from collections import Counter
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from django.db import connection

from schedules.reporting.dashboard import charts, lists
from synapse.accounts.models import Organization
from synapse.formats import zones
from workflows.models import Run

MOST_RUNS = 10_000
HOUR = timedelta(hours=1)
LEGEND = {
    "good": "completed",
    "info": "with nothing to send",
    "plain": "stopped",
    "warn": "partly done",
    "bad": "failed",
}
OUTCOMES = {
    "good": ["ok"],
    "info": ["empty"],
    "plain": ["rejected", "replaced", "skipped", "cancelled"],
    "warn": ["partial"],
    "bad": ["error", "budget_denied", "approval_expired"],
}
_TONES = {outcome: tone for tone, outcomes in OUTCOMES.items() for outcome in outcomes}

# The ORM cannot group a limited subquery. The inner one walks the index `run_with_content` backwards.
ENDINGS = """
    SELECT date_bin('1 hour', finished_at, %(since)s), outcome, rehearsal, count(*), min(finished_at)
    FROM (
        SELECT finished_at, outcome, rehearsal FROM workflows_run
        WHERE organization_id = %(organization)s AND finished_at >= %(since)s AND NOT purged
        ORDER BY finished_at DESC LIMIT %(most)s
    ) AS latest
    GROUP BY 1, 2, 3
"""


class Outcomes(NamedTuple):
    chart: charts.Chart
    totals: list[tuple[str, int, str]]  # Tone, count and words.
    counted_from: datetime | None  # Set if there were too many to count them all.
    counted: Mapping[str, Any] = {}  # The lookups that choose the runs counted.

    @property
    def figures(self) -> list[tuple[str, int, str, str]]:
        """Each of `totals`, with the address of the list of its runs."""
        return [
            (tone, count, words, lists.narrowed(Run, {"outcome__in": OUTCOMES[tone], **self.counted}))
            for tone, count, words in self.totals
        ]


def of(organization: Organization, now: datetime) -> Outcomes:
    zone = zones.load(organization.timezone)
    since = now.astimezone(zone).replace(minute=0, second=0, microsecond=0).astimezone(UTC) - 23 * HOUR
    with connection.cursor() as cursor:
        cursor.execute(ENDINGS, {"organization": organization.pk, "since": since, "most": MOST_RUNS})
        rows = cursor.fetchall()
    hours: dict[datetime, Counter[str]] = {since + count * HOUR: Counter() for count in range(24)}
    for hour, outcome, rehearsal, count, _ in rows:
        if hour in hours and not rehearsal:
            hours[hour][_TONES[outcome]] += count
    counted_from = min(row[4] for row in rows) if sum(row[3] for row in rows) == MOST_RUNS else None

    def column(hour: datetime, ended: Counter[str]) -> charts.Column:
        label = f"{hour.astimezone(zone):%H:%M}"
        words = ", ".join(f"{count:,} {said}" for _, count, said in _in_words(ended))
        nothing = "not counted" if counted_from and hour < counted_from else "no runs"
        return charts.Column(label, f"{label}: {words or nothing}", {tone: ended[tone] for tone in LEGEND})

    chart = charts.scale([column(*each) for each in hours.items()], "{:,f}".format)
    counted = {"finished_at__gte": counted_from or since, "rehearsal": False, "purged": False}
    return Outcomes(chart, _in_words(sum(hours.values(), Counter())), counted_from, counted)


def _in_words(ended: Counter[str]) -> list[tuple[str, int, str]]:
    return [(tone, ended[tone], words) for tone, words in LEGEND.items() if ended[tone]]
