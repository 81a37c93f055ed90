"""Graders of the answer's text."""

from collections.abc import Callable

from promptopus.core.contracts import GradeContext, Grader
from promptopus.core.pieces import ORDINARY_LENGTH
from promptopus.core.spec import Spec
from promptopus.core.text import as_text, to_json
from promptopus.graders.base import Grade, grader_of, option, quoted


def folding(spec: Spec) -> Callable[[str], str]:
    return str.lower if option(spec, "caseInsensitive") else str


def non_empty(spec: Spec) -> Grader:
    def decide(ctx: GradeContext) -> Grade:
        length = len(ctx.output.text.strip())
        return Grade(length > 0, f"output has {length} chars" if length else "output is empty")

    return grader_of("non-empty", decide)


def max_length(spec: Spec) -> Grader:
    limit = int(spec["chars"])

    def decide(ctx: GradeContext) -> Grade:
        length = len(ctx.output.text)
        return Grade(length <= limit, f"{length}/{limit} chars")

    return grader_of(f"max-length({limit})", decide)


def equals(spec: Spec) -> Grader:
    fold, trim = folding(spec), str.strip if option(spec, "trim") else str

    def decide(ctx: GradeContext) -> Grade:
        if fold(trim(ctx.output.text)) == fold(trim(spec["value"])):
            return Grade(True, f"equals {quoted(spec['value'])}")
        return Grade(False, f"expected {quoted(spec['value'])}, got {quoted(ctx.output.text)}")

    return grader_of("equals", decide)


def contains(spec: Spec) -> Grader:
    fold, value = folding(spec), spec["value"]
    # Each result repeats it twice, so a whole document is cut short.
    shown = to_json(value) if len(value) <= ORDINARY_LENGTH else quoted(value)

    def decide(ctx: GradeContext) -> Grade:
        is_found = fold(value) in fold(ctx.output.text)
        return Grade(is_found, f"{'found' if is_found else 'missing'} {shown}")

    return grader_of(f"contains({shown})", decide)


def contains_any(spec: Spec) -> Grader:
    def decide(ctx: GradeContext) -> Grade:
        found = _found(spec, ctx.output.text)
        return Grade(bool(found), f"found {_listed(found)}" if found else "found none of them")

    return grader_of(f"contains-any({_listed(spec['values'])})", decide)


def contains_all(spec: Spec) -> Grader:
    def decide(ctx: GradeContext) -> Grade:
        found = _found(spec, ctx.output.text)
        missing = [value for value in spec["values"] if value not in found]
        detail = f"missing {_listed(missing)}" if missing else "found all of them"
        return Grade(not missing, detail, len(found) / len(spec["values"]))

    return grader_of(f"contains-all({_listed(spec['values'])})", decide)


def one_of(spec: Spec) -> Grader:
    fold = folding(spec)

    def decide(ctx: GradeContext) -> Grade:
        answer = ctx.output.text.strip()
        allowed = (fold(value.strip()) for value in spec["values"])
        return Grade(fold(answer) in allowed, f"got {quoted(answer)}")

    return grader_of(f"one-of({_listed(spec['values'])})", decide)


def complete(spec: Spec) -> Grader:
    def decide(ctx: GradeContext) -> Grade:
        finish = ctx.output.finish
        return Grade(
            finish == "stop", f"the answer was {'complete' if finish == 'stop' else finish}"
        )

    return grader_of("complete", decide)


def _found(spec: Spec, text: str) -> list[str]:
    fold = folding(spec)
    folded = fold(text)
    return [value for value in spec["values"] if fold(value) in folded]


def _listed(values: list[str]) -> str:
    return quoted([as_text(value) for value in values], 200).removeprefix("[").removesuffix("]")
