"""A request's `reasoning` as the SDK's settings. Providers count thinking within `max_tokens`, which is reserved."""

from typing import Any

from httpx2 import URL
from pydantic_ai.models import Model

from workflows.connections.model.kind import DEFAULT_URLS
from workflows.llm.messages import Request

# For models that take a number of tokens: the share of `max_tokens`, and the most, that each level may think with.
_BUDGETS = {"low": (0.25, 2048), "medium": (0.5, 8192), "high": (0.75, 24576)}
_LEAST_FOR_CLAUDE = 1024
_LEAST_FOR_GEMINI = 512  # That of Flash-Lite, which is the highest.


def settings(model: Model, request: Request) -> dict[str, Any]:
    """The SDK maps a level for each model that it knows, but its fixed budgets could leave no room for the answer."""
    level, profile = request.reasoning, model.profile
    if level is None:
        return {}
    if not (profile.get("supports_thinking") or profile.get("thinking_always_enabled")):
        return {"openai_reasoning_effort": "none" if level == "off" else level} if _may_be_any_model(model) else {}
    if level == "off":
        return {"thinking": False}
    if model.system == "anthropic" and not profile.get("anthropic_supports_adaptive_thinking"):
        return {"anthropic_thinking": {"type": "enabled", "budget_tokens": _budget(level, request, _LEAST_FOR_CLAUDE)}}
    if model.system.startswith("google") and not profile.get("google_supports_thinking_level", True):
        return {"google_thinking_config": {"thinking_budget": _budget(level, request, _LEAST_FOR_GEMINI)}}
    return {"thinking": level}


def is_in(sent: dict[str, Any]) -> bool:
    """Whether the body of a request says anything about reasoning, in any provider's words."""
    return any("thinking" in name or "reasoning" in name for name in (*sent, *sent.get("generationConfig", ())))


def _may_be_any_model(model: Model) -> bool:
    """On a compatible server or Azure, the name is the owner's choice, so the SDK cannot know that it never reasons."""
    is_openai = URL(model.base_url or "").host == URL(DEFAULT_URLS["openai"]).host
    return model.system in ("openai", "azure") and not is_openai


def _budget(level: str, request: Request, least: int) -> int:
    if request.max_tokens <= least:
        raise ValueError(
            f"it reasons with at least {least:,} tokens. Raise max_tokens above that, or leave out reasoning."
        )
    share, most = _BUDGETS[level]
    return max(least, min(most, int(request.max_tokens * share)))
