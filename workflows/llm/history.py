"""Turns a conversation into pydantic-ai's messages, for a model that may not have written all of it.

A model gets its own replies back whole. Of another model's it gets only the text and the tool calls: a provider refuses
reasoning that another model or account has signed, and ids of calls that are not in its own form.
"""

import hashlib
from collections.abc import Sequence
from typing import Any

from httpx2 import URL
from pydantic_ai import messages
from pydantic_ai.models import Model

from workflows.connections.model.kind import DEFAULT_URLS
from workflows.llm.messages import Prompt, Reply, Request, ToolCall

_AUTHOR = "synapse_author"  # In a stored reply's metadata.
# What Google documents for a call that Gemini did not make. The SDK adds it itself, but not on the compatible route.
_UNSIGNED_FOR_GEMINI = {"extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}}


def for_model(model: Model, request: Request) -> list[messages.ModelMessage]:
    """The request's messages as this model can take them."""
    author = _author(model, request)
    history: list[messages.ModelMessage] = []
    new_ids: dict[str, str] = {}  # Of the latest reply's calls, by the ids that they came with.
    for place, message in enumerate(request.messages):
        if isinstance(message, Prompt):
            history.append(messages.ModelRequest([messages.UserPromptPart(message.text)]))
        elif not isinstance(message, Reply):
            call_id = new_ids.get(message.call.id, message.call.id)
            history.append(
                messages.ModelRequest([messages.ToolReturnPart(message.call.name, message.content, call_id)])
            )
        elif _is_by(author, message):
            new_ids = {}
            history += messages.ModelMessagesTypeAdapter.validate_python([message.original])
        else:
            new_ids = _portable_ids(place, message.tool_calls)
            history.append(_retold(message, new_ids, model))
    return history


def note_author(response: messages.ModelResponse, model: Model, request: Request) -> None:
    """Mark a response as this model's, so that `for_model` knows it on a later turn."""
    response.metadata = {**(response.metadata or {}), _AUTHOR: _author(model, request)}


def _is_by(author: str, reply: Reply) -> bool:
    """Whether this model wrote the reply, and it was kept whole. Version 0.1.0 noted no author."""
    return reply.original is not None and (reply.original.get("metadata") or {}).get(_AUTHOR, author) == author


def _author(model: Model, request: Request) -> str:
    """The model's key tells two accounts apart, and the rest a model that was edited between two turns."""
    return hashlib.sha256(f"{request.model} {model.base_url} {model.model_name}".encode()).hexdigest()[:16]


def _portable_ids(place: int, calls: Sequence[ToolCall]) -> dict[str, str]:
    """Nine letters and digits, which is all that Mistral takes. They stay the same, so that a prompt's cache holds."""
    return {call.id: f"t{place:05}{number:03}" for number, call in enumerate(calls)}


def _retold(reply: Reply, ids: dict[str, str], model: Model) -> messages.ModelResponse:
    parts: list[messages.ModelResponsePart] = [messages.TextPart(reply.text)] if reply.text.strip() else []
    for call in reply.tool_calls:
        signed: dict[str, Any] = {}
        if call is reply.tool_calls[0] and _is_gemini_on_the_compatible_route(model):
            signed = {"provider_name": model.system, "provider_details": _UNSIGNED_FOR_GEMINI}
        parts.append(messages.ToolCallPart(call.name, call.arguments or {}, ids[call.id], **signed))
    return messages.ModelResponse(parts)


def _is_gemini_on_the_compatible_route(model: Model) -> bool:
    return model.system == "openai" and URL(model.base_url or "").host == URL(DEFAULT_URLS["google"]).host
