"""Graders of the answer's text."""

from collections.abc import Callable

from promptopus.core.contracts import GradeContext, Grader
from promptopus.core.spec import Spec
from promptopus.core.text import as_text, to_json
from promptopus.graders.base import Finding, grader_of, option, quoted


def folding(spec: Spec) -> Callable[[str], str]:
    return str.lower if option(spec, "caseInsensitive") else str


def non_empty(spec: Spec) -> Grader:
    def decide(ctx: GradeContext) -> Finding:
        length = len(ctx.output.text.strip())
        return Finding(length > 0, f"output has {length} chars" if length else "output is empty")

    return grader_of("non-empty", decide)


def max_length(spec: Spec) -> Grader:
    limit = int(spec["chars"])

    def decide(ctx: GradeContext) -> Finding:
        length = len(ctx.output.text)
        return Finding(length <= limit, f"{length}/{limit} chars")

    return grader_of(f"max-length({limit})", decide)


def equals(spec: Spec) -> Grader:
    fold, trim = folding(spec), str.strip if option(spec, "trim") else str
    expected = fold(trim(spec["value"]))

    def decide(ctx: GradeContext) -> Finding:
        if fold(trim(ctx.output.text)) == expected:
            return Finding(True, f"equals {quoted(spec['value'])}")
        return Finding(False, f"expected {quoted(spec['value'])}, got {quoted(ctx.output.text)}")

    return grader_of("equals", decide)


def contains(spec: Spec) -> Grader:
    fold, shown = folding(spec), to_json(spec["value"])
    wanted, found, missing = fold(spec["value"]), f"found {shown}", f"missing {shown}"

    def decide(ctx: GradeContext) -> Finding:
        return Finding(True, found) if wanted in fold(ctx.output.text) else Finding(False, missing)

    return grader_of(f"contains({shown})", decide)


def contains_any(spec: Spec) -> Grader:
    def decide(ctx: GradeContext) -> Finding:
        found = _found(spec, ctx.output.text)
        return Finding(bool(found), f"found {_listed(found)}" if found else "found none of them")

    return grader_of(f"contains-any({_listed(spec['values'])})", decide)


def contains_all(spec: Spec) -> Grader:
    def decide(ctx: GradeContext) -> Finding:
        found = _found(spec, ctx.output.text)
        missing = [value for value in spec["values"] if value not in found]
        detail = f"missing {_listed(missing)}" if missing else "found all of them"
        return Finding(not missing, detail, len(found) / len(spec["values"]))

    return grader_of(f"contains-all({_listed(spec['values'])})", decide)


def one_of(spec: Spec) -> Grader:
    fold = folding(spec)
    allowed = {fold(value.strip()) for value in spec["values"]}

    def decide(ctx: GradeContext) -> Finding:
        answer = ctx.output.text.strip()
        return Finding(fold(answer) in allowed, f"got {quoted(answer)}")

    return grader_of(f"one-of({_listed(spec['values'])})", decide)


def complete(spec: Spec) -> Grader:
    def decide(ctx: GradeContext) -> Finding:
        finish = ctx.output.finish
        return Finding(
            finish == "stop", f"the answer was {'complete' if finish == 'stop' else finish}"
        )

    return grader_of("complete", decide)


def _found(spec: Spec, text: str) -> list[str]:
    fold = folding(spec)
    folded = fold(text)
    return [value for value in spec["values"] if fold(value) in folded]


def _listed(values: list[str]) -> str:
    return quoted([as_text(value) for value in values], 200).removeprefix("[").removesuffix("]")
