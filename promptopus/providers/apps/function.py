"""The user's application as a Python function."""

import importlib
from collections.abc import Mapping
from operator import attrgetter

from promptopus.core.contracts import GenerateResult
from promptopus.core.errors import ConfigError, ProviderError
from promptopus.core.messages import Request
from promptopus.core.text import suggest
from promptopus.plugins.awaiting import awaited
from promptopus.plugins.binder import BoundFunction
from promptopus.plugins.modules import importing_from
from promptopus.providers.base import BaseProvider
from promptopus.providers.prices import tariff_by_name
from promptopus.providers.results import text_of, to_generate_result


class PythonProvider(BaseProvider):
    kind = "python"
    is_application = runs_in_process = True

    def prepare(self) -> None:
        module_name, _, name = self.spec["function"].partition(":")
        self.model = self.spec.get("model", self.spec["function"])
        self.tariff = tariff_by_name(self.model)
        dotted = module_name.removeprefix("./").removesuffix(".py").replace("/", ".")
        if dotted.startswith("."):
            raise ConfigError(f"{module_name} must be in the suite's folder or the working one")
        with importing_from(self.spec.resolve_path()):
            module = importlib.import_module(dotted)
        try:
            function = attrgetter(name)(module)
        except AttributeError:
            known = [key for key, value in vars(module).items() if callable(value)]
            raise ConfigError(f'{module_name} has no "{name}"; {suggest(name, known)}') from None
        self._function = BoundFunction(function, self.spec["function"], "prompt")

    def check(self, request: Request) -> None:
        self._function.request_arguments(str(request.prompt), request.options())

    def send(self, request: Request) -> GenerateResult:
        value = awaited(self._function.generate(str(request.prompt), request.options()))
        if value is None:
            raise ProviderError(f"{self.spec['function']} returned None", kind="bad_response")
        is_result = isinstance(value, str | list | Mapping | GenerateResult)
        return to_generate_result(value) if is_result else GenerateResult(text_of(value))
