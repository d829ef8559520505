import httpx2
from openai import AsyncOpenAI
from pydantic_ai.models import Model
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel, OpenAIResponsesModelSettings
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.providers.openai import OpenAIProvider

from synapse.outbound import Endpoint
from workflows.connectors.model import DEFAULT_URLS
from workflows.llm.providers import NO_KEY

OWN_HOST = httpx2.URL(DEFAULT_URLS["openai"]).host


def build(endpoint: Endpoint, name: str, client: httpx2.AsyncClient) -> Model:
    url = endpoint.config.get("url") or DEFAULT_URLS["openai"]
    sdk = AsyncOpenAI(base_url=url, api_key=endpoint.secret or NO_KEY, http_client=client, max_retries=0)
    provider = OpenAIProvider(openai_client=sdk)
    if httpx2.URL(url).host.endswith(OWN_HOST):
        # OpenAI's reasoning models take tools only through its Responses API, which keeps a copy unless told not to.
        return OpenAIResponsesModel(name, provider=provider, settings=OpenAIResponsesModelSettings(openai_store=False))
    # Some compatible servers, Ollama for one, ignore `max_completion_tokens` and would write past the reservation.
    profile = OpenAIModelProfile(openai_chat_supports_max_completion_tokens=False)
    return OpenAIChatModel(name, provider=provider, profile=profile)
