"""Faults in a document's templates: their syntax, and names that will not be there when they run."""

import difflib
import re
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
BEFORE_ANY_TENANT = ("inputs", "window", "run")  # What a fan-out's `from` sees.
FIELDS = {
    "window": ("start", "end"),
    "previous": ("output", "window"),
    "tenant": ("key", "name", "timezone", "attributes"),
    "user": ("key", "name", "attributes"),
    "run": ("id", "workflow", "version", "schedule", "intended_at", "started_at", "local_date", "rehearsal"),
}
_BARE_PATH = re.compile(r"""steps(?:\.([\w-]+)|\[["']([\w-]+)["']\])((?:\.[\w-]+|\[[\w"' -]+\])*)""")


@dataclass(frozen=True)
class Place:
    """A template, and what it can see."""

    path: Path
    earlier: dict[str, Step | None]
    names: tuple[str, ...] = EVERYWHERE
    source: str = ""
    is_expression: bool = False


def faults(document: Document) -> Iterator[Fault]:
    everywhere = list(places(document.value))
    templates = [place for place in everywhere if templating.is_template(place.source)]
    ids = [str(entry.get("id")) for _, entry in outline.entries(document.value)]
    for place in everywhere:
        if _lacks_braces(text := place.source.strip(), ids):
            message = f'This is the text “{text[:100]}”, not its value. Put it in braces: "{{{{ {text[:100]} }}}}".'
            yield document.fault(place.path, message)
    try:
        inspections = templating.inspect([place.source for place in templates])
    except templating.TemplateError as error:
        yield Fault(str(error))
        return
    for place, inspection in zip(templates, inspections, strict=True):
        for line, message in inspection.faults or _wrong_names(place, inspection.names, document.value):
            yield document.fault(place.path, message, line_within=line)


def _lacks_braces(text: str, ids: list[str]) -> bool:
    """Whether this is a path into a step's output, and not some other text, such as the file name steps.csv."""
    if not (path := _BARE_PATH.fullmatch(text)):
        return False
    name = path[1] or path[2]
    return name in ids or bool(path[3] and difflib.get_close_matches(name[:100], ids, n=1, cutoff=0.8))


def places(document: dict[str, Any]) -> Iterator[Place]:
    """Every template and expression of a draft."""
    if source := outline.source(document):
        yield from _body(Place((*outline.SOURCE_PATH, source.kind), {}, BEFORE_ANY_TENANT), source)
        after = Place(outline.SOURCE_PATH, {}, (*BEFORE_ANY_TENANT, "result"))
        yield from _expression(after, document["fan_out"]["from"], "items")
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
    for name, value in step.templates.items():
        supplied = ("item",) if name in step.handler.item_fields else ()
        yield from _templates(replace(place, names=(*place.names, *supplied)), (name,), value)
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
    elif isinstance(value, str) and (templating.is_template(value) or value.lstrip().startswith("steps")):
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
            yield line, _unknown_name(name, place, document)
        for dotted in syntax.dotted_names(tag):
            root, *rest = dotted.split(".")
            # A template may have a variable of its own called `window`, which it then does not need from us.
            if rest and (root == "steps" or root in needed) and (fault := _wrong_field(root, rest, place, document)):
                yield line, fault


def _unknown_name(name: str, place: Place, document: dict[str, Any]) -> str:
    if place.path == (*outline.SOURCE_PATH, "items"):
        return f"“items” has no “{name[:100]}”. It sees what was read as “result”, as in result.json.customers."
    if place.path[:2] == outline.SOURCE_PATH and name in EVERYWHERE:
        return f"“from” is read once for all tenants, before any step, so it has no “{name}”."
    loops = [(path, entry) for path, entry in outline.entries(document) if "for_each" in entry]
    for path, entry in reversed(loops):
        item_name = str(entry.get("as", "item"))
        if name == "item" and place.path[: len(path)] == path and item_name in place.names:
            return f"The loop “{entry.get('id')}” calls its item “{item_name}”. Write that in place of “item”."
        if name == item_name and place.path == (*path, "if"):
            return (
                f"“if” is decided once, before “for_each”, so it has no “{name}”. "
                "Filter the list with selectattr, or put the step in a group that has the “for_each”."
            )
    if name == "item":
        return "“item” exists only in the body and key of a step that has “for_each”."
    if loop := next((entry for _, entry in loops if entry.get("as") == name), None):
        return f"“{name}” exists only within the loop “{loop.get('id')}”."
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
    if name in place.earlier:
        return _wrong_output(place.earlier[name], fields)
    for earlier in filter(None, place.earlier.values()):
        if way := _way_to(name, earlier):
            return f"Step “{name}” is inside the group “{way[-2].id}”. {_how_to_read(way)}"
    for path, entry in outline.entries(document):
        if entry.get("id") != name:
            continue
        if place.path[: len(path) + 1] == (*path, "steps"):
            return f"The group “{name}” has not finished at this point. Inside it, read an earlier step as steps.ID."
        return f"Step “{name}” has not run yet at this point. A step can use only the steps above it."
    if hyphenated := next((other for other in place.earlier if other.startswith(f"{name}-")), None):
        return f"A hyphen means minus in a template. Write steps['{hyphenated}']."
    return f"There is no step “{name}”. {suggestion(name, place.earlier)}".rstrip()


def _wrong_output(step: Step | None, fields: list[str]) -> str | None:
    if step is None or not step.kind or not fields:
        return None
    name = fields[0]
    if name in step.output_fields or (step.for_each is None and name in step.handler.fields_on_request(step)):
        inner = next((each for each in step.steps if each.id == name and step.for_each is None), None)
        return _wrong_output(inner, fields[1:]) if inner else step.handler.why_empty(step, name)
    lacks = f"Step “{step.id}” gives no “{name}”."
    if name != step.id and (way := _way_to(name, step)):
        return f"{lacks} {_how_to_read(way, within=True)}"
    if name == "error" and step.for_each is not None and step.turns_have_errors:
        return f"{lacks} Each of its “items” has one, and “failed” counts them."
    if name == ("error" if step.for_each is None else "failed"):
        return f"{lacks} It would with “on_error: continue”."
    if hyphenated := next((each.id for each in step.steps if each.id.startswith(f"{name}-")), None):
        return f"A hyphen means minus in a template. Write ['{hyphenated}'] in place of .{hyphenated}."
    return f"{lacks} {suggestion(name, step.output_fields)}".rstrip()


def _way_to(name: str, step: Step) -> list[Step]:
    """The steps from this one down to the one of this name. Empty if it holds none."""
    if step.id == name:
        return [step]
    return next(([step, *way] for inner in step.steps if (way := _way_to(name, inner))), [])


def _how_to_read(way: list[Step], *, within: bool = False) -> str:
    """How to reach the last of these steps from the first, which the author has already reached if `within`."""
    path = "…" if within else "steps"
    for step in way:
        path += f"['{step.id}']" if "-" in step.id else f".{step.id}"
        path += ".items[0]" if step.for_each is not None and step is not way[-1] else ""
    path = path.replace("….", "…", 1)
    if loop := next((step for step in way[:-1] if step.for_each is not None), None):
        return f"“{way[-1].id}” runs for each item of “{loop.id}”, and the first one's is {path}."
    return f"Write {path}."
