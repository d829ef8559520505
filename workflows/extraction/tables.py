"""From rows of cells, whether of a CSV file or a sheet, to a mapping for each row below the header."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice, zip_longest
from typing import Any

from synapse.formats import delimited
from workflows.extraction import headers, limits
from workflows.extraction.errors import PastLimit, Unreadable, quoted
from workflows.extraction.headers import Row

_MOST_FOOTER_ROWS = 5
_UNIT = re.compile(r"[$€£¥%]|[(\[][^\d()\[\]]{1,6}[)\]]")


def records(found: Iterable[Row], columns: Sequence[str], footer: str | None) -> list[dict[str, Any]]:
    rows = list(islice(found, limits.ROWS + delimited.HEADER_WITHIN_ROWS + 1))
    if not rows:
        raise Unreadable("There are no rows, not even one that names the columns.")
    header, *below = rows[headers.find(rows, columns) :]
    if not (below or columns) and headers.filled(header[1]) == 1:
        raise Unreadable(
            f"There is only one line, {quoted(_first(header[1]))}, which may be a message in place of the table. "
            f"If it is an empty table, {headers.NAME_THEM}."
        )
    if len(below) > limits.ROWS:
        raise PastLimit(f"There are more rows than the limit of {limits.ROWS:,}. Split the file.")
    names = headers.names(header, columns)
    if len(below) * len(names) > limits.CELLS:
        raise PastLimit(f"There are more cells than the limit of {limits.CELLS:,}. Split the file.")
    if headers.filled(names) > 1:  # A report repeats its header on each page.
        below = [row for row in below if row[1] != header[1]]
        below = _without_footer(below[1:] if below and _is_units(below[0][1]) else below, footer)
    # Once `columns` has shown which row is the header, a gap in it is only a column that nobody needs.
    last_named = max(index for index, name in enumerate(names) if name)
    must_be_empty = [index for index, name in enumerate(names[:last_named]) if not (name or columns)]
    for number, cells in below:
        strays = [*(cells[index] for index in must_be_empty if index < len(cells)), *cells[last_named + 1 :]]
        if headers.filled(strays):
            stray = next(cell for cell in strays if cell != "")
            if_title = "" if columns else f" If row {header[0]} is a title, {headers.NAME_THEM}."
            raise Unreadable(
                f"Row {number}: {quoted(stray)} stands in a column that has no name in row {header[0]}. "
                f"Name the column or, if a text holds the separator, quote it.{if_title}"
            )
    return [{name: cell for name, cell in zip_longest(names, cells, fillvalue="") if name} for _, cells in below]


def _without_footer(rows: list[Row], footer: str | None) -> list[Row]:
    """Totals would be counted twice, and a note taken for a record, so the step has to say what to do with them."""
    if footer == "keep":
        return rows
    end = len(rows)
    for index in reversed(range(max(1, end - _MOST_FOOTER_ROWS), end)):
        (number, cells), (number_above, above) = rows[index], rows[index - 1]
        is_alone = headers.filled(cells) == 1
        stands_apart = number > number_above + 1 and (index < 2 or number_above == rows[index - 2][0] + 1)
        if _is_total(cells) or (is_alone and (stands_apart or len(cells) == 1 < len(above))):
            end = index
        elif not is_alone:
            break
    if end < len(rows) and footer is None:
        number, cells = rows[end]
        raise Unreadable(
            f"Row {number}, {quoted(_first(cells))}, looks like totals or a note below the table, or is cut short. "
            "Add “footer: drop” to leave it out, or “footer: keep” to read it as a row."
        )
    return rows[:end]


def _is_units(cells: list[Any]) -> bool:
    """Whether a row only goes on with the header, as one of “$” and “(kg)” does."""
    return cells[0] == "" and all(_UNIT.fullmatch(str(cell)) for cell in cells if cell != "")


def _is_total(cells: list[Any]) -> bool:
    return delimited.TOTAL.fullmatch(str(_first(cells))) is not None


def _first(cells: list[Any]) -> Any:
    return next(cell for cell in cells if cell != "")
