"""`format: rows`: the table in a CSV file or a workbook."""

import csv
from collections.abc import Sequence
from itertools import islice
from typing import Any

from synapse.formats import delimited
from workflows.extraction import headers, limits, tables
from workflows.extraction.errors import Unreadable, WrongFormat
from workflows.extraction.sources import Kind, Source

_SAMPLE_ROWS = 100

csv.field_size_limit(limits.SOURCE_BYTES)  # For the whole process, which is a helper.


def read(
    source: Source, *, sheet: str | None = None, columns: Sequence[str] = (), footer: str | None = None
) -> dict[str, Any]:
    if source.kind is Kind.WORKBOOK:
        from workflows.extraction import workbooks

        rows = tables.records(workbooks.rows(source.data, sheet, columns), columns, footer)
    elif source.kind is not Kind.PLAIN:
        raise source.is_not("a CSV file or a workbook")
    elif sheet is not None:
        raise WrongFormat("This is not a workbook, so it has no sheets. To read it as CSV, remove “sheet”.")
    else:
        text = source.text()
        try:
            rows = tables.records(delimited.rows(text, _separator(text, columns)), columns, footer)
        except delimited.BadRow as error:
            raise Unreadable(str(error)) from None
    return {"rows": rows, "count": len(rows)}


def _separator(text: str, columns: Sequence[str]) -> str:
    """The one that shows the named columns, or else the one that makes the most rows as wide as the header."""
    # The comma comes last, and so loses a draw: beside another separator, it is part of a name or a number.
    likeliest = max(reversed(delimited.SEPARATORS), key=lambda separator: _fit(text, separator))
    if not any(_fit(text, likeliest)):
        return "\0"  # One column.
    if len(columns) > 1 and (found := delimited.find_header(text, lambda cells: headers.count_named(cells, columns))):
        return found[0]
    return likeliest


def _fit(text: str, separator: str) -> tuple[int, int]:
    """How many of the first rows are as wide as the header, and its width. Zeros if this gives no table."""
    rows = [cells for _, cells in islice(delimited.rows(text, separator, strict=False), _SAMPLE_ROWS)]
    start = next((index for index, cells in enumerate(rows) if headers.filled(cells) > 1), None)
    if start is None:
        return (1, 1) if any(len(cells) > 1 for cells in rows) else (0, 0)
    width = len(rows[start])
    if start and len(rows[0]) == 1 and 2 * sum(len(cells) > 1 for cells in rows[start:]) <= len(rows) - start:
        return 0, 0  # One column, in which a few values hold this character.
    return sum(len(cells) == width for cells in rows[start:]), width
