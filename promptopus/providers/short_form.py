"""`@provider`: a function as a provider factory."""

from collections.abc import Callable
from typing import Any

from promptopus.core.contracts import GenerateOptions, Provider
from promptopus.core.spec import COMMON_PROVIDER_KEYS, Spec
from promptopus.plugins.registry import bind_options

_LATER = object()


def provider(function: Callable[..., Any]) -> Callable[[Spec], Provider]:
    """The function takes the prompt, then any of `opts`, `spec` and its YAML options by name."""

    def create(spec: Spec) -> Provider:
        given = {"spec": spec, "opts": _LATER}
        options = bind_options(function, spec, skip=1, reserved=COMMON_PROVIDER_KEYS, given=given)
        takes_opts = options.get("opts") is _LATER

        def generate(prompt: str, opts: GenerateOptions) -> Any:
            return function(prompt, **(options | {"opts": opts} if takes_opts else options))

        return Provider(name=spec.name, model=spec.model, generate=generate)

    return create
