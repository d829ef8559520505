"""Reads a reply and its usage: from the SDK's response, and from the body where the SDK loses something."""

import json
from dataclasses import replace
from typing import Any

from pydantic_ai import messages

from ledger.pricing import MOST_CREDIBLE_TOKENS, Usage
from workflows.llm import chat_completions, reasoning
from workflows.llm.messages import Prompt, Reply, Request, ToolCall

# Each finish reason, and what servers call it. Any other word is kept as it came, and fails the step.
_FINISH_REASONS = {
    "stop": ("stop", "eos", "eos_token", "end_turn", "stop_sequence", "complete", "completed"),
    "tool_call": ("tool_calls", "tool_call", "tool_use", "function_call"),
    "length": ("length", "max_tokens", "max_output_tokens", "model_length", "model_context_window_exceeded"),
    "content_filter": ("content_filter", "content_filtered", "sensitive", "safety", "recitation", "refusal"),
    "error": ("error", "network_error"),
}
_FINISH_REASON_OF = {word: reason for reason, words in _FINISH_REASONS.items() for word in words}


def reply_of(
    response: messages.ModelResponse, body: dict[str, Any] | None = None, request: Request | None = None
) -> Reply:
    calls = [ToolCall(call.tool_call_id, call.tool_name, _arguments(call)) for call in response.tool_calls]
    original = _whole(response) if request is None or request.tools else None  # Only an agent sends a reply back.
    text = _final_text(response)
    if body and (choices := body.get("choices")):
        at_limit = request is not None and chat_completions.usage_of(body).output_tokens >= request.max_tokens
        reason = _finish_reason_of(choices[0], at_limit=at_limit)
        if isinstance(sent := choices[0]["message"].get("content"), str):
            text = sent  # The SDK drops a <think> that is never closed, and keeps the reasoning after it.
    else:
        reason = response.finish_reason or str((response.provider_details or {}).get("finish_reason") or "")
    return Reply(reasoning.removed(text, asked=_asked(request) if request else ""), calls, reason, original)


def usage_of(response: messages.ModelResponse, body: dict[str, Any] | None = None) -> Usage | None:
    """The tokens that a request used, or None if the provider reported nothing credible.

    Missing usage arrives as zeros, and every real request has some input.
    """
    body = body or {}
    used = chat_completions.usage_of(body) if body.get("choices") else response.usage
    written = _output_with_reasoning(used.input_tokens, used.output_tokens, body.get("usage"))
    counts = (used.input_tokens, written, used.cache_read_tokens, used.cache_write_tokens)
    credible = used.input_tokens > 0 and all(0 <= count <= MOST_CREDIBLE_TOKENS for count in counts)
    return Usage(*counts) if credible else None


def _whole(response: messages.ModelResponse) -> dict[str, Any]:
    [whole] = messages.ModelMessagesTypeAdapter.dump_python([response], mode="json", exclude_none=True)
    whole.pop("usage", None)
    return whole


def _asked(request: Request) -> str:
    return "\n".join([request.instructions, *(each.text for each in request.messages if isinstance(each, Prompt))])


def _final_text(response: messages.ModelResponse) -> str:
    """The answer's text, without the commentary that a model may send beside it through the Responses API."""
    parts = [part for part in response.parts if (part.provider_details or {}).get("phase") != "commentary"]
    return replace(response, parts=parts).text or response.text or ""


def _finish_reason_of(choice: dict[str, Any], *, at_limit: bool) -> str:
    """How a Chat Completions reply ended. Some servers never say, and then only `max_tokens` shows a cut."""
    if choice["message"].get("refusal"):
        return "content_filter"
    if choice.get("error"):
        return "error"
    word = str(choice.get("finish_reason") or ("length" if at_limit else "stop")).lower()
    # A gateway may say "stop" for a word of the provider's that it does not know.
    native = _FINISH_REASON_OF.get(str(choice.get("native_finish_reason")).lower())
    return native if native in ("length", "content_filter", "error") else _FINISH_REASON_OF.get(word, word)


def _output_with_reasoning(read: int, written: int, usage: Any) -> int:
    """Output tokens, with reasoning. OpenAI counts it within the completion's tokens, xAI and Gemini beside them."""
    if not isinstance(usage, dict):
        return written
    details = usage.get("completion_tokens_details") or usage.get("output_tokens_details")
    thought = chat_completions.count((details if isinstance(details, dict) else usage).get("reasoning_tokens")) or 0
    total = chat_completions.count(usage.get("total_tokens")) or 0
    return max(total - read, written + thought if thought > written else written)


def _arguments(call: messages.ToolCallPart) -> dict[str, Any] | None:
    """A tool call's arguments, or None if they are not a whole JSON object."""
    arguments: Any = call.args or {}
    try:
        for _ in range(2):  # Some servers encode them twice.
            arguments = json.loads(arguments) if isinstance(arguments, str) else arguments
        json.dumps(arguments, allow_nan=False)
    except (ValueError, RecursionError):
        return None
    return arguments if isinstance(arguments, dict) else None
