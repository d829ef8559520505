"""The runs that wait at a gate. They cost nothing there: only the first few are given a time, the oldest first."""

import math
from datetime import timedelta

from django.db import connection

from synapse import clock
from workflows.models import Gate
from workflows.outages import pace

HEAD_START = timedelta(seconds=1)  # For a worker to find the run, and replay it up to its call.
CALLED_SECONDS = 2  # Runs are called for so much of the pace ahead.
MOST_CALLED = 40


def call_next(gate: Gate) -> None:
    """Give the first runs in line the times of their turns. While it is paused, one to probe and a stand-in."""
    gap = pace.gap_at(gate)
    if gate.paused_since:
        count, first = 2, gate.next_call_at
    else:
        count, first = 1 + math.ceil(min(CALLED_SECONDS / max(gap, 1e-6), MOST_CALLED)), gate.next_call_at - HEAD_START
    with connection.cursor() as cursor:
        cursor.execute(_CALL_NEXT, {"gate": gate.pk, "count": count, "first": first, "gap": gap})


# A locked run is skipped: it is being claimed or stopped, and waiting for it would take locks out of order.
_CALL_NEXT = """
WITH turns AS (
    SELECT id, %(first)s::timestamptz + make_interval(secs => (row_number() OVER (ORDER BY id) - 1) * %(gap)s) AS at
    FROM (
        SELECT id FROM workflows_run WHERE gate_id = %(gate)s AND status = 'waiting' ORDER BY id LIMIT %(count)s
    ) first_in_line
), called AS MATERIALIZED (
    SELECT turns.* FROM turns, LATERAL (
        SELECT FROM workflows_run WHERE id = turns.id AND gate_id = %(gate)s AND status || '' = 'waiting'
            AND runnable_at > turns.at + interval '0.2 seconds'
        FOR NO KEY UPDATE SKIP LOCKED
    ) locked
)
UPDATE workflows_run run SET runnable_at = (SELECT at FROM called WHERE called.id = run.id)
WHERE id = ANY (ARRAY(SELECT id FROM called))
"""


def joined(gate_id: int) -> None:
    """A run has just begun to wait at this gate, and may be the first in line."""
    if gate := Gate.objects.filter(pk=gate_id).first():
        call_next(gate)
    else:
        call_forgotten()


def call_forgotten() -> None:
    """Call the first run of every line, and all the runs whose gate is gone.

    Each run that passes a gate calls the next. This mends a line whose called runs were cancelled or lost.
    """
    with connection.cursor() as cursor:
        cursor.execute(_CALL_FORGOTTEN, {"now": clock.now()})


_CALL_FORGOTTEN = """
WITH turns AS (
    SELECT run.id, run.gate_id, coalesce(gate.next_call_at, %(now)s) AS at
    FROM (
        SELECT id, gate_id, row_number() OVER (PARTITION BY gate_id ORDER BY id) AS place
        FROM workflows_run WHERE gate_id IS NOT NULL AND status = 'waiting'
    ) run LEFT JOIN workflows_gate gate ON gate.id = run.gate_id
    WHERE place = 1 OR gate.id IS NULL
), called AS MATERIALIZED (
    SELECT turns.* FROM turns, LATERAL (
        SELECT FROM workflows_run
        WHERE id = turns.id AND gate_id = turns.gate_id AND status || '' = 'waiting' AND runnable_at > turns.at
        FOR NO KEY UPDATE SKIP LOCKED
    ) locked
)
UPDATE workflows_run run SET runnable_at = called.at FROM called
WHERE run.id = called.id AND run.id = ANY (ARRAY(SELECT id FROM called))
"""
