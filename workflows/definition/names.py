"""Faults in a document's templates: their syntax, and names that will not be there when they run."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from typing import Any

from synapse.formats.documents import Document, Fault, Path
from workflows import templating
from workflows.definition import inputs, outline
from workflows.definition.document import Step
from workflows.definition.wording import suggestion
from workflows.templating import syntax

EVERYWHERE = ("inputs", "task", "window", "tenant", "user", "run", "steps", "previous")
FIELDS = {
    "window": ("start", "end"),
    "previous": ("output", "window"),
    "tenant": ("key", "name", "timezone", "attributes"),
    "user": ("key", "name", "attributes"),
    "run": ("id", "workflow", "version", "schedule", "intended_at", "started_at", "local_date", "rehearsal"),
}


@dataclass(frozen=True)
class Place:
    """A template, and what it can see."""

    path: Path
    earlier: dict[str, Step | None]
    names: tuple[str, ...] = EVERYWHERE
    source: str = ""
    is_expression: bool = False


def faults(document: Document) -> Iterator[Fault]:
    places = list(_places(document.value))
    try:
        findings = templating.inspect([place.source for place in places])
    except templating.TemplateError as error:
        yield Fault(str(error))
        return
    for place, finding in zip(places, findings, strict=True):
        for line, message in finding.faults or _wrong_names(place, finding.names, document.value):
            yield document.fault(place.path, message, line_within=line)


def _places(document: dict[str, Any]) -> Iterator[Place]:
    at_the_end = yield from _steps(Place((), {}), document)
    yield from _expression(at_the_end, document, "activity")
    yield from _templates(at_the_end, ("output",), document.get("output"))


def _steps(around: Place, holder: dict[str, Any]) -> Generator[Place, None, Place]:
    """The places in the steps of a document or a group. Returns what can be seen after the last."""
    earlier = around.earlier
    for path, entry in outline.within(holder, around.path):
        before = replace(around, path=path, earlier=earlier)
        within = replace(before, names=(*before.names, str(entry.get("as", "item")))) if "for_each" in entry else before
        yield from _expression(before, entry, "if")
        yield from _expression(before, entry, "for_each")
        yield from _templates(within, ("key",), entry.get("key"))
        if isinstance(poll := entry.get("poll"), dict):
            yield from _expression(
                replace(within, path=(*path, "poll"), names=(*within.names, "result")), poll, "until"
            )
        if step := outline.step(entry, path):
            yield from _body(replace(within, path=(*path, step.kind)), step)
        yield from _steps(within, entry)
        earlier = {**earlier, (name := str(entry.get("id"))): earlier.get(name, step)}
    return replace(around, earlier=earlier)


def _body(place: Place, step: Step) -> Iterator[Place]:
    yield from _templates(place, (), step.templates)
    names = (*place.names, *step.handler.expression_names)
    for path, expression in step.expressions.items():
        source = syntax.as_template(expression)
        yield replace(place, path=(*place.path, *path), names=names, source=source, is_expression=True)


def _expression(place: Place, holder: dict[str, Any], name: str) -> Iterator[Place]:
    if isinstance(holder.get(name), str):
        yield replace(place, path=(*place.path, name), source=syntax.as_template(holder[name]), is_expression=True)


def _templates(place: Place, path: Path, value: Any) -> Iterator[Place]:
    if isinstance(value, dict | list):
        for name, part in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _templates(place, (*path, name), part)
    elif isinstance(value, str) and templating.is_template(value):
        yield replace(place, path=(*place.path, *path), source=value)


def _wrong_names(place: Place, needed: list[str], document: dict[str, Any]) -> Iterator[tuple[int, str]]:
    if place.is_expression and not syntax.is_one_expression(place.source):
        yield 1, f"“{place.path[-1]}” is one expression, such as steps.orders.count > 0. Leave out the braces."
        return
    unknown = set(needed) - set(place.names)
    line, counted = 1, 0
    for tag in syntax.tags(place.source):
        line, counted = line + place.source.count("\n", counted, tag.start), tag.start
        for name in sorted(unknown & set(tag.tokens)):
            unknown.remove(name)
            yield line, _unknown_name(name, place)
        for dotted in syntax.dotted_names(tag):
            root, *rest = dotted.split(".")
            # A template may have a variable of its own called `window`, which it then does not need from us.
            if rest and (root == "steps" or root in needed) and (fault := _wrong_field(root, rest, place, document)):
                yield line, fault


def _unknown_name(name: str, place: Place) -> str:
    if name == "item":
        return "“item” exists only in the body and key of a step that has “for_each”."
    if name in place.earlier:
        return f"Templates have no “{name}”. Did you mean “steps.{name}”?"
    return f"Templates have no “{name[:100]}”. {suggestion(name, place.names)}"


def _wrong_field(root: str, rest: list[str], place: Place, document: dict[str, Any]) -> str | None:
    name = rest[0]
    if root == "steps":
        return _wrong_step(name, rest[1:], place, document)
    if root == "inputs":
        schema = document.get("inputs")
        known = schema["properties"] if isinstance(schema, dict) and inputs.is_closed(schema) else None
        if isinstance(known, dict) and name not in known:
            return f"There is no input “{name}”. {suggestion(name, known, otherwise='Add it under “inputs”.')}"
    elif root in FIELDS and name not in FIELDS[root]:
        return f"“{root}” has no “{name}”. {suggestion(name, FIELDS[root])}"
    return None


def _wrong_step(name: str, fields: list[str], place: Place, document: dict[str, Any]) -> str | None:
    if name not in place.earlier:
        if any(entry.get("id") == name for _, entry in outline.entries(document)):
            return f"Step “{name}” has not run yet at this point. A step can use only the steps above it."
        if hyphenated := next((other for other in place.earlier if other.startswith(f"{name}-")), None):
            return f"A hyphen means minus in a template. Write steps['{hyphenated}']."
        return f"There is no step “{name}”. {suggestion(name, place.earlier)}".rstrip()
    step = place.earlier[name]
    if step is None or not fields:
        return None
    if fields[0] not in step.output_fields:
        return f"Step “{name}” gives no “{fields[0]}”. {suggestion(fields[0], step.output_fields)}".rstrip()
    return step.handler.why_empty(step, fields[0])
