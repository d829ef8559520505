"""Write events in the caller's transaction, so that a change and its record stand or fall together."""

import json
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any, NamedTuple

from django.db import connection


class NewEvent(NamedTuple):
    organization_id: int
    at: datetime
    action: str
    actor: str
    subject_kind: str
    subject_id: object
    planned_at: datetime | None = None
    data: Mapping[str, Any] = {}


_COPY = f"COPY audit_event ({', '.join(NewEvent._fields)}) FROM STDIN"
_encode = json.JSONEncoder(default=str, separators=(",", ":")).encode


def record(
    *,
    organization_id: int,
    at: datetime,
    action: str,
    actor: str,
    subject_kind: str,
    subject_id: object,
    planned_at: datetime | None = None,
    data: Mapping[str, Any] | None = None,
) -> None:
    record_many([NewEvent(organization_id, at, action, actor, subject_kind, subject_id, planned_at, data or {})])


def record_many(events: Iterable[NewEvent]) -> None:
    if not connection.in_atomic_block:
        raise RuntimeError("An audit event belongs in the transaction of the change it records.")
    with connection.cursor() as cursor, connection.wrap_database_errors, cursor.copy(_COPY) as copy:
        for event in events:
            # The driver would write a UUID without its hyphens, and no lookup by subject would find it.
            copy.write_row((*event[:5], str(event.subject_id), event.planned_at, _encode(event.data)))
