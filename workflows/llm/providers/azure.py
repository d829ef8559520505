import httpx2
from pydantic_ai.models import Model
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.azure import AzureProvider

from synapse.outbound import Endpoint
from workflows.llm.providers import NO_KEY


def build(endpoint: Endpoint, name: str, client: httpx2.AsyncClient) -> Model:
    """With an API version, the deployment's own route. Without one, the resource's v1 route."""
    resource = f"{endpoint.config['url'].rstrip('/')}/".partition("/openai/")[0].rstrip("/")
    version = endpoint.config.get("api_version") or None
    provider = AzureProvider(
        azure_endpoint=resource if version else f"{resource}/openai/v1",
        api_version=version,
        api_key=endpoint.secret or NO_KEY,
        http_client=client,
    )
    provider.client.max_retries = 0
    return OpenAIChatModel(name, provider=provider)
