"""The filters that search text, change it, or take its fingerprint."""

import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from workflows.templating import numbers, values

# In a template's quotes the engine reads \1 and \b as control characters. In a pattern they mean a group and an edge.
_AS_TYPED = {**{group: f"\\{group}" for group in range(1, 8)}, ord("\b"): r"\b"}


def regex_findall(text: Any, pattern: Any) -> list[Any]:
    """Every match. If the pattern has one group, each is that group's text, and if several, a list of them."""
    with _explained(pattern):
        return re.findall(_as_typed(pattern), _searched(text))


def regex_replace(text: Any, pattern: Any, replacement: Any = "", count: int = 0) -> str:
    """Replace every match, or the first `count`. In the replacement, \\1 is the text of the first group."""
    with _explained(pattern):
        compiled = re.compile(_as_typed(pattern))
    try:
        return compiled.sub(values.text(replacement).translate(_AS_TYPED), _searched(text), count=count)
    except (re.error, IndexError) as error:
        raise ValueError(f"the replacement is wrong ({error}). For plain text, use `| replace`") from None


def sha256(value: Any) -> str:
    """The digest of text as UTF-8, in hex. Any other value counts as its JSON, whatever the order of its keys."""
    if value is None:
        raise ValueError("sha256 was given null. Add `| default(…)` if the value may be missing")
    value = values.plain(value)
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()


def _as_typed(pattern: Any) -> str:
    if not isinstance(pattern := numbers.as_text(pattern), str):
        raise ValueError("the pattern must be text, and this one is missing or is another kind of value")
    return pattern.translate(_AS_TYPED)


def _searched(value: Any) -> str:
    if isinstance(value, dict | list | tuple):
        raise ValueError("a pattern is looked for in text, and this is a list or a mapping. Use `| map` or `| tojson`")
    return values.text(value)


@contextmanager
def _explained(pattern: Any) -> Iterator[None]:
    try:
        yield
    except re.error as error:
        raise ValueError(f"“{_as_typed(pattern)[:80]}” is not a regular expression ({error})") from None
