"""Graders that measure: a number in the answer, or its distance from a text."""

import math
import re
from collections.abc import Sequence
from decimal import Decimal

from promptopus.core.contracts import GradeContext, Grader, GraderDeps, Need
from promptopus.core.errors import GraderError
from promptopus.core.spec import Spec
from promptopus.core.text import as_text, shorten
from promptopus.graders.base import Grade, grader_of, option, quoted, reading_option
from promptopus.graders.textual import folding

MAX_EDIT_CELLS = 10**11
_DECIMAL = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,3})?")
# A hyphen after a letter or digit joins words or a range; it is not a sign.
_NUMBER = re.compile(
    r"(?:(?<![\w.])([-−–])[$€£]?)?(?<![\w.])"
    r"((?:[0-9]{1,3}(?:,[0-9]{3})+(?![0-9])|[0-9]+)(?:\.[0-9]+)?|\.[0-9]+)([eE][-+]?[0-9]{1,3})?"
)


def number(spec: Spec) -> Grader:
    with reading_option("value"):
        expected = _decimal(spec["value"])
    tolerance = _decimal(option(spec, "tolerance"))

    def decide(ctx: GradeContext) -> Grade:
        found = {
            Decimal(("-" if sign else "") + digits.replace(",", "") + exponent): None
            for sign, digits, exponent in _NUMBER.findall(ctx.output.text)
        }
        shown = shorten(", ".join(map(str, found)), 80)
        if len(found) != 1:
            return Grade(False, f"expected one number, found {shown or 'none'}")
        return Grade(abs(next(iter(found)) - expected) <= tolerance, f"got {shown}")

    return grader_of(f"number({expected:f}{f'±{tolerance:f}' if tolerance else ''})", decide)


def _decimal(value: object) -> Decimal:
    if not _DECIMAL.fullmatch(text := as_text(value).strip()):
        raise ValueError(f'"{shorten(text, 40)}" is not a plain number such as 1234.5')
    return Decimal(text)


def similarity(spec: Spec, deps: GraderDeps) -> Grader:
    threshold, fold = option(spec, "threshold"), folding(spec)
    needs: list[Need] = [] if spec.get("value", "").strip() else ["reference"]
    embed = None
    if option(spec, "method") == "embedding":
        embed = deps.embed
        needs.append("embeddings")

    def decide(ctx: GradeContext) -> Grade:
        expected = spec.get("value", "").strip() or (ctx.test_case.reference or "").strip()
        answer = ctx.output.text.strip()
        if embed and answer:
            score = _cosine(embed(fold(answer)), embed(fold(expected)))
        else:
            score = _edit_similarity(fold(answer), fold(expected))
        score = round(score, 9)  # So that 4 of 5 reaches a threshold of 0.8.
        return Grade(score >= threshold, f"{score:.2f} similar to {quoted(expected)}", score)

    grader_id = f"similarity({'embedding, ' if embed else ''}>={as_text(threshold)})"
    return grader_of(grader_id, decide, "judge" if embed else "deterministic", needs)


def _edit_similarity(one: str, other: str) -> float:
    from rapidfuzz.distance import Levenshtein

    if len(one) * len(other) > MAX_EDIT_CELLS:
        raise GraderError("the texts are too long to compare by edit distance")
    return Levenshtein.normalized_similarity(one, other)


def _cosine(one: Sequence[float], other: Sequence[float]) -> float:
    lengths = math.hypot(*one) * math.hypot(*other)
    if len(one) != len(other) or not 0 < lengths < math.inf:
        raise GraderError("the embeddings are empty, or of different sizes")
    return min(1.0, max(0.0, sum(a * b for a, b in zip(one, other, strict=True)) / lengths))
