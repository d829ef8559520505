"""Find the table in a CSV file: its separator, its header row and its rows, numbered as a spreadsheet shows them."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice

from synapse.formats import delimited
from synapse.manifests import encodings
from synapse.manifests.entries import Refused

MAX_BYTES = 4 * 1024 * 1024
MAX_ROWS = 5_000

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # How .xlsx, .ods and .xls files begin.
_SAVE_AS = "In your spreadsheet, choose Save As, then “CSV UTF-8”"


@dataclass(frozen=True)
class Table:
    header_number: int
    header: list[str]
    rows: list[tuple[int, list[str]]]


def text_of(content: bytes, encoding: str = encodings.UTF_8) -> str:
    if len(content) > MAX_BYTES:
        raise Refused([f"A file can be at most {MAX_BYTES >> 20} MB. Split it."])
    if content.startswith(_WORKBOOKS):
        raise Refused([f"This is not a CSV file. {_SAVE_AS}."])
    try:
        text = encodings.decode(content, encoding)
    except encodings.IsUtf8:
        raise Refused([f"This file is UTF-8. Choose the encoding {encodings.COMMON[encodings.UTF_8]}."]) from None
    except encodings.WrongEncoding as error:
        fault = f"Line {error.line} is not text in the encoding {encodings.COMMON.get(encoding, encoding)}."
        raise Refused([f"{fault} {_SAVE_AS}, or choose the file's encoding below."]) from None
    if "\x00" in text:
        raise Refused([f"This is not a CSV file. {_SAVE_AS}."])
    return text


def find(text: str, recognise: Callable[[list[str]], int]) -> Table:
    """`recognise` gives the number of known columns in a row, or 0 if it cannot be the header."""
    if (found := delimited.find_header(text, recognise)) is None:
        raise Refused(["No row names the columns. Start with one that has a column called “key”."])
    separator, first = found
    try:
        rows = (row for row in delimited.rows(text, separator) if row[0] >= first)
        (number, header), *below = islice(rows, MAX_ROWS + 2)
    except delimited.BadRow as error:
        raise Refused([str(error)]) from None
    if len(below) > MAX_ROWS:
        raise Refused([f"A file can have at most {MAX_ROWS:,} rows. Split it."])
    return Table(number, header, [row for row in below if row[1] != header])
