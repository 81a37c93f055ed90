"""The measure stage: a column's figures, from its samples."""

import math
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import get_args

from promptopus.core.contracts import Family
from promptopus.core.messages import total
from promptopus.core.samples import Column, Sample, by_cell
from promptopus.core.secrets import redact
from promptopus.report.outcome import outcome
from promptopus.report.types import Interval, ProviderSummary, Report, RunResult, Tally

_Z_95 = 1.959964


def summarize_columns(
    columns: Iterable[Column], samples: Iterable[Sample]
) -> list[ProviderSummary]:
    by_column: dict[str, list[Sample]] = {}
    for sample in samples:
        by_column.setdefault(sample.column.name, []).append(sample)
    summaries = []
    for column in columns:
        own = by_column.get(column.name, [])
        summaries.append(summarize(column, own))
        if tagged := _by_tag(own):
            summaries[-1]["byTag"] = {tag: _check_tally(tagged[tag]) for tag in tagged}
            summaries[-1]["casesByTag"] = {tag: _case_tally(tagged[tag]) for tag in tagged}
    return summaries


def summarize(column: Column, samples: Sequence[Sample]) -> ProviderSummary:
    usages = [answer.usage for sample in samples if (answer := sample.answer)]
    scores = [score for sample in samples for score in sample.scores.values()]
    cells = by_cell(samples).values()
    tally = _check_tally(samples)
    pass_rate = tally["passed"] / tally["total"] if tally["total"] else 0.0
    case_pass_rate = _case_tally(samples)["passed"] / len(samples) if samples else 0.0
    unanswered = [sample.outcome for sample in samples if sample.failure]
    latencies = sorted(usage.latency_ms or 0 for usage in usages)
    cost = total(usage.cost_usd for usage in usages) if usages else None
    tokens_in = total(usage.tokens_in for usage in usages)
    tokens_out = total(usage.tokens_out for usage in usages)
    families = {name: [s for s in scores if s.family == name] for name in get_args(Family)}
    values = {name: [s.value for s in own if not s.error] for name, own in families.items()}
    summary: ProviderSummary = {
        "providerName": column.name,
        "model": redact(column.model),
        "caseCount": len(cells),
        "errorCount": unanswered.count("error"),
        "passRate": pass_rate,
        "meanScoreByFamily": {
            "deterministic": _mean(values["deterministic"]),
            "judge": _mean(values["judge"]),
            "benchmark": _mean(values["benchmark"]),
        },
        "cost": {"totalUsd": cost, "meanUsd": None if cost is None else cost / len(usages)},
        "latency": {
            "p50Ms": _percentile(latencies, 50),
            "p95Ms": _percentile(latencies, 95),
            "meanMs": _mean(latencies),
        },
        "tokens": {
            "totalIn": None if tokens_in is None else int(tokens_in),
            "totalOut": None if tokens_out is None else int(tokens_out),
        },
        "casePassRate": case_pass_rate,
        "casePassRateInterval": wilson_interval(case_pass_rate, len(cells)),
        "passRateInterval": wilson_interval(pass_rate, len(cells)),
        "checks": tally,
        "checkErrorCount": sum(score.error for score in scores),
        "notRunCount": unanswered.count("not-run"),
        "cachedCount": sum(sample.cached for sample in samples),
        "flakyCount": sum(
            len(cell) > 1 and {"pass", "fail"} <= {sample.outcome for sample in cell}
            for cell in cells
        ),
        "scoredByFamily": {
            name: {"scored": len(values[name]), "total": len(own)}
            for name, own in families.items()
            if own
        },
    }
    if judged := [sample.judge_usage for sample in samples if sample.judge_usage]:
        summary["judge"] = {
            "totalUsd": total(usage.cost_usd for usage in judged),
            "tokens": sum(usage.tokens for usage in judged),
        }
    return summary


def with_case_rates(report: Report) -> Report:
    """The report with `casePassRate` in every summary. An older one has only the results for it."""
    if all("casePassRate" in summary for summary in report["providers"]):
        return report
    tags = {case["id"]: case.get("tags", ()) for case in report["cases"]}
    by_column: dict[str, list[RunResult]] = {}
    for result in report["results"]:
        by_column.setdefault(result["providerName"], []).append(result)
    summaries = []
    for stored in report["providers"]:
        results = by_column.get(stored["providerName"], [])
        passes = [(result["caseId"], outcome(result) == "pass") for result in results]
        rate = _mean([passed for _, passed in passes]) or 0.0
        summary = stored.copy()
        summary["casePassRate"] = rate
        summary["casePassRateInterval"] = wilson_interval(rate, len(dict(passes)))
        tagged: dict[str, Tally] = {}
        for case_id, passed in passes:
            for tag in tags[case_id]:
                tally = tagged.setdefault(tag, {"passed": 0, "total": 0})
                tally["passed"] += passed
                tally["total"] += 1
        if tagged:
            summary["casesByTag"] = dict(sorted(tagged.items()))
        summaries.append(summary)
    return {**report, "providers": summaries}


def _by_tag(samples: Iterable[Sample]) -> dict[str, list[Sample]]:
    tagged: dict[str, list[Sample]] = {}
    for sample in samples:
        for tag in sample.case.tags:
            tagged.setdefault(redact(tag), []).append(sample)
    return dict(sorted(tagged.items()))


def _case_tally(samples: Sequence[Sample]) -> Tally:
    return {"passed": sum(sample.outcome == "pass" for sample in samples), "total": len(samples)}


def _check_tally(samples: Iterable[Sample]) -> Tally:
    """The checks of a sample with no answer count as not passed."""
    passed = count = 0
    for sample in samples:
        passed += sum(score.passed for score in sample.scores.values())
        count += len(sample.scores) or (sample.failure and len(sample.case.graders)) or 1
    return {"passed": passed, "total": count}


def wilson_interval(rate: float, count: int) -> Interval:
    if not count:
        return {"low": 0.0, "high": 1.0}
    spread = _Z_95**2 / count
    centre = (rate + spread / 2) / (1 + spread)
    half = math.sqrt(spread * rate * (1 - rate) + spread**2 / 4) / (1 + spread)
    return {"low": max(0.0, centre - half), "high": min(1.0, centre + half)}


def _mean(values: Sequence[float]) -> float | None:
    return fmean(values) if values else None


def _percentile(ordered: Sequence[float], percent: int) -> float | None:
    return ordered[math.ceil(percent * len(ordered) / 100) - 1] if ordered else None
