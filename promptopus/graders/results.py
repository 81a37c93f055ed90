"""Whatever a grader returns, checked once and made a GraderResult."""

from collections.abc import Mapping
from numbers import Real
from typing import Any, get_args

from promptopus.core.contracts import Family, Grader, GraderResult, Verdict
from promptopus.core.errors import GraderError
from promptopus.core.secrets import shown
from promptopus.core.spec import Spec
from promptopus.core.text import camel_case

DEFAULT_THRESHOLD = 0.7
FAMILIES = get_args(Family)
_FIELDS = ("grader_id", "family", "score", "passed", "detail", "error")


def to_grader_result(value: Any, grader: Grader, spec: Spec) -> GraderResult:
    grader_id, family, score, passed, detail, error = _fields_of(value, spec)
    if not _is_bool(passed):
        raise _nonsense("a grader must return a bool, a score or a GraderResult", value)
    score = int(passed) if score is None else score
    if not (isinstance(score, int | float | Real) and 0 <= float(score) <= 1):
        raise _nonsense("a score must be from 0 to 1", score)
    if family is not None and family not in FAMILIES:
        raise _nonsense(f"a family must be one of {FAMILIES}", family)
    return GraderResult(
        grader.id if grader_id is None else str(grader_id),
        family or grader.family,
        score if type(score) is int else float(score),
        bool(passed),
        "" if detail is None else str(detail),
        bool(error),
    )


def _fields_of(value: Any, spec: Spec) -> list[Any]:
    """In the order of `_FIELDS`, with None for those that it lacks."""
    detail = None
    if isinstance(value, Verdict):
        value, detail = value.score, value.reasoning
    elif isinstance(value, tuple) and len(value) == 2 and not hasattr(value, "passed"):
        value, detail = value
    if _is_bool(value):
        value = {"passed": value, "detail": detail}
    elif isinstance(value, Real):
        passed = value >= spec.get("threshold", DEFAULT_THRESHOLD)
        value = {"passed": passed, "score": value, "detail": detail}
    if isinstance(value, Mapping):
        return [value.get(name, value.get(camel_case(name))) for name in _FIELDS]
    return [getattr(value, name, None) for name in _FIELDS]


def _is_bool(value: Any) -> bool:
    return type(value).__name__ in ("bool", "bool_")  # NumPy's is not a subclass.


def _nonsense(rule: str, value: Any) -> GraderError:
    return GraderError(f"{rule}, but got {shown(value)}")
