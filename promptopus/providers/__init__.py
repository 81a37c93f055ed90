"""The built-in providers, and the registry that holds them."""

from collections.abc import Callable, Mapping
from typing import Any

from promptopus.core.contracts import ProviderLike
from promptopus.core.errors import ConfigError
from promptopus.core.spec import Spec, as_spec
from promptopus.plugins.registry import Registry, call_factory
from promptopus.providers.apps.command import CommandProvider
from promptopus.providers.apps.function import PythonProvider
from promptopus.providers.apps.service import HttpProvider
from promptopus.providers.mock import MockProvider
from promptopus.providers.vendors.anthropic import AnthropicProvider
from promptopus.providers.vendors.azure import AzureProvider
from promptopus.providers.vendors.bedrock import BedrockProvider
from promptopus.providers.vendors.gemini import GeminiProvider
from promptopus.providers.vendors.openai import CompatibleProvider, OpenAIProvider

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


def is_built_in(create: Callable[[Spec], ProviderLike] | None, spec: Spec) -> bool:
    """Whether `create`, or the default registry, builds this spec with no code of the user's."""
    registry = getattr(create, "__self__", None) if create else create_provider_registry()
    if not (isinstance(registry, ProviderRegistry) and spec["kind"] in registry.names()):
        return False
    return registry.factory(spec) in BUILT_IN


def create_provider_registry() -> ProviderRegistry:
    return ProviderRegistry().register_all({built_in.kind: built_in for built_in in BUILT_IN})
