"""A column's figures, from its results."""

import math
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import get_args

from promptopus.core.contracts import Family
from promptopus.report.outcome import by_cell, is_flaky, outcome
from promptopus.report.types import Interval, ProviderSummary, RunResult, Tally

_Z_95 = 1.959964


def summarize(
    name: str, model: str, results: Sequence[RunResult], tags: Mapping[str, Sequence[str]]
) -> ProviderSummary:
    """`tags` gives each case's tags by its id."""
    outputs = [result["output"] for result in results if "output" in result]
    checks = [check for result in results for check in result["graderResults"]]
    cells = by_cell(results)
    tally = check_tally(results)
    pass_rate = tally["passed"] / tally["total"] if tally["total"] else 0.0
    unanswered = [outcome(result) for result in results if result["status"] == "error"]
    latencies = sorted(output["latencyMs"] for output in outputs)
    cost = total(output["costUsd"] for output in outputs) if outputs else None
    tokens_in = total(output["tokensIn"] for output in outputs)
    tokens_out = total(output["tokensOut"] for output in outputs)
    families = {name: [c for c in checks if c["family"] == name] for name in get_args(Family)}
    scores = {
        family: [check["score"] for check in members if not check.get("error")]
        for family, members in families.items()
    }
    summary: ProviderSummary = {
        "providerName": name,
        "model": model,
        "caseCount": len(cells),
        "errorCount": unanswered.count("error"),
        "passRate": pass_rate,
        "meanScoreByFamily": {
            "deterministic": _mean(scores["deterministic"]),
            "judge": _mean(scores["judge"]),
            "benchmark": _mean(scores["benchmark"]),
        },
        "cost": {"totalUsd": cost, "meanUsd": None if cost is None else cost / len(outputs)},
        "latency": {
            "p50Ms": _percentile(latencies, 50),
            "p95Ms": _percentile(latencies, 95),
            "meanMs": _mean(latencies),
        },
        "tokens": {
            "totalIn": None if tokens_in is None else int(tokens_in),
            "totalOut": None if tokens_out is None else int(tokens_out),
        },
        "passRateInterval": wilson_interval(pass_rate, len(cells)),
        "checks": tally,
        "checkErrorCount": sum(1 for check in checks if check.get("error")),
        "notRunCount": unanswered.count("not-run"),
        "cachedCount": sum(1 for result in results if result.get("cached")),
        "flakyCount": sum(1 for cell in cells.values() if len(cell) > 1 and is_flaky(cell)),
        "scoredByFamily": {
            family: {"scored": len(scores[family]), "total": len(members)}
            for family, members in families.items()
            if members
        },
    }
    if judged := [result for result in results if "judgeCostUsd" in result]:
        summary["judge"] = {
            "totalUsd": total(result["judgeCostUsd"] for result in judged),
            "tokens": sum(result.get("judgeTokens", 0) for result in judged),
        }
    tagged: dict[str, list[RunResult]] = {}
    for result in results:
        for tag in tags.get(result["caseId"], ()):
            tagged.setdefault(tag, []).append(result)
    if tagged:
        summary["byTag"] = {tag: check_tally(tagged[tag]) for tag in sorted(tagged)}
    return summary


def check_tally(results: Iterable[RunResult]) -> Tally:
    """The checks of a cell with no answer count as not passed."""
    passed = count = 0
    for result in results:
        passed += sum(check["passed"] for check in result["graderResults"])
        count += len(result["graderResults"]) or result.get("checkCount", 1)
    return {"passed": passed, "total": count}


def total(values: Iterable[float | None]) -> float | None:
    """A sum that is unknown if any part is."""
    result: float = 0
    for value in values:
        if value is None:
            return None
        result += value
    return result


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
