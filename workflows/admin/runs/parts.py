"""The numbered parts of a run's steps: a loop's items, a poll's tries and a read's pages.

There may be tens of thousands, so Postgres counts and orders them, and gives only the few that are shown.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from django.db import connection

from workflows.models import Run

FIRST_SHOWN = 10
NUMBERED = re.compile(r"(?:item|try|page)-[0-9]{1,9}")

# Each checkpoint counts towards the outermost part that it is in, beyond `under`. `cut` is where its name says so.
# A part at work has no checkpoint of its own yet. Parts are listed in the order of STATES, and tries latest first.
_LISTED = f"""
WITH within AS MATERIALIZED (
    SELECT id, name, status, status = 'failed' AND strpos(details, '"handled":true') > 0 AS handled,
        status = 'failed' AND strpos(details, '"rejected":true') > 0 AS rejected,
        %(skip)s + 1 + length(regexp_replace(substr(name, %(skip)s + 1), '/{NUMBERED.pattern}(?:/.*)?$', '')) AS cut
    FROM workflows_checkpoint
    WHERE run_id = %(run)s AND starts_with(name, %(prefix)s) AND kind <> 'decision'
), placed AS (
    SELECT *, left(name, cut - 1) AS step, split_part(substr(name, cut + 1), '/', 1) AS part,
        strpos(substr(name, cut + 1), '/') = 0 AS own
    FROM within WHERE cut <= length(name)
), parts AS (
    SELECT step, part, split_part(part, '-', 2)::int AS number, CASE
        WHEN bool_or(own AND status = 'failed' AND NOT rejected) THEN 0
        WHEN bool_or(own AND status = 'done') AND bool_or(handled AND NOT rejected) THEN 1
        WHEN bool_or(own AND rejected) THEN 2
        WHEN NOT bool_or(own AND status <> 'waiting') THEN 3
        ELSE 4 END AS state
    FROM placed GROUP BY step, part
), ranked AS (
    SELECT step, part, state, row_number() OVER (
        PARTITION BY step ORDER BY state, CASE WHEN starts_with(part, 'try-') THEN -number ELSE number END
    ) AS place FROM parts
)
SELECT step, part, state, place FROM ranked
WHERE CASE WHEN step = %(under)s THEN place > %(offset)s AND place <= %(offset)s + %(most)s ELSE place <= %(first)s END
UNION ALL SELECT step, NULL, state, count(*) FROM parts GROUP BY step, state
UNION ALL SELECT NULL, NULL, NULL, id FROM within WHERE cut > length(name)
ORDER BY 4
"""
STATES = ("failed", "partly failed", "rejected", "unfinished", "done")


class Part(NamedTuple):
    name: str
    state: str


@dataclass
class Parts:
    """Those of one step."""

    listed: list[Part] = field(default_factory=list)
    counts: dict[str, int] = field(default_factory=lambda: dict.fromkeys(STATES, 0))

    @property
    def total(self) -> int:
        return sum(self.counts.values())


class Level(NamedTuple):
    """What is within a checkpoint, or a run."""

    parts_by_step: dict[str, Parts]
    other_ids: list[int]  # Of the checkpoints that are in no part.


def within(run: Run, under: str, *, offset: int, most: int) -> Level:
    """Of each step the first parts are listed. Of the checkpoint `under` itself, `most` from `offset` on."""
    params: dict[str, Any] = {"run": run.pk, "under": under, "prefix": under and f"{under}/", "skip": len(under)}
    params |= {"offset": offset, "most": most, "first": FIRST_SHOWN}
    by_step: dict[str, Parts] = defaultdict(Parts)
    other_ids = []
    with connection.cursor() as cursor:
        cursor.execute(_LISTED, params)
        for step, part, state, number in cursor.fetchall():
            if step is None:
                other_ids.append(number)
            elif part is None:
                by_step[step].counts[STATES[state]] = number
            else:
                by_step[step].listed.append(Part(f"{step}/{part}", STATES[state]))
    return Level(dict(by_step), other_ids)


def is_part(name: str) -> bool:
    """Whether it is a part. Publishing refuses such an id for a step within a group."""
    return "/" in name and NUMBERED.fullmatch(name.rpartition("/")[2]) is not None
