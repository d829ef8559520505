"""Faults in a document's shape: unknown or missing names, and values of the wrong sort."""

import re
from collections.abc import Iterator
from typing import Any

import jsonschema
from django.core.exceptions import ValidationError
from jsonschema import Draft202012Validator

from synapse.formats import durations
from synapse.formats.documents import Document, Fault, Path
from workflows import templating
from workflows.definition import grammar
from workflows.definition.document import BESIDE_THE_KIND
from workflows.definition.kinds import GROUP, STEPS
from workflows.definition.wording import suggestion

_SORTS = {
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "array": "a list",
    "object": "a mapping",
    "null": "null",
}
# What people bring from other tools.
_FAMILIAR = {
    "when": "if",
    "condition": "if",
    "loop": "for_each",
    "name": "id",
    "system": "instructions",
    "url": "path",
    "json": "body",
    "text": "body",
    "email": "deliver",
    "llm": "model",
    "timeout": "wall_clock",
    "args": "arguments",
    "retry": "retry_for",
    "retries": "retry_for",
    "do": "steps",
    "then": "steps",
    "group": "steps",
    "parallel": "max_concurrent",
    "concurrency": "max_concurrent",
    "ignore_errors": "on_error",
    "continue_on_error": "on_error",
    "sleep": "wait",
    "delay": "wait",
    "assert": "check",
    "interval": "every",
}
_PLUG_IN_KIND = re.compile(r"\w+\.[\w-]+")  # Such as acme.post_note.
_FORMATS = jsonschema.FormatChecker([])
_FORMATS.checks("length-of-time", ValidationError)(lambda v: not isinstance(v, str) or bool(durations.parse(v)))
_FORMATS.checks("time-to-retry", ValidationError)(
    lambda value: not isinstance(value, str) or durations.parse(value) <= grammar.LONGEST_RETRY_FOR
)
_FORMATS.checks("template")(lambda value: not isinstance(value, str) or templating.is_template(value))
# JSON Schema counts 8.0 as an integer; the code that reads the document does not.
_TYPES = Draft202012Validator.TYPE_CHECKER.redefine("integer", lambda checker, value: type(value) is int)
_Validator = jsonschema.validators.extend(Draft202012Validator, type_checker=_TYPES)


def faults(document: Document) -> Iterator[Fault]:
    for error in _Validator(grammar.schema(), format_checker=_FORMATS).iter_errors(document.value):
        for path, message in _explained(error):
            yield document.fault(path, message)


def _explained(error: Any) -> Iterator[tuple[Path, str]]:
    path, value, schema = tuple(error.absolute_path), error.instance, error.schema
    subject, is_step = _subject(path), _is_step(path)
    known = schema.get("properties", {})  # A plug-in's schema may lack any keyword.
    if error.validator == "additionalProperties":
        for name in value:
            if name in known:
                continue
            if is_step and _PLUG_IN_KIND.fullmatch(name):
                yield (*path, name), STEPS.why_missing(name[:100])
            else:
                yield (*path, name), f"{subject} has no setting “{name[:100]}”. {_fix(name, path, known)}"
    elif error.validator == "required":
        for name in error.validator_value:
            if name not in value:
                yield path, f"{subject} needs “{name}”. {known.get(name, {}).get('description', '')}".rstrip()
    elif error.validator == "oneOf" and is_step:
        if isinstance(value, dict):
            kinds = [kind for kind in (*STEPS, GROUP) if kind in value]
            if kinds:
                yield path, f"{subject} has both “{kinds[0]}” and “{kinds[1]}”. Make them separate steps."
            elif set(value) <= set(known):  # Otherwise the unknown name is the misspelt kind.
                yield path, f"{subject} does nothing. Give it one of: {', '.join([*STEPS, GROUP])}."
    elif error.validator == "enum":
        yield (
            path,
            f"{subject} cannot be “{str(value)[:40]}”. {suggestion(str(value), map(str, error.validator_value))}",
        )
    else:
        yield path, f"{subject} {_demand(error)}. {schema.get('description', '')}".rstrip()


def _subject(path: Path) -> str:
    if not path:
        return "The workflow"
    if isinstance(path[-1], str):
        return f"“{path[-1]}”"
    if _is_step(path):
        return f"Step {path[-1] + 1}" + (" of this group" if path[2:] else "")
    return f"Entry {path[-1] + 1} of “{path[-2]}”"


def _is_step(path: Path) -> bool:
    return bool(path) and len(path) % 2 == 0 and set(path[::2]) == {GROUP} and isinstance(path[-1], int)


def _fix(name: str, path: Path, known: dict[str, Any]) -> str:
    if _FAMILIAR.get(name) in known:
        return f"Did you mean “{_FAMILIAR[name]}”?"
    if _is_step(path) and (kinds := [k for k, body in grammar.bodies().items() if name in body.get("properties", ())]):
        return f"Indent it under the step's kind ({', '.join(kinds)})."
    if _is_step(path[:-1]) and name in BESIDE_THE_KIND and name != "id":
        return "It belongs beside the step's id: indent it less."
    if of_a_plug_in := [each for each in known if each.endswith(f".{name}")]:
        return f"Did you mean “{of_a_plug_in[0]}”?"
    if name == "tools" and path[-1:] == ("model",):
        return "Change the step's kind from “model” to “agent”."
    return suggestion(name, known)


def _demand(error: Any) -> str:
    limit, schema = error.validator_value, error.schema
    if error.instance is None or error.validator in ("minLength", "minItems"):
        return "is empty"
    match error.validator:
        case "type":
            return "must be " + " or ".join(_SORTS[sort] for sort in ([limit] if isinstance(limit, str) else limit))
        case "minimum" | "maximum" if {"minimum", "maximum"} <= set(schema):
            return f"must be from {schema['minimum']:,} to {schema['maximum']:,}"
        case "maxLength":
            return f"can have at most {limit:,} characters"
        case "maxItems":
            return f"can have at most {limit:,} entries"
    return f"cannot be “{str(error.instance)[:40]}”"
