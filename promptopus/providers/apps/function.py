"""The user's application as a Python function."""

import copy
import importlib
import inspect
from collections.abc import Mapping
from operator import attrgetter
from pathlib import Path
from typing import Any

from promptopus.core.contracts import GenerateOptions, GenerateResult
from promptopus.core.errors import ConfigError, ProviderError
from promptopus.core.text import suggest
from promptopus.plugins.modules import awaited, importing_from
from promptopus.providers.answers import text_of, to_answer
from promptopus.providers.base import BuiltInProvider
from promptopus.providers.prices import tariff_by_name
from promptopus.suite.templates import with_values


class PythonProvider(BuiltInProvider):
    kind = "python"
    is_application = needs_deadline = True

    def prepare(self) -> None:
        module_name, _, name = self.spec["function"].partition(":")
        self.model = self.spec.get("model", self.spec["function"])
        self.tariff = tariff_by_name(self.model)
        dotted = module_name.removeprefix("./").removesuffix(".py").replace("/", ".")
        if dotted.startswith("."):
            raise ConfigError(f"{module_name} must be in the suite's folder or the working one")
        with importing_from(self.spec.resolve_path().absolute(), Path.cwd()):
            module = importlib.import_module(dotted)
        try:
            self._function = attrgetter(name)(module)
        except AttributeError:
            known = [key for key, value in vars(module).items() if callable(value)]
            raise ConfigError(f'{module_name} has no "{name}"; {suggest(name, known)}') from None
        try:
            signature = inspect.signature(self._function)
            signature.bind_partial("prompt")
        except TypeError:
            message = f"{self.spec['function']} must be a function that takes the prompt first"
            raise ConfigError(message) from None
        self._prompt_parameter, *self._parameters = signature.parameters.values()

    def check(self, prompt: str, opts: GenerateOptions) -> None:
        self._arguments(prompt, opts)

    def generate(self, prompt: str, opts: GenerateOptions) -> GenerateResult:
        # A copy, so that an application that edits its input cannot change the next sample.
        value = awaited(self._function(prompt, **copy.deepcopy(self._arguments(prompt, opts))))
        if value is None:
            raise ProviderError(f"{self.spec['function']} returned None", kind="bad_response")
        is_answer = isinstance(value, str | list | Mapping | GenerateResult)
        return to_answer(value) if is_answer else GenerateResult(text_of(value))

    def _arguments(self, prompt: str, opts: GenerateOptions) -> dict[str, Any]:
        offered = with_values(
            opts.vars,
            vars=opts.vars,
            variables=opts.vars,
            messages=opts.messages(prompt),
            system_prompt=opts.system_prompt or "",
            opts=opts,
        )
        arguments: dict[str, Any] = {}
        for parameter in self._parameters:
            if parameter.kind is parameter.VAR_KEYWORD:
                arguments |= {
                    k: v for k, v in opts.vars.items() if k != self._prompt_parameter.name
                }
            elif (value := offered.get(parameter.name)) is not None:
                arguments[parameter.name] = value
            elif (
                parameter.default is parameter.empty
                and parameter.kind is not parameter.VAR_POSITIONAL
            ):
                raise ValueError(
                    f'nothing fills the parameter "{parameter.name}" of {self.spec["function"]}; '
                    + suggest(parameter.name, offered)
                )
        return arguments
