"""The rows of a CSV file, numbered as a spreadsheet shows them. The import and the `extract` step both read with it."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from itertools import islice

HEADER_WITHIN_ROWS = 20
SEPARATORS = ",;\t|"
TOTAL = re.compile(r"(?:grand |sub)?totals?:?|sum", re.IGNORECASE)  # How a row of totals begins.


class BadRow(Exception):
    """A row is not CSV. The message says which, and why."""


def find_header(text: str, recognise: Callable[[list[str]], int]) -> tuple[str, int] | None:
    """The separator, and the number of the row that names the columns.

    `recognise` gives the number of known columns in a row, or 0 if it cannot be the header.
    """
    candidates = [
        (recognise(cells), -number, separator)
        for separator in SEPARATORS
        for number, cells in islice(rows(text, separator, strict=False), HEADER_WITHIN_ROWS)
    ]
    known, above, separator = max(candidates, key=lambda candidate: candidate[:2], default=(0, 0, ""))
    return (separator, -above) if known else None


def rows(text: str, separator: str, *, strict: bool = True) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not empty, each with its number. Unless `strict`, a bad row only ends them."""
    number = 0
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=strict)
    try:
        for number, cells in enumerate(reader, 1):
            if any(tidied := [tidy(cell) for cell in cells]):
                yield number, tidied
    except csv.Error as error:
        if strict:
            raise BadRow(f"Row {number + 1}: This cannot be read ({error}). Check its quotation marks.") from None


def tidy(cell: str) -> str:
    return cell.replace("\r\n", "\n").replace("\xa0", " ").strip().strip("\u200b\ufeff")
