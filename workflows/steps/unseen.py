"""The `unseen` step: of a list, give only what is new or has changed."""

import json
from typing import Any

from workflows import templating
from workflows.definition import Step, fields
from workflows.definition.kinds import Found
from workflows.engine.execution import Context, Execution
from workflows.engine.interruptions import StepFailed
from workflows.forms import built_in
from workflows.models import Checkpoint
from workflows.seen import hashes, offering
from workflows.seen.offering import Met
from workflows.steps import items
from workflows.steps.base import ReadStep
from workflows.templating import syntax, values

MAX_ITEMS = 100_000
MAX_NAME_LENGTH = 500


class UnseenStep(ReadStep):
    schema = fields.mapping(
        "Of a list, keep what is new or has changed since earlier runs. Gives items, count and before.",
        ("items",),
        items=fields.typed(["string", "array"], "An expression that gives a list, such as steps.feed.items."),
        key=fields.text("What tells an item from the others, such as {{ item.id }}. By default, the whole item."),
        value={"description": "What to watch, such as {{ item.status }}. An item is new again when this changes."},
        first_run=fields.text("all gives every item the first time, and skip only takes note.", enum=["all", "skip"]),
        name=fields.text("The name of the memory. By default, the step's id.", maxLength=MAX_NAME_LENGTH),
    )
    form = built_in.UNSEEN
    outputs = ("items", "count", "before")
    plain_fields = ("first_run",)
    expression_fields = ("items",)
    item_fields = ("key", "value")
    output_may_come_from_model = False
    outputs_from_earlier_runs = ("before",)

    def normalize(self, body: dict[str, Any]) -> dict[str, Any]:
        is_written_out = isinstance(body.get("items"), list) and not any(syntax.templates_in(body["items"]))
        return body | {"items": json.dumps(body["items"], ensure_ascii=False, default=str)} if is_written_out else body

    def faults(self, step: Step) -> Found:
        if isinstance(step.body.get("items"), list):
            yield ("items",), '“items” is one expression, with no templates in it. Write it as "[steps.page.text]".'
        if step.poll:
            yield (), "An “unseen” step takes no “poll”, since its list cannot change. Poll the step that reads."
        key = step.body.get("key")
        if isinstance(key, str) and not templating.is_template(key) and key.partition(".")[0].strip() == "item":
            yield ("key",), f'This gives every item the same key. Write it with braces: "{{{{ {key[:100]} }}}}".'
        value = step.body.get("value")
        if isinstance(value, str) and not templating.is_template(value):
            yield ("value",), f'This value never changes. Write it with braces: "{{{{ {value[:100]} }}}}".'

    def run(self, execution: Execution, step: Step, checkpoint: Checkpoint, context: Context) -> Any:
        if (given := listed(step, context)) is None:  # Nothing is known, so nothing is noted.
            return {"items": [], "count": 0, "before": {}}
        name, met = memory_name(step, context), with_keys(execution, step, given, context)
        checkpoint.input = {"name": name, "items": len(given), "keys": len(met)}
        taken = offering.take(execution, step, checkpoint.name, name, met, skip=step.body.get("first_run") == "skip")
        checkpoint.details |= {fact: count for fact, count in (("held", taken.held), ("noted", taken.noted)) if count}
        return {"items": taken.items, "count": len(taken.items), "before": taken.before}


def listed(step: Step, context: Context) -> list[Any] | None:
    """The step's list. None is what a skipped or failed step gives."""
    given = templating.evaluate(step.body["items"], context)
    if not isinstance(given, list | None):
        raise StepFailed("“items” must give a list. For one thing, put it in square brackets.", code="invalid")
    if given and len(given) > MAX_ITEMS:
        raise StepFailed(f"“items” gave {len(given):,} items, and takes at most {MAX_ITEMS:,}.", code="too_many_items")
    return given


def memory_name(step: Step, context: Context) -> str:
    name = values.text(templating.render(step.body.get("name", step.id), context)).strip()
    if not 0 < len(name.encode()) <= MAX_NAME_LENGTH:
        raise StepFailed(f"“name” cannot be empty, or longer than {MAX_NAME_LENGTH} bytes.", code="invalid")
    return name


def with_keys(execution: Execution, step: Step, given: list[Any], context: Context) -> list[Met]:
    """Each item with its key and value. Of those that share a key, the first counts."""
    templates = {name: step.body[name] for name in ("key", "value") if name in step.body}
    reads = {name.partition(".")[0] for name in templating.references(templates.get("key", "{{ item }}"))}
    if len(given) > 1 and "item" not in reads:
        advice = "“key” does not read “item”, so all items would count as one. Write it as in {{ item.id }}."
        raise StepFailed(advice, code="invalid")
    found: dict[str, Met] = {}
    for index, item in enumerate(given):
        execution.check_wall_clock()
        try:
            parts = templating.render(templates, templating.for_turn(context, item=item))
        except templating.TemplateError as error:
            raise StepFailed(str(error), code="template_error").within(items.place(given, index)) from error
        if not (key := hashes.as_key(parts.get("key", item))):
            advice = "Its key is empty. Give a key that every item has, such as {{ item.id or item.link }}."
            raise StepFailed(advice, code="invalid").within(items.place(given, index))
        value_hash = hashes.of(parts["value"]) if "value" in parts else ""
        found.setdefault(key, Met(key, item, parts.get("value"), value_hash))
    return list(found.values())
