"""What built-in graders are made from."""

from collections.abc import Callable
from typing import Any, NamedTuple

from promptopus.core.contracts import Family, GradeContext, Grader, GraderResult
from promptopus.core.secrets import redact
from promptopus.core.spec import Spec
from promptopus.core.text import shorten, to_json
from promptopus.suite.schema import defaults_of


class Finding(NamedTuple):
    passed: bool
    detail: str
    score: float | None = None
    """1 or 0 unless given."""


def grader_of(
    grader_id: str, decide: Callable[[GradeContext], Finding], family: Family = "deterministic"
) -> Grader:
    def grade(ctx: GradeContext) -> GraderResult:
        passed, detail, score = decide(ctx)
        return GraderResult(
            grader_id, family, int(passed) if score is None else score, passed, detail
        )

    return Grader(grader_id, family, grade)


def option(spec: Spec, key: str) -> Any:
    """The option's value, or its default in the schema."""
    return spec[key] if key in spec else defaults_of(f"grader.{spec['type']}").get(key)


def quoted(value: Any, limit: int = 80) -> str:
    # Redacted first: a key cut in half would no longer be recognised.
    return shorten(to_json(redact(value)), limit)
