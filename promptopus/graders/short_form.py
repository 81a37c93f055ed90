"""`@grader`: a function as a grader factory."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any, overload

from promptopus.core.contracts import Family, Grader, GraderDeps
from promptopus.core.errors import ConfigError
from promptopus.core.secrets import redact
from promptopus.core.spec import Spec
from promptopus.core.text import as_text, shorten
from promptopus.plugins.registry import bind_options

GraderFactory = Callable[[Spec, GraderDeps], Grader]
_RESERVED = frozenset({"type", "not", "threshold", "timeoutMs"})


@overload
def grader(function: Callable[..., Any]) -> GraderFactory: ...
@overload
def grader(*, family: Family) -> Callable[[Callable[..., Any]], GraderFactory]: ...
def grader(function: Callable[..., Any] | None = None, *, family: Family | None = None) -> Any:
    """The function takes `ctx`, then any of `judge`, `deps` and its YAML options by name.

    It returns a bool, a score, either of those with a detail, a judge's verdict or a GraderResult.
    """
    if function is None:
        return partial(grader, family=family)
    uses_judge = "judge" in inspect.signature(function).parameters

    def create(spec: Spec, deps: GraderDeps) -> Grader:
        if uses_judge and deps.judge is None:
            raise ConfigError(f'{spec["type"]} needs the suite to have a top-level "judge" block')
        given = {"judge": deps.judge, "deps": deps}
        options = bind_options(function, spec, skip=1, reserved=_RESERVED, given=given)
        shown = ", ".join(as_text(value) for name, value in options.items() if name not in given)
        return Grader(
            id=f"{spec['type']}({shorten(redact(shown), 60)})" if shown else spec["type"],
            family=family or ("judge" if uses_judge else "deterministic"),
            grade=partial(function, **options),
        )

    return create
