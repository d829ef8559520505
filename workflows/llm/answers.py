"""Whether a reply may be used, and the data in it."""

from typing import Any

from workflows.definition import schemas
from workflows.engine.interruptions import StepFailed
from workflows.llm import embedded_json
from workflows.llm.messages import Reply, Request

FINISHED = ("stop", "tool_call")
MOST_FAULTS = 10  # That the model is told of, and the error lists.


class Misfit(StepFailed):
    """A whole answer that does not fit `output_schema`."""

    def __init__(self, faults: str) -> None:
        super().__init__(f"The model's answer does not fit output_schema: {faults}.", code="output_schema")
        self.faults = faults


def check(request: Request, reply: Reply) -> Any:
    """Raise StepFailed unless the reply is whole and usable, and return its data, valid against `output_schema`.

    The data is None without an `output_schema`, or while the model calls tools.
    """
    if reply.finish_reason == "length" and (reply.tool_calls or not request.allow_cut_off or not reply.text.strip()):
        message = (
            f"The model's answer was cut off at max_tokens ({request.max_tokens:,}), which its reasoning counts "
            "against too. Raise it, or ask for less."
        )
        raise StepFailed(message, code="max_tokens")
    if reply.finish_reason == "content_filter":
        raise StepFailed("The provider refused to answer, under its content policy.", code="content_filter")
    if reply.finish_reason not in (*FINISHED, "length"):
        how = f'with "{reply.finish_reason[:100]}"' if reply.finish_reason else "without saying that it was finished"
        raise StepFailed(
            f"The provider ended its answer {how}, so it may be incomplete. Retry the run.", code="bad_response"
        )
    if reply.finish_reason == "tool_call" and request.tools and not reply.tool_calls:
        raise StepFailed("The model stopped to call a tool, but the provider sent no call.", code="bad_response")
    if reply.tool_calls and request.tools:
        return None
    if not reply.text.strip():
        raise StepFailed("The model's answer has no text.", code="empty_answer")
    return None if request.output_schema is None else _data(reply.text.strip(), request.output_schema)


def _data(text: str, schema: dict[str, Any]) -> Any:
    try:
        data = embedded_json.read(text)
    except embedded_json.Ambiguous as doubt:
        raise Misfit(str(doubt)) from None
    except (ValueError, RecursionError):
        raise Misfit("it is not JSON") from None
    if faults := schemas.errors(schema, data):
        raise Misfit(
            "; ".join(f"{'.'.join(map(str, path))}: {fault}" if path else fault for path, fault in faults[:MOST_FAULTS])
        )
    return data
