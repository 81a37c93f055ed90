"""The `regex` grader."""

import re

import regress

from promptopus.core.contracts import GradeContext, Grader
from promptopus.core.spec import Spec
from promptopus.graders.base import Grade, grader_of, reading_option
from promptopus.graders.isolation import isolated
from promptopus.graders.matching import compiled, search
from promptopus.suite.templates import names_in

_SAFE_STEPS = 10**8
_ESCAPE_OR_CLASS = re.compile(r"\\[^1-9k]|\[(?:\\.|[^\]\\])*\]", re.DOTALL)
_UNBOUNDED = re.compile(r"\)[*+{]|\\|\{[0-9]{4}")


def regex(spec: Spec) -> Grader:
    pattern, written_flags = spec["pattern"], spec.get("flags", "")
    flags = re.sub("[dgy]", "", written_flags)  # These only steer JavaScript's API.
    with reading_option("pattern"):
        _check_pattern(pattern, flags, is_negated=bool(spec.get("not")))
    safe_length = _safe_length(pattern, flags)

    def decide(ctx: GradeContext) -> Grade:
        text = ctx.output.text
        if len(text) < safe_length:
            found = search(pattern, flags, text)
        else:
            found = isolated(search, pattern, flags, text)
        return Grade(found, "pattern matched" if found else "pattern did not match")

    return grader_of(f"regex(/{pattern}/{written_flags})", decide)


def _check_pattern(pattern: str, flags: str, is_negated: bool) -> None:
    try:
        compiled(pattern, flags)
    except regress.RegressError as error:
        raise ValueError(f"not a JavaScript regular expression: {error}") from None
    if is_negated and any(not name.isdecimal() for name in names_in(pattern)):
        raise ValueError(
            "variables are not filled in patterns, so this would always pass; use `contains`, or "
            r"write \{\{ for literal braces"
        )


def _safe_length(pattern: str, flags: str) -> float:
    """The text length below which even the worst case is quick, so no worker is needed.

    With no repeated group and no backreference, each repeat has at most n ways to end and each
    choice two, from each of n starting points.
    """
    bare = _ESCAPE_OR_CLASS.sub("x", pattern).replace("(?", "(")
    repeats, choices = sum(map(bare.count, "*+{")), sum(map(bare.count, "|?"))
    if "v" in flags or _UNBOUNDED.search(bare) or choices > 30:
        return 0
    return float((_SAFE_STEPS / (len(bare) * 2**choices)) ** (1 / (repeats + 1)))
