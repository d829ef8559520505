"""A test's `given`: for each step, what it gives each time that it runs. What follows from the rest may be left out."""

import json
from contextlib import suppress
from typing import Any, NamedTuple

from synapse.formats import exact
from synapse.formats.documents import Path
from workflows.definition import Step, schemas
from workflows.definition.wording import dotted, suggestion
from workflows.engine import turns
from workflows.engine.interruptions import Rejected, StepFailed
from workflows.models import Run
from workflows.testing import marks
from workflows.testing.cases import Broken, Case

_ERROR = {
    "type": "object",
    "properties": {"code": {"type": "string"}, "message": {"type": "string"}, "status": {"type": "integer"}},
    "required": ["code"],
    "additionalProperties": False,
}
_ALSO = {"http": ("headers", "file", "not_text", "next_url", "reply_removed"), "tool": ("not_text", "reply_removed")}


class Entry(NamedTuple):
    """What a step gives once: an output, or else an error."""

    path: Path
    output: dict[str, Any]
    error: dict[str, Any] | None = None

    def failure(self) -> StepFailed:
        assert self.error
        code = self.error["code"]
        message = self.error.get("message", f"The test gives the error “{code}” here.")
        if code == Run.Outcome.REJECTED and any(turn.loop.is_group for turn in turns.enclosing()):
            return Rejected(message)
        ends_as = (Run.Outcome.REJECTED, Run.Outcome.APPROVAL_EXPIRED, Run.Outcome.BUDGET_DENIED)
        outcome = Run.Outcome(code) if code in ends_as else Run.Outcome.ERROR
        return StepFailed(message, code=code, outcome=outcome, status=self.error.get("status"))


def entries(case: Case, name: str, known: dict[str, Step]) -> list[Entry]:
    """Raises Broken, or BadMark, for what the step of this name could not have given."""
    path, written = ("given", name), case.values["given"][name]
    if (step := known.get(name)) is None:
        raise Broken(path, f"“{case.workflow}” has no step “{name[:100]}”. {suggestion(name, known)}")
    if step.is_group:
        raise Broken(path, f"“{name}” is a group. Give the steps in it, each under its own id.")
    if not isinstance(written, list):
        return [_entry(case, step, path, written)]
    return [_entry(case, step, (*path, index), each) for index, each in enumerate(written)]


def _entry(case: Case, step: Step, path: Path, written: Any) -> Entry:
    if not isinstance(written, dict):
        fields = ", ".join(f"{field}: …" for field in step.handler.output_fields(step)[:3])
        raise Broken(path, f"Give the step's output by its fields, as in {{{fields}}}, or give {{error: CODE}}.")
    if (error := written.get("error")) is not None and "error" not in step.handler.output_fields(step):
        error = {"code": error} if isinstance(error, str) else error
        if len(written) > 1 or any(schemas.errors(_ERROR, error)):
            raise Broken(path, "Write a failure by itself, as {error: CODE} or {error: {code, message, status}}.")
        return Entry(path, {}, error)
    output = marks.read(case.written.document, written, path, decimals_are_exact=step.kind == "sql")
    needed = step.handler.output_fields(step)
    known = dict.fromkeys((*needed, *step.handler.fields_on_request(step), *_ALSO.get(step.kind, ())))
    if "error" not in known:
        output.pop("error", None)
    for field in output:
        if field not in known and "." not in step.kind:  # A plug-in's step may give more than it declares.
            hint = " For a query's rows, write {rows: […]}." if "rows" in known else ""
            raise Broken((*path, field), f"This step gives no “{field[:100]}”. {suggestion(field, known)}{hint}")
    if step.handler.sends_messages:
        return Entry(path, output)
    output = _completed(step, path, output)
    if lacking := [f for f in needed if f not in output and f != "left_out" and "not_text" not in output]:
        raise Broken(path, f"This step also gives “{lacking[0]}”. Add it.")
    return Entry(path, output)


def _completed(step: Step, path: Path, output: dict[str, Any]) -> dict[str, Any]:
    fields = step.handler.output_fields(step)
    listed = next((name for name in ("rows", "items") if name in fields and name in output), None)
    if listed and "count" in fields and step.kind != "set":
        return _counted(step, path, output, listed)
    if step.kind == "http" and "status" in fields:
        return _reply(path, output)
    return _answer(step, path, output) if step.kind in ("model", "agent") else output


def _counted(step: Step, path: Path, output: dict[str, Any], listed: str) -> dict[str, Any]:
    found = output[listed]
    if not isinstance(found, list) or (listed == "rows" and not all(isinstance(row, dict) for row in found)):
        raise Broken((*path, listed), f"“{listed}” is a list{' of rows, such as [{id: 1}]' * (listed == 'rows')}.")
    if output.get("count", len(found)) != len(found):
        raise Broken((*path, "count"), f"There are {len(found):,} {listed}. Leave “count” out, and it is filled in.")
    return output | {"count": len(found)} | ({"before": output.get("before", {})} if step.kind == "unseen" else {})


def _reply(path: Path, output: dict[str, Any]) -> dict[str, Any]:
    status = output.get("status", 200)
    if status is not None and (type(status) is not int or status >= 400):
        example = "{error: {code: http_error, status: 404}}"
        raise Broken((*path, "status"), f"A status is a number, and one from 400 up fails the step. Write {example}.")
    if "not_text" in output:
        return output
    data = output["json"] if "json" in output else _parsed(output.get("text"))
    text = json.dumps(data, ensure_ascii=False) if data is not None else ""
    return {"status": status, "json": data, "text": text} | output


def _answer(step: Step, path: Path, output: dict[str, Any]) -> dict[str, Any]:
    if (schema := step.body.get("output_schema")) is None:
        if output.get("data") is not None or not isinstance(output.get("text"), str):
            raise Broken(path, "This step has no output_schema, so it gives only “text”. Give that, as text.")
        return {"text": output["text"], "data": None}
    data = output["data"] if "data" in output else _parsed(output.get("text"))
    for within, message in schemas.errors(schema, data):
        said = f"{dotted(('data', *within))}: {message}"
        raise Broken(
            (*path, "data", *within),
            f"This does not fit the step's output_schema ({said}). For such an answer, give {{error: output_schema}}.",
        )
    return {"text": output.get("text", exact.dumps(data, ensure_ascii=False)), "data": data}


def _parsed(text: Any) -> Any:
    with suppress(TypeError, ValueError, RecursionError):
        return json.loads(text)
    return None
