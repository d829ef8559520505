"""Filters written into a template before it runs, where the engine would give a wrong answer in silence.

The engine ranks any text above any number, so `row.total > 100` would be true of the decimal "9.50". And it hands a
filter of ours null for a misspelt name, so `page.json.tikcets | csv` would be an empty file.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

from workflows.templating import syntax
from workflows.templating.filters import ordering

# `d` is the engine's own default, which alone tells a missing value from null.
_MISSING = "\0missing"
_PRESENT = "|d(_missing)|_present "
_COMPARABLE = "|d(_missing)|_comparable "

_TAKE_NULL = {"csv", "tojson", "urlencode"}
_ENDS_AN_OPERAND = {"and", "or", "if", "else", "in", "not", "recursive", ",", ":", "<", ">", "=", "!"}


def _present(value: Any) -> Any:
    if isinstance(value, str) and value == _MISSING:
        raise ValueError("a value does not exist. Check the spelling, or add `| default(…)` if it may be missing")
    return value


GLOBALS = {"_missing": _MISSING}
FILTERS: dict[str, Callable[..., Any]] = {
    "_present": _present,
    "_comparable": lambda value: ordering.comparable(_present(value)),
}


@lru_cache(maxsize=256)
def added(source: str) -> str:
    pieces, position = [], 0
    for offset, guard in sorted({found for tag in syntax.tags(source) for found in _needed(tag)}):
        pieces += [source[position:offset], guard]
        position = offset
    return "".join(pieces) + source[position:]


def removed(text: str) -> str:
    return text.replace(_PRESENT, "").replace(_COMPARABLE, "")


def _needed(tag: syntax.Tag) -> Iterator[tuple[int, str]]:
    tokens = (*tag.tokens, "", "")
    for index, token in enumerate(tag.tokens):
        right = index + (2 if tokens[index + 1] == "=" else 1)
        if token == "|" and tokens[index + 1] in _TAKE_NULL and tokens[0] != "filter":
            yield tag.offsets[index], _PRESENT
        # Equality only against a number: as text, "1.10" and "1.1" may be two releases.
        elif token in ("<", ">") or (token in ("=", "!") and right == index + 2 and tokens[right].isdigit()):
            last = _end_of_operand(tag.tokens, right) - 1
            yield tag.offsets[index], _COMPARABLE
            if not tokens[last].isdigit() or last > right:
                yield tag.offsets[last] + len(tokens[last]), _COMPARABLE


def _end_of_operand(tokens: tuple[str, ...], start: int) -> int:
    depth = 0
    for index in range(start, len(tokens)):
        token = tokens[index]
        depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
        trims_space = index == len(tokens) - 1 and token in ("-", "+")
        if (
            depth < 0
            or trims_space
            or (depth == 0 and token in _ENDS_AN_OPERAND and tokens[index - 1] not in (".", "is"))
        ):
            return index
    return len(tokens)
