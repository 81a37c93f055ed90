"""The hard rules of a `gate` block, and critical cases."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any, Literal

from promptopus.core.samples import Column, Run, Sample
from promptopus.core.text import as_text
from promptopus.gate.findings import quoted
from promptopus.report.types import Limits, RuleResult

LIMITS = tuple(Limits.__annotations__)
_ROUNDING = 1e-12

State = Literal["passed", "failed", "unknown"]


def is_gated(rules: Mapping[str, Any], column: Column) -> bool:
    return not {column.name, column.provider} & {*rules.get("exclude", ())}


def accepted_cases(run: Run) -> Mapping[str, str]:
    return (run.rules or {}).get("accept", {})  # type: ignore[no-any-return]


def limits_for(rules: Mapping[str, Any], column: Column) -> dict[str, float]:
    own = rules.get("providers", {})
    merged = {
        "maxErrorRate": 0,
        **rules,
        **own.get(column.provider, {}),
        **own.get(column.name, {}),
    }
    return {name: merged[name] for name in LIMITS if name in merged}


def is_kept(rule: str, limit: float, value: float) -> bool:
    return value >= limit - _ROUNDING if rule.startswith("min") else value <= limit + _ROUNDING


def rule_result(
    rule: str, limit: float, column: Column, what: str, value: float | None, pattern: str
) -> RuleResult:
    state: State = "unknown"
    shown = "unknown; set `pricing`" if "Cost" in rule else "unknown"
    if value is not None:
        state, shown = "passed" if is_kept(rule, limit, value) else "failed", pattern.format(value)
    detail = f"{what} is {shown} ({rule} is {as_text(limit)})"
    return {"rule": rule, "providerName": column.name, "outcome": state, "detail": detail}


def check_outcomes(run: Run, column: Column) -> Iterator[RuleResult]:
    """The rules on passes and errors. Accepted cases do not count."""
    rules, accepted = run.rules or {}, accepted_cases(run)
    limits = limits_for(rules, column)
    samples = [s for s in run.samples if s.column.name == column.name and s.case.id not in accepted]
    if not samples:
        return
    if "minPassRate" in limits:
        yield _pass_rate(limits["minPassRate"], column, "cases", samples)
    unknown = sum(sample.outcome in ("error", "not-run") for sample in samples)
    pattern = f"{{:.1%}}, {unknown:,} of {len(samples):,}"
    rate, limit = unknown / len(samples), limits["maxErrorRate"]
    errors = rule_result("maxErrorRate", limit, column, "the error rate", rate, pattern)
    yield errors | {"outcome": "passed" if errors["outcome"] == "passed" else "unknown"}
    for tag, minimums in rules.get("tags", {}).items():
        if tagged := [sample for sample in samples if tag in sample.case.tags]:
            cases = f"cases tagged {quoted(tag)}"
            yield _pass_rate(minimums["minPassRate"], column, cases, tagged) | {"tag": tag}
    for name, minimums in rules.get("checks", {}).items():
        yield from _check_rules(name, minimums, column, samples)
    yield from _critical_cases(column, samples)


def _pass_rate(limit: float, column: Column, cases: str, samples: Sequence[Sample]) -> RuleResult:
    rate = fmean(sample.outcome == "pass" for sample in samples)
    return rule_result(
        "minPassRate", limit, column, f"the share of {cases} that pass", rate, "{:.1%}"
    )


def _check_rules(
    name: str, minimums: Mapping[str, float], column: Column, samples: Sequence[Sample]
) -> Iterator[RuleResult]:
    having = [s for s in samples if any(spec.get("name") == name for spec in s.case.graders)]
    scores = [score for sample in having for score in sample.scores.values() if score.name == name]
    values = [score.value for score in scores if not score.error]
    results = len(scores) + sum(sample.failure is not None for sample in having)
    figures = {
        "minPassRate": (
            f"the share of answers that pass {quoted(name)}",
            sum(score.passed for score in scores) / results if results else None,
            "{:.1%}",
        ),
        "minScore": (
            f"the mean score of {quoted(name)}",
            fmean(values) if values else None,
            "{:.3f}",
        ),
    }
    for rule, limit in minimums.items() if having else ():
        yield rule_result(rule, limit, column, *figures[rule]) | {"check": name}


def _critical_cases(column: Column, samples: Sequence[Sample]) -> Iterator[RuleResult]:
    critical: dict[str, set[str]] = {}
    for sample in (sample for sample in samples if sample.case.critical):
        critical.setdefault(sample.case.id, set()).add(sample.outcome)
    for case_id, outcomes in critical.items():
        state: State = (
            "passed" if outcomes == {"pass"} else "failed" if "fail" in outcomes else "unknown"
        )
        said = "has no verdict" if state == "unknown" else state
        yield {
            "rule": "critical",
            "providerName": column.name,
            "outcome": state,
            "detail": f"the critical case {quoted(case_id)} {said}",
            "caseId": case_id,
        }
