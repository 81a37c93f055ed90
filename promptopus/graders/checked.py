"""The boundary around every grader: its result is checked, negated and aimed in one place."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, get_args

from promptopus.core.contracts import Family, GradeContext, GraderResult, Verdict
from promptopus.core.errors import ConfigError, GraderError, NotRun, describe
from promptopus.core.secrets import shown
from promptopus.core.spec import Spec
from promptopus.core.text import as_text, camel_case, parse_json
from promptopus.plugins.modules import awaited

DEFAULT_THRESHOLD = 0.7


@dataclass(slots=True)
class CheckedGrader:
    """`grade` never raises: a grader that cannot decide gives a result with `error`."""

    id: str
    family: Family
    spec: Spec
    built_in: bool
    inner: Callable[[GradeContext], Any]
    _inner_id: str
    _path: str | None
    _negated: bool

    def grade(self, ctx: GradeContext) -> GraderResult:
        try:
            if self._path:
                if (field := _field(ctx.output.text, self._path)) is None:
                    # Not negated: an answer without the field meets neither form of the check.
                    detail = f"the answer is not JSON with a value at {self._path}"
                    return GraderResult(self.id, self.family, 0, False, detail)
                ctx = replace(ctx, output=replace(ctx.output, text=field))
            result: GraderResult = self.inner(ctx)
            if not self.built_in:
                result = self._to_result(awaited(result, on_own_loop=True))
        except (NotRun, KeyboardInterrupt):
            raise
        except BaseException as error:
            return self.failure(describe(error))
        if result.error:
            return self.failure(result.detail)
        if self._negated:
            result.score, result.passed = 1 - result.score, not result.passed
        result.grader_id = _labelled(result.grader_id, self._path, self._negated)
        return result

    def failure(self, detail: str) -> GraderResult:
        return GraderResult(self.id, self.family, 0, False, detail, error=True)

    def _to_result(self, value: Any) -> GraderResult:
        detail: Any = ""
        if isinstance(value, Verdict):
            value, detail = value.score, value.reasoning
        elif isinstance(value, tuple) and len(value) == 2 and not hasattr(value, "passed"):
            value, detail = value
        if _is_bool(value):
            value = {"passed": value, "detail": detail}
        elif isinstance(value, Real):
            threshold = self.spec.get("threshold", DEFAULT_THRESHOLD)
            value = {"passed": value >= threshold, "score": value, "detail": detail}

        def read(name: str, default: Any = None) -> Any:
            if isinstance(value, Mapping):
                found = value.get(name, value.get(camel_case(name)))
            else:
                found = getattr(value, name, None)
            return default if found is None else found

        passed, family = read("passed"), read("family", self.family)
        if not _is_bool(passed):
            raise _nonsense("a grader must return a bool, a score or a GraderResult", value)
        score = read("score", int(passed))
        if not (isinstance(score, Real) and 0 <= float(score) <= 1):
            raise _nonsense("a score must be from 0 to 1", score)
        if family not in get_args(Family):
            raise _nonsense(f"a family must be one of {get_args(Family)}", family)
        grader_id, detail = str(read("grader_id", self._inner_id)), str(read("detail", ""))
        return GraderResult(
            grader_id, family, float(score), bool(passed), detail, bool(read("error"))
        )


def checked(grader: Any, spec: Spec, built_in: bool = False) -> CheckedGrader:
    if isinstance(grader, CheckedGrader) and grader.spec == spec:
        return grader
    grader_id, family = getattr(grader, "id", None), getattr(grader, "family", None)
    if not (
        isinstance(grader_id, str)
        and family in get_args(Family)
        and callable(getattr(grader, "grade", None))
    ):
        raise ConfigError(
            f'the factory of "{spec["type"]}" must return a Grader, or any object with an id, a '
            f"grade function and a family ({', '.join(get_args(Family))}), but returned "
            f"{shown(grader)}",
            spec.written_at(),
        )
    # A plugin may have its own option named `path`.
    path, negated = spec.get("path") if built_in else None, bool(spec.get("not"))
    label = _labelled(grader_id, path, negated)
    return CheckedGrader(
        label, grader.family, spec, built_in, grader.grade, grader_id, path, negated
    )


def _labelled(grader_id: str, path: str | None, negated: bool) -> str:
    return f"{'not ' if negated else ''}{grader_id}{f' at {path}' if path else ''}"


def _field(text: str, path: str) -> str | None:
    import jmespath

    try:
        data = parse_json(text.strip())
    except ValueError:
        return None
    value = jmespath.search(path, data)
    return None if value is None else as_text(value)


def _is_bool(value: Any) -> bool:
    return type(value).__name__ in ("bool", "bool_")  # NumPy's is not a subclass.


def _nonsense(rule: str, value: Any) -> GraderError:
    return GraderError(f"{rule}, but got {shown(value)}")
