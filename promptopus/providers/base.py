"""What the runner knows of a built-in provider, beyond the plugin contract."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

from promptopus.core.contracts import GenerateOptions, GenerateResult
from promptopus.core.spec import Spec
from promptopus.core.text import camel_case
from promptopus.plugins.registry import as_spec
from promptopus.providers.prices import Tariff
from promptopus.suite.schema import defaults_of


def timeout_seconds(spec: Spec) -> float:
    return float(spec.get("timeoutMs", defaults_of("provider")["timeoutMs"])) / 1000


class BuiltInProvider(ABC):
    """Takes a spec, or its fields by name: `OpenAIProvider(name="a", model="gpt-4o-mini")`."""

    kind: ClassVar[str]
    is_application: ClassVar[bool] = False
    """Its answers depend on code that the request does not show, so it cannot be replayed."""
    needs_deadline: ClassVar[bool] = False
    continues_tools: ClassVar[bool] = False

    def __init__(self, spec: Spec | Mapping[str, Any] | None = None, **fields: Any) -> None:
        given = as_spec(spec or {})
        named = {camel_case(key): value for key, value in fields.items()}
        self.spec = given.with_fields(
            {"name": self.kind, "kind": self.kind, **given.to_dict(), **named}
        )
        self.name: str = self.spec["name"]
        self.model: str = self.spec.get("model", self.kind)
        self.endpoint: str | None = None
        """An address. Calls to one endpoint and model share an adaptive limit."""
        self.tariff = Tariff(None)
        self.prepare()

    def prepare(self) -> None:  # noqa: B027
        """Read keys and settings; raise ConfigError for what is missing."""

    def check(self, prompt: str, opts: GenerateOptions) -> None:  # noqa: B027
        """Raise ValueError, before any call, if this request cannot be made."""

    def warm_up(self) -> None:  # noqa: B027
        """Do the slow part of a first call, which the limiter must not take for latency."""

    def route(self) -> Any:
        """What chooses who answers, apart from the request's body."""
        return self.endpoint

    def identity(self, prompt: str, opts: GenerateOptions) -> Any:
        """The whole request as JSON data, without the key: the basis of the cache key."""
        return generic_identity(self.spec, prompt, opts)

    @abstractmethod
    def generate(self, prompt: str, opts: GenerateOptions) -> GenerateResult: ...


_NOT_PART_OF_A_REQUEST = {"name", "timeoutMs", "pricing", "maxConcurrency", "requestsPerMinute"}


def generic_identity(spec: Spec, prompt: str, opts: GenerateOptions) -> Any:
    """All that a provider is given, for one whose request we cannot see."""
    steps = [(s.answer.text, s.answer.tool_calls, s.results) for s in opts.steps]
    return [
        sorted((key, spec[key]) for key in spec if key not in _NOT_PART_OF_A_REQUEST),
        [prompt, opts.system_prompt, opts.temperature, opts.max_tokens, opts.history],
        [sorted(opts.vars.items()), opts.tools, opts.response_schema, steps],
    ]
