"""Finds which fields of each step's output a document reads, so that a kind can give some only on request.

It follows an output through groups, loops, `result`, and a template's own `for` and `set`. A field of the same name
elsewhere, as in `steps.x.json.file` or a row's `file` column, does not count.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from workflows.templating import syntax

if TYPE_CHECKING:
    from workflows.definition.document import Step

Variables = dict[str, set[str]]  # For each, the ids of the steps whose output, or one turn of it, it may hold.

_QUOTED_NAMES = re.compile(r"""["'][\w.-]+["']""")
_BINDING_TAGS = {"for": "in", "set": "=", "with": "="}
_WHOLE = "*"


def noted(steps: tuple[Step, ...], activity: str | None, output: Any) -> tuple[Step, ...]:
    """The same steps, with `named` filled in on those that can give something on request."""
    every = [each for step in steps for each in step.walk()]
    on_request = {field for step in every for field in step.handler.fields_on_request(step)}
    text = repr((steps, activity, output)) if on_request else ""
    if not any(re.search(rf"""[.\['"]\s*{field}\b(?!': )""", text) for field in on_request):
        return steps
    search = _Search(every)
    search.in_steps(steps, {})
    search.in_expression(activity, {})
    search.in_templates(output, {})
    return tuple(search.noted(step, is_read_whole=False) for step in steps)


class _Search:
    def __init__(self, steps: list[Step]) -> None:
        self.named: dict[str, set[str]] = defaultdict(set)
        self.by_id = {step.id: step for step in steps}
        self.items_of: Variables = defaultdict(set)  # The outputs that a step loops over, or passes on as its `items`.

    def noted(self, step: Step, *, is_read_whole: bool) -> Step:
        is_read_whole |= _WHOLE in self.named[step.id]
        if step.is_group:
            return replace(step, steps=tuple(self.noted(inner, is_read_whole=is_read_whole) for inner in step.steps))
        named = self.named[step.id] | set(step.handler.outputs if is_read_whole else ())
        return replace(step, named=frozenset(named)) if step.handler.fields_on_request(step) else step

    def in_steps(self, steps: Sequence[Step], around: Variables) -> None:
        for step in steps:
            self.in_expression(step.condition, around)
            lists = [step.for_each, step.expressions.get(("items",))]
            self.items_of[step.id] = {each for source in lists for each in self.in_expression(source, around)}
            within = around | {step.item_name: self.items_of[step.id]} if any(lists) else around
            self.in_templates([step.key, step.templates], within)
            for expression in step.expressions.values():
                self.in_expression(expression, within)
            if step.poll:
                self.in_expression(step.poll.until, within | {"result": {step.id}})
            self.in_steps(step.steps, within)

    def in_expression(self, expression: str | None, variables: Variables) -> set[str]:
        """Note the fields that it reads, and return the steps whose outputs it gives."""
        tags = syntax.tags(syntax.as_template(expression)) if expression else ()
        return {each for tag in tags for each in self._in_tokens(tag.tokens, variables)}

    def in_templates(self, value: Any, around: Variables) -> None:
        for source in syntax.templates_in(value):
            variables = dict(around)
            for tag in syntax.tags(source):
                tokens = tag.tokens[1:] if tag.tokens[:1] in (("-",), ("+",)) else tag.tokens
                if tokens and (sign := _BINDING_TAGS.get(tokens[0])) in tokens:
                    at = tokens.index(sign)
                    end = tokens.index("if", at) if tokens[0] == "for" and "if" in tokens[at:] else len(tokens)
                    given = self._in_tokens(tokens[at + 1 : end], variables)
                    variables |= dict.fromkeys(filter(str.isidentifier, tokens[1:at]), given)
                    self._in_tokens(tokens[end:], variables)
                else:
                    for each in self._in_tokens(tokens, variables):
                        self.named[each].add(_WHOLE)

    def _in_tokens(self, tokens: Sequence[str], variables: Variables) -> set[str]:
        given: set[str] = set()
        for root, *parts in _paths(tokens):
            if root == "steps" and parts:
                given |= self._follow({parts[0]} & self.by_id.keys(), parts[1:])
            elif root:
                given |= self._follow(variables.get(root, set()), parts)
            else:  # As in map(attribute="file") or (… | first).file, which take a part of what came before.
                given |= self._follow(given, parts)
        return given

    def _follow(self, ids: set[str], parts: Sequence[str]) -> set[str]:
        for part in parts:
            ids = {each for step_id in ids for each in self._part_of(self.by_id[step_id], part)}
        return ids

    def _part_of(self, step: Step, part: str) -> set[str]:
        """The steps whose outputs this part of a step's output holds. Any other part is noted as a field of its own."""
        if any(inner.id == part for inner in step.steps):
            return {part}
        if part == "items":
            return {step.id} if step.for_each is not None else self.items_of[step.id]
        if step.is_group and part == step.item_name:
            return self.items_of[step.id]
        self.named[step.id].add(part)
        return set()


def _paths(tokens: Sequence[str]) -> Iterator[list[str]]:
    """Each name with the names that follow it, without positions. The first is empty if a path continues a result."""
    padded = ("", *tokens, "", "", "")
    for index, token in enumerate(padded):
        before = padded[index - 1]
        if token.isidentifier() and before not in (".", "|"):
            yield [token, *_parts(padded, index + 1)]
        elif token == ")" and (parts := _parts(padded, index + 1)):
            yield ["", *parts]
        elif before in ("=", "(") and _QUOTED_NAMES.fullmatch(token):
            yield ["", *token[1:-1].split(".")]


def _parts(tokens: Sequence[str], at: int) -> list[str]:
    parts = []
    while tokens[at] in (".", "["):
        if tokens[at] == ".":
            parts += [tokens[at + 1]] * tokens[at + 1].isidentifier()
            at += 2
            continue
        if _QUOTED_NAMES.fullmatch(tokens[at + 1]) and tokens[at + 2] == "]":
            parts.append(tokens[at + 1][1:-1])
        depth, at = 1, at + 1
        while depth and tokens[at]:
            depth, at = depth + (tokens[at] == "[") - (tokens[at] == "]"), at + 1
    return parts
