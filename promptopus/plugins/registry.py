"""Factories by name. Built-ins and plugins register the same way."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, ClassVar, Self

from promptopus.core.errors import ConfigError, Issue, describe
from promptopus.core.spec import Spec
from promptopus.core.text import camel_case, suggest

Factory = Callable[..., Any]


@dataclass(frozen=True)
class Plugins:
    """What `define_config` returns: factories by provider kind and by grader type."""

    providers: Mapping[str, Factory] = field(default_factory=dict)
    graders: Mapping[str, Factory] = field(default_factory=dict)


class Registry:
    noun: ClassVar[str]
    selector: ClassVar[str]
    """The spec's key that names the factory."""

    def __init__(self) -> None:
        self._factories: dict[str, Factory] = {}

    def register(self, name: str, factory: Factory) -> Self:
        if not callable(factory):
            raise ConfigError(f'the {self.noun} "{name}" needs a factory function, not {factory!r}')
        self._factories[name] = factory
        return self

    def register_all(self, factories: Mapping[str, Factory]) -> Self:
        for name, factory in factories.items():
            self.register(name, factory)
        return self

    def names(self) -> list[str]:
        return list(self._factories)

    def factory(self, spec: Spec) -> Factory:
        name = spec[self.selector]
        if name not in self._factories:
            message = unknown_name(self.noun, self.selector, name, self.names())
            raise ConfigError(message, spec.written_at())
        return self._factories[name]


def unknown_name(noun: str, selector: str, name: str, known: list[str]) -> str:
    return f'unknown {noun} {selector} "{name}", and no plugin provides it; {suggest(name, known)}'


def as_spec(spec: Spec | Mapping[str, Any]) -> Spec:
    return spec if isinstance(spec, Spec) else Spec(spec)


def call_factory(factory: Factory, spec: Spec, deps: object = None) -> Any:
    """Call `factory(spec)` or `factory(spec, deps)`. Its failures become placed mistakes."""
    try:
        return factory(spec, deps) if _takes_deps(factory) else factory(spec)
    except ConfigError as error:
        raise ConfigError(
            issue
            if issue.place.file
            else Issue(issue.message, spec.written_at(), issue.missing_key)
            for issue in error.issues
        ) from None
    except (Exception, SystemExit) as error:
        raise ConfigError(describe(error), spec.written_at()) from error


@lru_cache(maxsize=256)
def _function_takes_deps(factory: Factory) -> bool:
    parameters = list(inspect.signature(factory).parameters.values())
    return any(
        second.kind in (second.POSITIONAL_ONLY, second.POSITIONAL_OR_KEYWORD)
        and (second.default is second.empty or second.name == "deps")
        for second in parameters[1:2]
    )


def _takes_deps(factory: Factory) -> bool:
    # Signatures are slow to read, and a large suite calls one factory thousands of times.
    read = _function_takes_deps if inspect.isfunction(factory) else _function_takes_deps.__wrapped__
    return read(factory)


def bind_options(
    function: Factory, spec: Spec, *, skip: int, reserved: frozenset[str], given: Mapping[str, Any]
) -> dict[str, Any]:
    """A spec's options as keyword arguments, for the short forms.

    The first `skip` parameters are not options. `reserved` keys may stand in the spec without a
    parameter, and `given` fills the parameters of those names.
    """
    parameters = list(inspect.signature(function).parameters.values())[skip:]
    named = [p for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
    rest = {key: value for key, value in spec.to_dict().items() if key not in reserved}
    arguments, problems = {}, []
    for parameter in named:
        key = next(
            (k for k in spec if camel_case(k.replace("-", "_")) == camel_case(parameter.name)), None
        )
        if key is not None:
            arguments[parameter.name] = spec[key]
            rest.pop(key, None)
        elif parameter.name in given:
            arguments[parameter.name] = given[parameter.name]
        elif parameter.default is parameter.empty:
            problems.append(f'"{camel_case(parameter.name)}" is required')
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
        arguments |= rest
    else:
        valid = [camel_case(p.name) for p in named if p.name not in given]
        problems += [f'unknown key "{key}"; {suggest(key, valid)}' for key in rest]
    if problems:
        raise ConfigError(map(Issue, problems))
    return arguments
