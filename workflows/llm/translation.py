"""Between our messages and pydantic-ai's."""

import json
from typing import Any

from pydantic_ai import direct, messages, tools
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings

from ledger.pricing import Usage
from workflows.llm.messages import Message, Prompt, Reply, Request, ToolCall

MOST_CREDIBLE_TOKENS = 100_000_000
ANSWER_IN_JSON = "Give your final answer as JSON alone, with no other text, valid against this JSON Schema:"


async def send(model: Model, request: Request) -> messages.ModelResponse:
    settings = ModelSettings(max_tokens=request.max_tokens)
    if request.temperature is not None:
        settings["temperature"] = request.temperature
    history = [_message(message) for message in request.messages]
    return await direct.model_request(
        model, history, model_settings=settings, model_request_parameters=_parameters(model, request), instrument=False
    )


def reply_of(response: messages.ModelResponse) -> Reply:
    calls = [ToolCall(call.tool_call_id, call.tool_name, _arguments(call)) for call in response.tool_calls]
    [original] = messages.ModelMessagesTypeAdapter.dump_python([response], mode="json", exclude_none=True)
    original.pop("usage", None)
    return Reply(response.text or "", calls, response.finish_reason or "", original)


def usage_of(response: messages.ModelResponse) -> Usage | None:
    """None unless the provider reported it. Missing usage arrives as zeros, and every request has some input."""
    used = response.usage
    counts = (used.input_tokens, used.output_tokens, used.cache_read_tokens, used.cache_write_tokens)
    credible = used.input_tokens > 0 and all(0 <= count <= MOST_CREDIBLE_TOKENS for count in counts)
    return Usage(*counts) if credible else None


def _parameters(model: Model, request: Request) -> ModelRequestParameters:
    parameters = ModelRequestParameters(
        function_tools=[
            tools.ToolDefinition(
                name=tool.name,
                description=tool.description,
                parameters_json_schema={"type": "object", "properties": {}} | tool.input_schema,
            )
            for tool in request.tools
        ]
    )
    instructions = [request.instructions] if request.instructions else []
    if (schema := request.output_schema) is not None:
        instructions.append(f"{ANSWER_IN_JSON}\n{json.dumps(schema, ensure_ascii=False)}")
        # Providers enforce only an object's schema, and some cannot call a tool while they do.
        if schema.get("type") == "object" and not request.tools and model.profile.get("supports_json_schema_output"):
            parameters.output_mode = "native"
            parameters.output_object = OutputObjectDefinition(schema, name="answer")
    parameters.instruction_parts = [messages.InstructionPart(content=text) for text in instructions]
    return parameters


def _message(message: Message) -> messages.ModelMessage:
    if isinstance(message, Reply):
        return messages.ModelMessagesTypeAdapter.validate_python([message.original])[0]
    if isinstance(message, Prompt):
        return messages.ModelRequest([messages.UserPromptPart(message.text)])
    return messages.ModelRequest([messages.ToolReturnPart(message.call.name, message.content, message.call.id)])


def _arguments(call: messages.ToolCallPart) -> dict[str, Any] | None:
    try:
        arguments = call.args_as_dict(raise_if_invalid=True)
        json.dumps(arguments, allow_nan=False)
    except (ValueError, AssertionError):
        return None
    return arguments
