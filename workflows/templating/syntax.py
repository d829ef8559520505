"""What a template's text says, found without running it."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

# Every name a workflow's templates can be given.
CONTEXT_NAMES = frozenset(
    {"inputs", "task", "window", "tenant", "user", "run", "steps", "previous", "item", "page", "arguments"}
)
# The template language's own words and functions, which cannot name a value.
WORDS = frozenset(
    {"and", "or", "not", "in", "is", "if", "elif", "else", "for", "recursive", "set", "with", "as"}
    | {"true", "false", "none", "True", "False", "None", "null", "loop", "self", "super", "caller", "varargs", "kwargs"}
    | {"range", "dict", "namespace", "cycler", "joiner", "debug"}
)

_OPENING = re.compile(r"\{[{%#]")
_RAW = re.compile(r"\{%[-+]?\s*raw\s*[-+]?%\}")
_END_RAW = re.compile(r"\{%[-+]?\s*endraw\s*[-+]?%\}")
_TOKEN = re.compile(r"""\w+|"(?:[^"\\]|\\.)*+"?|'(?:[^'\\]|\\.)*+'?|\S""", re.DOTALL)
_QUOTED_NAME = re.compile(r"""["'][\w-]+["']""")


@dataclass(frozen=True)
class Tag:
    """One `{{ … }}` or `{% … %}`, and where it lies in its template."""

    start: int
    end: int
    tokens: tuple[str, ...]
    offsets: tuple[int, ...]  # Where each token starts.


def is_template(text: str) -> bool:
    return _OPENING.search(text) is not None


def tags(source: str) -> Iterator[Tag]:
    position = 0
    while opening := _OPENING.search(source, position):
        if opening[0] == "{#":
            position = source.find("#}", opening.end())
        elif raw := _RAW.match(source, opening.start()):
            position = end.end() if (end := _END_RAW.search(source, raw.end())) else -1
        else:
            tag = _read_tag(source, opening)
            yield tag
            position = tag.end
        if position < 0:
            return


def _read_tag(source: str, opening: re.Match[str]) -> Tag:
    closing = "}}" if opening[0] == "{{" else "%}"
    tokens: list[str] = []
    offsets: list[int] = []
    depth = 0
    for token in _TOKEN.finditer(source, opening.end()):
        if depth <= 0 and source.startswith(closing, token.start()):
            return Tag(opening.start(), token.start() + 2, tuple(tokens), tuple(offsets))
        depth += (token[0] in ("(", "[", "{")) - (token[0] in (")", "]", "}"))
        tokens.append(token[0])
        offsets.append(token.start())
    return Tag(opening.start(), len(source), tuple(tokens), tuple(offsets))


def is_one_expression(source: str) -> bool:
    """Whether this is exactly one `{{ expression }}`. The line break that ends a YAML block does not count."""
    source = source.rstrip("\n")
    return source.startswith("{{") and next(tags(source)).end == len(source)


def as_template(expression: str) -> str:
    """An expression in its braces. People write conditions both with and without them."""
    expression = expression.strip()
    return expression if expression.startswith("{{") else "{{ " + expression + " }}"


def templates_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        if is_template(value):
            yield value
    elif isinstance(value, dict | list | tuple):
        for part in value.values() if isinstance(value, dict) else value:
            yield from templates_in(part)


def references(value: Any, *, also: Collection[str] = ()) -> set[str]:
    """The dotted names that the templates in a JSON value read, such as `steps.digest.text`.

    A name stands for all that lies beneath it: `steps[inputs.which]` gives `steps`. The answer may name too much,
    never too little. The engine's own analysis is not used, since it misses names that are sliced or assigned to.
    Of the names that `as` gives, it finds only those in `also`.
    """
    roots = CONTEXT_NAMES.union(also)
    return {".".join(path) for source in templates_in(value) for tag in tags(source) for path, _ in paths(tag, roots)}


def expression_references(expression: str) -> set[str]:
    return references(as_template(expression))


def dotted_names(tag: Tag) -> Iterator[str]:
    return (".".join(path) for path, _ in paths(tag, CONTEXT_NAMES))


def paths(tag: Tag, roots: Collection[str]) -> Iterator[tuple[list[str], bool]]:
    """Each path in a tag that starts at one of these names, and whether it is called, as `item.get(…)` is."""
    tokens = ("", *tag.tokens, "", "", "")
    for index, token in enumerate(tokens):
        is_no_variable = tokens[index - 1] == "|" or (tokens[index - 1] == "." and not tokens[index - 2].isdigit())
        if token not in roots or is_no_variable:
            continue
        parts, at = [token], index + 1
        while True:
            if tokens[at] == "." and tokens[at + 1].isidentifier():
                parts.append(tokens[at + 1])
                at += 2
            elif tokens[at] == "[" and _QUOTED_NAME.fullmatch(tokens[at + 1]) and tokens[at + 2] == "]":
                parts.append(tokens[at + 1][1:-1])
                at += 3
            else:
                break
        yield parts, tokens[at] == "("
