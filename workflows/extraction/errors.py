"""Why a file gives no result. The message is shown to people, and the code is the step's `error.code`."""

from collections.abc import Iterable
from itertools import islice

MOST_LISTED = 30


class Unreadable(Exception):
    """The file is damaged, encrypted or ambiguous, or holds nothing to read."""

    code = "unreadable_file"


class WrongFormat(Unreadable):
    """The file is something other than what the step asks for."""

    code = "wrong_format"


class NotFound(Unreadable):
    """The file lacks an element, sheet or column that the step names."""

    code = "not_in_file"


class PastLimit(Unreadable):
    """Reading the file would take more than `limits` allows."""

    code = "extract_limit"


def quoted(text: object) -> str:
    """The start of a text from the file, for a message."""
    words = " ".join("".join(filter(str.isprintable, " ".join(str(text)[:400].split()))).split())
    return f"“{words if len(words) <= 80 else words[:79] + '…'}”"


def listed(names: Iterable[object]) -> str:
    shown = [quoted(name) for name in islice(names, MOST_LISTED + 1)]
    return ", ".join(shown[:MOST_LISTED]) + (" and more" if shown[MOST_LISTED:] else "")
