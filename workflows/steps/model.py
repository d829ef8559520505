import json
from typing import Any

from workflows import templating
from workflows.definition import Step
from workflows.execution import Context, Execution
from workflows.interruptions import StepFailed
from workflows.llm import turns
from workflows.llm.messages import DEFAULT_MAX_TOKENS, Prompt, Request
from workflows.models import Checkpoint


def run(execution: Execution, step: Step, entry: Checkpoint, context: Context) -> Any:
    reply = turns.take(execution, entry, request_from(step.body, context))
    return {"text": reply.text, "data": reply.data}


def request_from(body: dict[str, Any], context: Context) -> Request:
    """The first request of a `model` or an `agent` step."""
    instructions, prompt = templating.render([body.get("instructions"), body["prompt"]], context)
    if not _text(prompt).strip():
        raise StepFailed("The prompt came out empty, so there is nothing to ask the model.", code="no_prompt")
    return Request(
        model=body["model"],
        messages=[Prompt(_text(prompt))],
        max_tokens=body.get("max_tokens", DEFAULT_MAX_TOKENS),
        instructions=_text(instructions),
        output_schema=body.get("output_schema"),
        temperature=body.get("temperature"),
        allow_cut_off=body.get("allow_cut_off", False),
    )


def _text(value: Any) -> str:
    """A template that is one expression keeps its type, and a model reads that as JSON."""
    return value or "" if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)
