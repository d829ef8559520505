"""Rows to entries and back. A column that a file lacks is left as it is; an empty cell returns to its default."""

import csv
import io
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from rest_framework import serializers

from synapse.accounts.actors import Actor
from synapse.database import paging
from synapse.formats import delimited, spreadsheets
from synapse.manifests.entries import Entry, Refused
from synapse.manifests.kinds import Kind
from synapse.manifests.sheets import cells, tables

Column = tuple[str, ...]  # ("name",), or ("attributes", "email"), or () under an empty heading.
_UNKNOWN: Column = ("",)


@dataclass
class Sheet:
    entries: list[Entry] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)  # Of the rows that could not be read.
    notes: list[str] = field(default_factory=list)


def read(actor: Actor, kind: Kind, text: str) -> Sheet:
    def recognise(row: list[str]) -> int:
        found = {_column(kind, heading) for heading in row} - {None, ()}
        return len(found) if ("key",) in found else 0

    table = tables.find(text, recognise)
    sheet = Sheet()
    columns = _columns(kind, table, sheet.notes)
    if not table.rows:
        raise Refused(["There are no rows below the names of the columns."])
    for number, row in table.rows:
        try:
            sheet.entries.append(_entry(actor, kind, f"Row {number}", columns, row))
        except ValidationError as error:
            sheet.faults += [f"Row {number}: {message}" for message in error.messages]
    sheet.notes += _kept_as_text(columns, table)
    return sheet


def write(actor: Actor, kind: Kind, rows: QuerySet) -> str:
    names = [name for name in kind.fields if name != "key"]
    file = io.StringIO()
    writer = csv.writer(file)
    writer.writerow(["key", *names])
    for row in paging.each(rows):
        state = kind.state(actor, row)
        values = [_written(kind, name, state[name]) for name in names]
        writer.writerow(spreadsheets.cell(value) for value in (kind.key_of(row), *values))
    return "\ufeff" + file.getvalue()  # Excel reads UTF-8 only after this mark.


def holds_names(kind: Kind) -> list[str]:
    """The fields that may be given as a column for each name, such as attributes.email."""
    return [name for name, each in kind.fields.items() if isinstance(each, serializers.DictField)]


def _written(kind: Kind, name: str, value: Any) -> str:
    if value is None or value == {}:
        return ""
    if isinstance(kind.fields[name], serializers.DecimalField):
        return cells.unmistakable(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _column(kind: Kind, heading: str) -> Column | None:
    """“Time zone”, “time_zone” and “TIMEZONE” are one heading."""
    first, dot, part = heading.partition(".")
    letters = re.sub(r"[\W_]", "", first.lower()).replace("centre", "center")
    name = next((name for name in kind.fields if name.replace("_", "") == letters), None)
    if name is None:
        return None if heading else ()
    if dot:
        part = part if first.islower() else "_".join(part.lower().split())  # The whole heading is written as words.
        return (name, part.strip()) if name in holds_names(kind) and part.strip() else None
    return (name,)


def _columns(kind: Kind, table: tables.Table, notes: list[str]) -> list[Column]:
    columns: list[Column] = []
    faults = []
    for heading in table.header:
        column = _column(kind, heading)
        if column is None and (near := get_close_matches(heading.lower(), list(kind.fields), n=1, cutoff=0.75)):
            faults.append(f"There is no column “{heading}”. Rename it “{near[0]}”, or remove it.")
        elif column is None:
            keep = [f" To keep it, rename it “{name}.{heading}”." for name in holds_names(kind) if name != "alerts"]
            notes.append(f"The column “{heading}” is not imported.{''.join(keep)}")
        elif column and column in columns:
            faults.append(f"The column “{heading}” appears twice. Keep one.")
        columns.append(_UNKNOWN if column is None else column)
    if faults:
        raise Refused([f"Row {table.header_number}: {fault}" for fault in faults])
    return columns


def _kept_as_text(columns: list[Column], table: tables.Table) -> Iterator[str]:
    """In the preview the text 1,200 looks just like the number, so the first in each untyped column is pointed out."""
    for index, column in enumerate(columns):
        below = ((number, row[index]) for number, row in table.rows if len(column) > 1 and index < len(row))
        for number, cell in below:
            if advice := _advice(cell):
                yield f"Row {number}: {'.'.join(column)}: “{cell}” is kept as text. {advice}"
                break


def _advice(cell: str) -> str:
    if cells.is_local_date(cell):
        return "For a date, write the year first, as in 2027-03-25."
    return "For a whole number, write digits only." if cells.is_spelt_number(cell) else ""


def _entry(actor: Actor, kind: Kind, place: str, columns: list[Column], row: list[str]) -> Entry:
    if any(row[len(columns) :]) or any(cell for column, cell in zip(columns, row, strict=False) if not column):
        raise ValidationError("A value stands in a column with no name. If text holds the separator, quote it.")
    given = {column: cell for column, cell in zip(columns, row, strict=False) if column not in ((), _UNKNOWN)}
    if not (key := cells.text(given.pop(("key",), ""))):
        raise ValidationError("The key is empty. Fill it in, or remove the row.")
    if delimited.TOTAL.fullmatch(key) and not given.get(("name",)) and len(given) > 1:
        raise ValidationError("This looks like a row of totals. Remove it or, if it is not, give it a name.")
    values: dict[str, Any] = {}
    faults = []
    for (name, *part), cell in sorted(given.items(), key=lambda item: len(item[0])):
        try:
            if part and isinstance(values.setdefault(name, {}), dict):
                values[name][part[0]] = cells.untyped(cell) if cell else None
            elif cell and not part:
                values[name] = cells.value(kind.fields[name], cell, zone=lambda: _zone(actor, kind, key, given))
        except ValidationError as error:
            faults += [f"{'.'.join([name, *part])}: {message}" for message in error.messages]
    if faults:
        raise ValidationError(faults)
    whole = [column[0] for column in given if len(column) == 1]
    merged = {column[0] for column in given if len(column) > 1 and isinstance(values[column[0]], dict)}
    return Entry(kind, key, values, lambda path, line: place, reset=whole, merged=merged)


def _zone(actor: Actor, kind: Kind, key: str, given: dict[Column, str]) -> str:
    if ("timezone",) in given:
        return given[("timezone",)] or "UTC"
    return kind.rows(actor).filter(key=key).values_list("timezone", flat=True).first() or "UTC"
