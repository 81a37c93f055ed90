"""The hard rules of a `gate` block, and critical cases."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal

from promptopus.core.text import as_text
from promptopus.report.outcome import outcome
from promptopus.report.types import ColumnComparison, Limits, ProviderSummary, Report, RuleResult

LIMITS = tuple(Limits.__annotations__)
_ROUNDING = 1e-12


def providers_by_column(report: Report) -> dict[str, str]:
    providers = {column["name"]: column["provider"] for column in report.get("columns", ())}
    names = [summary["providerName"] for summary in report["providers"]]
    return {name: providers.get(name, name) for name in names}


def is_gated(rules: Mapping[str, Any], column: str, provider: str) -> bool:
    return not {column, provider} & {*rules.get("exclude", ())}


def limits_for(rules: Mapping[str, Any], column: str, provider: str) -> dict[str, float]:
    own = rules.get("providers", {})
    merged = {"maxErrorRate": 0, **rules, **own.get(provider, {}), **own.get(column, {})}
    return {name: merged[name] for name in LIMITS if name in merged}


def check_rules(
    report: Report,
    summary: ProviderSummary,
    limits: Mapping[str, float],
    change: ColumnComparison | None,
) -> Iterator[RuleResult]:
    name = summary["providerName"]
    results = [result for result in report["results"] if result["providerName"] == name]
    unknown = sum(outcome(result) in ("error", "not-run") for result in results)
    measured: dict[str, tuple[str, float | None, str]] = {
        "minPassRate": ("the pass rate", summary["passRate"], "{:.1%}"),
        "maxErrorRate": ("the error rate", unknown / len(results) if results else None, "{:.1%}"),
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
            shown += f", {unknown:,} of {len(results):,}"
        detail = f"{what} is {shown} ({rule} is {as_text(limit)})"
        yield {"rule": rule, "providerName": name, "outcome": state, "detail": detail}
    critical = {case["id"]: set[str]() for case in report["cases"] if case.get("critical")}
    for result in results:
        if result["caseId"] in critical:
            critical[result["caseId"]].add(outcome(result))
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
