"""Writes the filters of `guards` into a template before it runs.

The engine's operators cannot be replaced and know no exact numbers, so `a * b` becomes `a|_operator("*", b)`. The
engine also hands a filter of ours null for a misspelt name, so `page.json.tikcets | csv` would be an empty file.

Only as much grammar is read as it takes to find each operator's operands. The rest is copied, for the engine to judge.
"""

import re
from functools import lru_cache
from itertools import groupby, pairwise

from workflows.templating import syntax

_TAG = re.compile(r"(\{[{%][-+]?)(.*?)([-+]?[}%]\})", re.DOTALL)
_TOKEN = re.compile(
    r"""0[box]\w+ | \d[\d_]*(?:\.(?![^\W\deE])[\d_]*)?(?:e[-+]?\d+)? | \.\s*\w+ | not\s+in\b | \w+
    | "(?:[^"\\]|\\.)*+" | '(?:[^'\\]|\\.)*+' | \*\* | // | [=!<>]= | \S""",
    re.DOTALL | re.VERBOSE | re.IGNORECASE,
)
_CLOSING = {"(": ")", "[": "]", "{": "}"}
_PLACEHOLDER = re.compile(r"%%|%[-+ #0]*\d*(?:\.(?P<places>\d+))?(?P<conversion>[a-zA-Z])")
_LIST = re.compile(r"^\[ .* \]$|\|(?:list|map\([^()]*\))(?: \))?$", re.DOTALL)
_BEFORE_AN_ITEM = ("[", ",", ":", "=", "else")
_AFTER_AN_ITEM = ("]", "}", ")", ",", "if")
_LAST_FIELD = re.compile(r"(?:\.\s*([^\W\d]\w*)|\S\])$")
_QUOTES = ('"', "'")
_KEYWORDS = {"and", "or", "not", "if", "else", "in", "not in", "is"}
_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=", "in", "not in")
_ARITHMETIC = (("+", "-"), ("~",), ("*", "/", "//", "%"), ("**",))  # From the loosest to the tightest.
_STATEMENTS = {"if", "elif", "for", "set", "with", "do", "macro", "call"}

# Filters of ours that take null, and so could not tell it from a misspelt name.
_TAKE_NULL = {"csv", "tojson", "urlencode", "fromjson", "groupby", "dictsort"}
_TAKE_NULL |= {"int", "float", "split", "lines", "pluralize", "striptags"}
_TAKE_NULL |= {"regex_findall", "regex_replace", "as_markdown"}
# Filters of ours that stand in for the engine's, to which a missing value is empty.
_TAKE_MISSING = {"length", "truncate", "wordwrap", "indent"}
# The engine's filters that take a list, or text as the list of its characters.
_TAKE_CHARACTERS = {"first", "last", "list", "reverse", "batch", "slice", "join", "count"}


@lru_cache(maxsize=256)
def guarded(source: str, *, mark: str = "", null_test: str = "none") -> str:
    """The template with its guards. It has the same tags, in the same order.

    For `mark`, see `stray_nulls`. `null_test` is written in place of the test `none`, for `removed_replies`.
    """
    pieces, position, searched = [], 0, _searched(source)
    for tag in syntax.tags(source):
        pieces += [source[position : tag.start], _guarded_tag(source[tag.start : tag.end], searched, mark, null_test)]
        position = tag.end
    return "".join(pieces) + source[position:]


def _searched(source: str) -> set[str]:
    """The names that stand after the operator `in`, but not before a filter that tells a missing item from null."""
    searched, filtered = set(), set()
    for tag in syntax.tags(source):
        found = [name for before, name in pairwise(tag.tokens) if before == "in"]
        searched.update(found[1:] if "for" in tag.tokens[:2] else found)
        for (name, bar), (_, after) in pairwise(pairwise(tag.tokens)):
            if bar == "|" and after in ("join", "select", "reject", "unique"):
                filtered.add(name)
    return searched - filtered


def _guarded_tag(tag: str, searched: set[str], mark: str, null_test: str) -> str:
    if not (parts := _TAG.fullmatch(tag)):
        return tag
    tokens = [" ".join(token.split()) if token.startswith("not") else token for token in _TOKEN.findall(parts[2])]
    start = 0 if tag.startswith("{{") else _start_of_expressions(tokens)
    if start is None:
        return tag
    rest = _Reader(tokens[start:], mark, null_test).until("")
    if start and tokens[0] == "for":
        rest[:1] = map(_characters, rest[:1])
    elif start and tokens[0] == "set" and tokens[1] in searched and rest and rest[-1].endswith("|list"):
        rest[-1] += "|_present"  # The list goes to Python once here, and not once for each search.
    return " ".join([parts[1], *tokens[:start], *rest, parts[3]])


def _start_of_expressions(tokens: list[str]) -> int | None:
    """How many tokens of a statement come before its expressions, or None if it has none."""
    if not tokens or tokens[0] not in _STATEMENTS:
        return None
    if tokens[0] not in ("for", "set"):
        return 1
    for index, token in enumerate(tokens):
        if token in ("in", "=", "|"):
            return None if token == "|" else index + 1
    return None


class _Reader:
    """A recursive-descent parser of a tag's tokens.

    Each method reads one part of the grammar, and returns it rewritten so that a filter can follow it.
    """

    def __init__(self, tokens: list[str], mark: str, null_test: str) -> None:
        self.waiting, self.mark, self.null_test = tokens[::-1], mark, null_test

    @property
    def next(self) -> str:
        return self.waiting[-1] if self.waiting else ""

    def take(self) -> str:
        return self.waiting.pop() if self.waiting else ""

    def until(self, closing: str) -> list[str]:
        """Expressions, and the words and punctuation between them."""
        parts = []
        while self.next not in (closing, ""):
            parts.append(self.comparison() if _starts_a_value(self.next) else self.take())
        return parts

    def comparison(self) -> str:
        left, links = self.arithmetic(), []
        while self.next in _COMPARISONS:
            symbol = self.take()
            right = self.arithmetic()
            if symbol in ("==", "!=") and re.match(r"-?\d", right):
                symbol += " number"
            links.append(_operation(left, symbol, right))
            left = right
        return f"({' and '.join(links)})" if links else left

    def arithmetic(self, level: int = 0) -> str:
        if level == len(_ARITHMETIC):
            return self.filtered()
        left = self.arithmetic(level + 1)
        if _ARITHMETIC[level] == ("~",):
            joined = [left]
            while self.next == "~":
                self.take()
                joined.append(self.arithmetic(level + 1))
            return f"({' ~ '.join(joined)})" if joined[1:] else left
        while self.next in _ARITHMETIC[level]:
            left = _operation(left, self.take(), self.arithmetic(level + 1))
        return left

    def filtered(self) -> str:
        value = self.signed()
        while self.next in ("|", "is"):
            value = self.filter(value) if self.take() == "|" else self.test(value)
        return value

    def filter(self, value: str) -> str:
        name = self.take()
        arguments = self.bracketed() if self.next == "(" else []
        if name in ("length", "count"):
            # `count` is left as the engine's own, which does not copy a list to Python to measure it.
            name = "count" if _is_repeatable(value) else "length"
        if name == "unique":
            return f'{_characters(value)}|map("d", _missing)|_unique{" ".join(arguments)}|map(attribute="0")|list'
        if name == "format" and _is_literal(value):
            arguments = _for_format(value, arguments)
        elif name in ("string", "pprint"):
            value = _printable(value)
        elif name in _TAKE_NULL:
            value = f"{_or_missing(value)}|_present"
        elif name in _TAKE_MISSING:
            value += '|d("")'
        elif name in _TAKE_CHARACTERS:
            value = _characters(value)
        names_one = name in ("map", "join") and {"attribute", '"attr"', "'attr'"} & set(arguments)
        if names_one or name in ("selectattr", "rejectattr"):
            value = f'{_or_missing(value)}|_attribute("{name}", {" ".join(arguments[1:])}'
        return f"{value}|{name}{' '.join(arguments)}"

    def test(self, value: str) -> str:
        negation = f"{self.take()} " if self.next == "not" else ""
        word = self.take()
        name = negation + (self.null_test if word == "none" else word)
        if self.next == "(":
            return f"({value} is {name}{' '.join(self.bracketed())})"
        return f"({value} is {name}({self.signed()}))" if _starts_a_value(self.next) else f"({value} is {name})"

    def signed(self) -> str:
        if self.next != "-":
            return self.value()
        self.take()
        value = self.signed()
        return f"-{value}" if re.fullmatch(r"\d[\w.]*", value) else f"{_or_missing(value)}|_negative"

    def value(self) -> str:
        """A name, a literal or something in brackets, with its attributes, subscripts and calls."""
        if self.next == "{":
            parts = self.items()
            value = " ".join(_key(part) if after == ":" else part for part, after in pairwise([*parts, ""]))
        elif self.next == "[":
            value = " ".join(self.items())
        else:
            value = " ".join(self.bracketed()) if self.next == "(" else self.take()
        if value == "dict" and self.next == "(":
            value += " ".join(self.items())
        while value.endswith(_QUOTES) and self.next.startswith(_QUOTES):
            value += f" {self.take()}"
        while self.next.startswith((".", "(", "[")):
            if self.next == "[":
                parts = self.bracketed()[1:-1]
                value = _subscript(value, parts, of_a_row=self.next.startswith("."))
            else:
                value += " ".join(self.bracketed()) if self.next == "(" else self.take()
        return value

    def items(self) -> list[str]:
        """A list's or a mapping's brackets and what is in them. With a mark, that stands in for a missing item."""
        parts = self.bracketed()
        for place in range(1, len(parts) - 1) if self.mark else ():
            is_an_item = parts[place - 1] in _BEFORE_AN_ITEM and parts[place + 1] in _AFTER_AN_ITEM
            if is_an_item and (field := _LAST_FIELD.search(parts[place])):
                parts[place] += f'|d("{self.mark}{field[1] or ""}")'
        return parts

    def bracketed(self) -> list[str]:
        opening = self.take()
        return [opening, *self.until(_CLOSING[opening]), self.take()]


def _starts_a_value(token: str) -> bool:
    return token not in _KEYWORDS and re.match(r"""[-\w"'(\[{]""", token) is not None


def _operation(left: str, symbol: str, right: str) -> str:
    if symbol == "+" and (_is_list(left) or _is_list(right)):
        return f"({left} + {right})"
    if symbol == "+":
        return f"{_or_missing(left)}|_plus({_or_missing(right)})"
    return f'{_or_missing(left)}|_operator("{symbol}", {_or_missing(right)})'


def _or_missing(value: str) -> str:
    """Make a misspelt name fail. `d` is the engine's own default, which alone tells a missing value from null."""
    if _is_literal(value):
        return value
    # `a if b` without an `else` gives a missing value that is no fault, and a variable may hold one.
    is_variable = re.fullmatch(r"\w+(\.\w+)?", value) and value.partition(".")[0] not in syntax.CONTEXT_NAMES
    if is_variable or (value.startswith("( ") and value.endswith(" )") and _lacks_an_else(value)):
        return f"({value} if {value} is defined or {value} else none)"
    return f"{value}|d(_missing)"


def _lacks_an_else(value: str) -> bool:
    return value.count(" if ") > value.count(" else ")


def _is_literal(value: str) -> bool:
    return re.fullmatch(r"""-?\d[\d.]*|"[^"]*"|'[^']*'""", value) is not None


def _for_format(pattern: str, arguments: list[str]) -> list[str]:
    """The bracketed arguments of `format`, with each one that the pattern writes as a number made into one."""
    given = [" ".join(parts) for is_comma, parts in groupby(arguments[1:-1], lambda part: part == ",") if not is_comma]
    placeholders = [found for found in _PLACEHOLDER.finditer(pattern) if found["conversion"]]
    if len(given) != len(placeholders) or any(each.startswith("*") for each in given):
        return arguments
    for index, found in enumerate(placeholders):
        if (conversion := found["conversion"]) in "difFeEgG":
            given[index] = f'({given[index]})|d(_missing)|_for_format({int(found["places"] or 6)}, "{conversion}")'
    return ["(", ", ".join(given), ")"]


def _is_list(value: str) -> bool:
    """Whether this is plainly a list: `[…]`, or the result of `list` or `map`."""
    return _LIST.search(value) is not None


def _subscript(value: str, parts: list[str], *, of_a_row: bool) -> str:
    if ":" in parts:
        stays = _is_repeatable(value) or _is_list(value)
        return f"{_characters(value) if stays else f'({_or_missing(value)}|_text)'}[{' '.join(parts)}]"
    key = parts[0] if len(parts) == 1 else f"( {' '.join(parts)} )"
    return f"{value if of_a_row or key.startswith(_QUOTES) else _characters(value)}[{_key(key)}]"


def _key(value: str) -> str:
    """As a mapping's key, an exact number is its digits."""
    return value if _is_literal(value) else f"{value}|_key"


def _characters(value: str) -> str:
    """An exact number as text. Any other value stays in the engine, since a list would change on a trip to Python."""
    is_exact = f"{value} is not iterable and {value} is _exact"  # The second test alone would be such a trip.
    return f"({value}|_key if {is_exact} else {value})" if _is_repeatable(value) else value


def _printable(value: str) -> str:
    """An exact number as text, alone or as a list's item, since the engine would print it without quotes."""
    if not _is_repeatable(value):
        return value
    items = f'{value}|map("_key")|list'
    return f"({items} if {value} is sequence and {value} is _with_exact else {_characters(value)})"


def _is_repeatable(value: str) -> bool:
    """Whether this only looks a value up: it calls nothing, and is short enough to write several times."""
    return len(value) < 400 and not re.search(r"[\w)\]]\(|\|(?!_key)", value)
