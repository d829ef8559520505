"""Which row of a table names its columns, and what each is called."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any

from synapse.formats import delimited
from workflows.extraction.errors import NotFound, Unreadable, listed, quoted

Row = tuple[int, list[Any]]  # Its number as a spreadsheet shows it, and its cells. An empty cell is "".

NAME_THEM = "list the columns' names under “columns”"
# A number or a date, but not a year, which often heads a column.
_VALUE = re.compile(r"(?!(?:19|20)\d\d$)[-+$€£]?\d[\d.,:/ TZ-]*|\S+@\S+\.\w+")


def find(rows: list[Row], columns: Sequence[str]) -> int:
    """The header's index. It is the row with the most of `columns` or, without them, the first that is no title."""
    top = rows[: delimited.HEADER_WITHIN_ROWS]
    first_wide = next((index for index, (_, cells) in enumerate(top) if filled(cells) > 1), 0)
    if columns:
        best = max(range(len(top)), key=lambda index: (count_named(top[index][1], columns), index >= first_wide))
        return best if count_named(top[best][1], columns) else first_wide
    (number, cells), *below = rows[first_wide : first_wide + 3]
    if value := next((cell for cell in cells if _VALUE.fullmatch(str(cell))), None):
        raise Unreadable(
            f"Row {number} should name the columns, but holds the value {quoted(value)}. "
            f"Add a row of names or, if there is one, {NAME_THEM}."
        )
    stands_apart = len(below) == 2 and below[0][0] > number + 1 and below[1][0] == below[0][0] + 1
    if stands_apart and not any(_VALUE.fullmatch(str(cell)) for cell in below[0][1]):
        raise Unreadable(f"Either row {number} or row {below[0][0]} may name the columns. To say which, {NAME_THEM}.")
    return first_wide


def names(header: Row, columns: Sequence[str]) -> list[str]:
    """The name of each column, spelled as in `columns` if it is there. A column without a name has ""."""
    number, cells = header
    written = [" ".join(str(cell).split()) for cell in cells]
    if twice := [name for name, count in Counter(filter(None, written)).items() if count > 1]:
        raise Unreadable(f"Row {number}: The column {quoted(twice[0])} appears twice. Rename one.")
    found, missing = list(written), []
    for column in columns:
        if column in written:
            continue
        alike = [name for name in written if name and name not in columns and _letters(name) == _letters(column)]
        if len(alike) > 1:
            raise Unreadable(f"Row {number}: {quoted(column)} could be any of {listed(alike)}. Write it exactly.")
        if alike and found[written.index(alike[0])] == alike[0]:
            found[written.index(alike[0])] = column
        else:
            missing.append(column)
    if missing:
        raise NotFound(f"There is no column {listed(missing)}. Row {number} has {listed(filter(None, written))}.")
    return found


def count_named(cells: list[Any], columns: Sequence[str]) -> int:
    return len({_letters(str(cell)) for cell in cells if cell != ""} & set(map(_letters, columns)))


def filled(cells: list[Any]) -> int:
    return len(cells) - cells.count("")


def _letters(name: str) -> str:
    """“Unit price”, “unit_price” and “UNIT-PRICE” are one name. “Price %” is another."""
    return re.sub(r"[\s_.:-]", "", unicodedata.normalize("NFKC", name).casefold())
