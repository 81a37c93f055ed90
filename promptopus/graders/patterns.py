"""The `regex` grader."""

import re

from promptopus.core.contracts import GradeContext, Grader
from promptopus.core.spec import Spec
from promptopus.graders.base import Finding, grader_of
from promptopus.graders.isolation import isolated
from promptopus.graders.matching import search
from promptopus.suite.options import engine_flags

_SAFE_STEPS = 10**8
_ESCAPE_OR_CLASS = re.compile(r"\\[^1-9k]|\[(?:\\.|[^\]\\])*\]", re.DOTALL)
_UNBOUNDED = re.compile(r"\)[*+{]|\\|\{[0-9]{4}")


def regex(spec: Spec) -> Grader:
    pattern, written_flags = spec["pattern"], spec.get("flags", "")
    flags = engine_flags(written_flags)
    safe_length = _safe_length(pattern, flags)

    def decide(ctx: GradeContext) -> Finding:
        text = ctx.output.text
        if len(text) < safe_length:
            found = search(pattern, flags, text)
        else:
            found = isolated(search, pattern, flags, text)
        return Finding(found, "pattern matched" if found else "pattern did not match")

    return grader_of(f"regex(/{pattern}/{written_flags})", decide)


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
