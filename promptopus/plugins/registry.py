"""Factories by name. Built-ins and plugins register the same way."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar, Self

from promptopus.core.errors import ConfigError, describe
from promptopus.core.spec import Spec, unknown_name
from promptopus.core.suites import Factory
from promptopus.plugins.binder import takes_deps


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


def call_factory(factory: Factory, spec: Spec, deps: object = None) -> Any:
    """Call `factory(spec)` or `factory(spec, deps)`. Its failures become placed mistakes."""
    try:
        return factory(spec, deps) if takes_deps(factory) else factory(spec)
    except ConfigError as error:
        raise ConfigError(
            issue if issue.place.file else replace(issue, place=spec.written_at())
            for issue in error.issues
        ) from None
    except (Exception, SystemExit) as error:
        raise ConfigError(describe(error), spec.written_at()) from error
