"""The built-in providers, and the registry that holds them."""

from collections.abc import Mapping
from typing import Any

from promptopus.contracts import ProviderLike
from promptopus.errors import ConfigError
from promptopus.providers.anthropic import AnthropicProvider
from promptopus.providers.azure import AzureProvider
from promptopus.providers.bedrock import BedrockProvider
from promptopus.providers.command_app import CommandProvider
from promptopus.providers.gemini import GeminiProvider
from promptopus.providers.http_app import HttpProvider
from promptopus.providers.mock import MockProvider
from promptopus.providers.openai import CompatibleProvider, OpenAIProvider
from promptopus.providers.python_app import PythonProvider
from promptopus.registry import Registry, as_spec, call_factory
from promptopus.spec import Spec

BUILT_IN = (
    AnthropicProvider,
    AzureProvider,
    BedrockProvider,
    CommandProvider,
    CompatibleProvider,
    GeminiProvider,
    HttpProvider,
    MockProvider,
    OpenAIProvider,
    PythonProvider,
)


class ProviderRegistry(Registry):
    noun = "provider"
    selector = "kind"

    def create(self, spec: Spec | Mapping[str, Any]) -> ProviderLike:
        spec = as_spec(spec)
        provider: ProviderLike = call_factory(self.factory(spec), spec)
        if not callable(getattr(provider, "generate", None)):
            raise ConfigError(
                f'the factory of "{spec.kind}" must return a Provider, or any object with name, '
                f"model and generate, but returned {type(provider).__name__}",
                spec.written_at(),
            )
        return provider


def create_provider_registry() -> ProviderRegistry:
    return ProviderRegistry().register_all({built_in.kind: built_in for built_in in BUILT_IN})
