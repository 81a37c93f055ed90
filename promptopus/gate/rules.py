"""The hard rules of a `gate` block, and critical cases."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal

from promptopus.core.samples import Column, Run
from promptopus.core.text import as_text
from promptopus.report.summary import summarize
from promptopus.report.types import ColumnComparison, Limits, RuleResult

LIMITS = tuple(Limits.__annotations__)
_ROUNDING = 1e-12


def is_gated(rules: Mapping[str, Any], column: Column) -> bool:
    return not {column.name, column.provider} & {*rules.get("exclude", ())}


def limits_for(rules: Mapping[str, Any], column: Column) -> dict[str, float]:
    own = rules.get("providers", {})
    merged = {
        "maxErrorRate": 0,
        **rules,
        **own.get(column.provider, {}),
        **own.get(column.name, {}),
    }
    return {name: merged[name] for name in LIMITS if name in merged}


def check_rules(run: Run, column: Column, change: ColumnComparison | None) -> Iterator[RuleResult]:
    name, limits = column.name, limits_for(run.rules or {}, column)
    samples = [sample for sample in run.samples if sample.column.name == name]
    summary = summarize(column, samples)
    unknown = sum(sample.outcome in ("error", "not-run") for sample in samples)
    measured: dict[str, tuple[str, float | None, str]] = {
        "minPassRate": ("the pass rate", summary["passRate"], "{:.1%}"),
        "maxErrorRate": ("the error rate", unknown / len(samples) if samples else None, "{:.1%}"),
        "maxCostUsd": ("the cost", summary["cost"]["totalUsd"], "${:.6g}"),
        "maxP95Ms": ("p95 latency", summary["latency"]["p95Ms"], "{:,.0f} ms"),
    }
    if change and change["pairedCases"]:
        before, after = change["before"], change["after"]
        cost = _growth(before["cost"]["meanUsd"], after["cost"]["meanUsd"])
        latency = _growth(before["latency"]["p50Ms"], after["latency"]["p50Ms"])
        measured["maxCostIncrease"] = ("the growth in cost", cost, "{:+.0%}")
        measured["maxLatencyIncrease"] = ("the growth in p50 latency", latency, "{:+.0%}")
    for rule, limit in limits.items():
        if rule not in measured:
            continue
        what, value, pattern = measured[rule]
        state: Literal["passed", "failed", "unknown"] = "unknown"
        shown = "unknown; set `pricing`" if "Cost" in rule else "unknown"
        if value is not None:
            kept = (
                value >= limit - _ROUNDING if rule == "minPassRate" else value <= limit + _ROUNDING
            )
            state = "passed" if kept else "unknown" if rule == "maxErrorRate" else "failed"
            shown = pattern.format(value)
        if rule == "maxErrorRate":
            shown += f", {unknown:,} of {len(samples):,}"
        detail = f"{what} is {shown} ({rule} is {as_text(limit)})"
        yield {"rule": rule, "providerName": name, "outcome": state, "detail": detail}
    critical = {case.id: set[str]() for case in run.cases if case.critical}
    for sample in samples:
        if sample.case.id in critical:
            critical[sample.case.id].add(sample.outcome)
    for case_id, outcomes in critical.items():
        state = "passed" if outcomes == {"pass"} else "failed" if "fail" in outcomes else "unknown"
        detail = (
            f'the critical case "{case_id}" {"has no verdict" if state == "unknown" else state}'
        )
        yield {
            "rule": "critical",
            "providerName": name,
            "outcome": state,
            "detail": detail,
            "caseId": case_id,
        }


def _growth(before: float | None, after: float | None) -> float | None:
    if before is None or after is None:
        return None
    return after / before - 1 if before else float("inf") if after else 0.0
