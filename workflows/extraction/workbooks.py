"""The cells of one sheet of a workbook, as JSON values."""

import io
from collections.abc import Iterator, Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from itertools import islice
from typing import Any

import python_calamine as calamine

from synapse.formats import delimited
from workflows.extraction import headers, limits, shown_cells
from workflows.extraction.errors import NotFound, PastLimit, Unreadable, listed, quoted

_CELL_LIMIT = f"the limit is {limits.CELLS:,} cells. Look for a stray value far from the table."


def rows(data: bytes, wanted: str | None, columns: Sequence[str]) -> Iterator[headers.Row]:
    """The rows that are not empty, of the sheet with this name or else of the first that is not hidden."""
    try:
        workbook = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        name = _first_sheet(workbook) if wanted is None else _sheet_named(workbook.sheet_names, wanted)
        sheet = workbook.get_sheet_by_name(name)
    except calamine.PasswordError:
        raise Unreadable("This workbook is encrypted. Save it without a password.") from None
    except calamine.CalamineError as error:
        if "limit exceeded" in str(error):
            raise PastLimit(f"The sheet has too many rows and columns; {_CELL_LIMIT}") from None
        raise Unreadable(f"This workbook is damaged, or is another kind of Office file: {quoted(error)}.") from None
    if sheet.end is None:
        raise Unreadable(f"The sheet {quoted(name)} is empty. The sheets are {listed(workbook.sheet_names)}.")
    height, width = sheet.end[0] + 1, sheet.end[1] + 1
    if height * width > limits.CELLS:
        raise PastLimit(f"The sheet {quoted(name)} spans {height:,} rows and {width:,} columns; {_CELL_LIMIT}")
    grid = sheet.to_python(skip_empty_area=False)
    for row, column, text in shown_cells.of_sheet(data, name):
        if row < height and column < width:
            grid[row][column] = text
    if wanted is None and len(_visible(workbook)) > 1 and not _holds_table(grid, columns):
        raise NotFound(
            f"The first sheet does not seem to hold the table. Name one under “sheet”: {listed(_visible(workbook))}."
        )
    for number, cells in enumerate(grid, 1):
        if headers.filled(cells) and headers.filled(values := [_value(cell) for cell in cells]):
            yield number, values


def _visible(workbook: calamine.CalamineWorkbook) -> list[str]:
    return [
        sheet.name
        for sheet in workbook.sheets_metadata
        if sheet.visible == calamine.SheetVisibleEnum.Visible and sheet.typ == calamine.SheetTypeEnum.WorkSheet
    ]


def _first_sheet(workbook: calamine.CalamineWorkbook) -> str:
    if visible := _visible(workbook):
        return visible[0]
    raise NotFound(f"No sheet of cells is visible. Name one under “sheet”: {listed(workbook.sheet_names)}.")


def _holds_table(grid: list[list[Any]], columns: Sequence[str]) -> bool:
    """False for a cover sheet: one with none of `columns` or, without them, with nothing but lines of text."""
    top = islice(filter(headers.filled, grid), delimited.HEADER_WITHIN_ROWS)
    if columns:
        return any(headers.count_named(cells, columns) for cells in top)
    return any(headers.filled(cells) > 1 or any(isinstance(cell, int | float) for cell in cells) for cells in top)


def _sheet_named(names: list[str], wanted: str) -> str:
    alike = [name for name in names if name.strip().casefold() == wanted.strip().casefold()]
    if not alike:
        raise NotFound(f"There is no sheet {quoted(wanted)}. The sheets are {listed(names)}.")
    return wanted if wanted in alike else alike[0]


def _value(cell: Any) -> Any:
    if isinstance(cell, str):
        return delimited.tidy(cell)
    if isinstance(cell, float):
        # Excel shows 15 digits, so that 0.1 + 0.2 is 0.3.
        number = cell if cell.is_integer() else float(f"{cell:.15g}")
        return int(Decimal(repr(number))) if number.is_integer() else number
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(round(abs(cell.total_seconds())), 60)
        return f"{'-' if cell < timedelta() else ''}PT{minutes // 60}H{minutes % 60}M{seconds}S"
    return cell.isoformat() if isinstance(cell, date | time) else cell
