"""Which request options a model accepts: as its record says, or else as its server's refusals show."""

import re
from dataclasses import dataclass, fields, replace
from typing import Self

from synapse.outbound import OutboundError

_NOT_TAKEN = (
    r"(?=.*(unsupported|not support|n't support|unavailable|not available|not allowed|not permitted|deprecated))"
)
# The words of a refusal, and the feature and value that avoid it.
_REMEDIES = (
    (r"(?=.*tools).*use /v1/responses", "api", "responses"),
    (r".*use .?max_completion_tokens", "max_tokens_field", "max_completion_tokens"),
    (rf"{_NOT_TAKEN}.*max_completion_tokens", "max_tokens_field", "max_tokens"),
    (rf"{_NOT_TAKEN}.*(response_format|json_schema)", "takes_json_schema", False),
    (rf"{_NOT_TAKEN}.*temperature|.*temperature: only", "takes_temperature", False),
    (r".*(reasoning[_. ]?effort|support (thinking|reasoning)|think value)", "takes_reasoning", False),
)


@dataclass(frozen=True)
class Features:
    """The fields of a LanguageModel of the same names. An empty one is left to the SDK's profile of the model."""

    api: str = ""
    max_tokens_field: str = ""
    takes_json_schema: bool | None = None
    takes_temperature: bool | None = None
    takes_reasoning: bool | None = None  # Not on the record: a step that should not send it leaves it out.

    @classmethod
    def of(cls, model: object, *, asked_to_reason: bool = False) -> Self:
        recorded = {each.name: getattr(model, each.name) for each in fields(cls) if each.name != "takes_reasoning"}
        return cls(**recorded, takes_reasoning=None if asked_to_reason else False)

    def avoiding(self, refusal: OutboundError) -> Self | None:
        """These features with an empty one filled in to avoid a refusal, or None if none would help."""
        if refusal.status in (400, 422) and refusal.code == "http_error" and not refusal.maybe_accepted:
            for words, name, value in _REMEDIES:
                if getattr(self, name) in ("", None) and re.match(words, refusal.message, re.IGNORECASE):
                    return replace(self, **{name: value})  # type: ignore[arg-type]
        return None


AUTOMATIC = Features()
