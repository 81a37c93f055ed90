"""What a column is measured by, and how each figure reads: for terminal, comment and page."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal
from typing import Any, Literal

from promptopus.report.types import ProviderSummary, Tally

UNKNOWN = "n/a"


@dataclass(frozen=True)
class Scale:
    """How values from `start` upwards are written: multiplied, rounded, put in a pattern."""

    start: float
    factor: float
    decimals: int
    pattern: str = "{}"


# Plain data, largest first, so that the page can format by the same rules.
UNITS: dict[str, tuple[Scale, ...]] = {
    "percent": (
        Scale(1, 100, 0, "{}%"),
        Scale(0.9995, 0, 0, ">99.9%"),  # A failure must never round to 100%.
        Scale(0.995, 100, 1, "{}%"),
        Scale(0, 100, 0, "{}%"),
    ),
    "score": (Scale(0, 1, 2),),
    "usd": (
        Scale(1, 1, 2, "${}"),
        Scale(0.001, 1, 4, "${}"),
        Scale(1e-12, 1, 6, "${}"),
        Scale(0, 1, 0, "${}"),
    ),
    "ms": (Scale(1000, 0.001, 2, "{} s"), Scale(0, 1, 0, "{} ms")),
    "count": (Scale(0, 1, 0),),
}


@dataclass(frozen=True)
class Metric:
    key: str
    label: str
    path: tuple[str, ...]
    unit: str
    better: Literal["higher", "lower"] | None
    always: bool = False
    """Shown even when every column has nothing, or zero."""

    def value(self, summary: ProviderSummary) -> float | None:
        found: Any = summary
        for key in self.path:
            found = found.get(key) if found else None
        return found  # type: ignore[no-any-return]

    def text(self, summary: ProviderSummary) -> str:
        return format_value(self.value(summary), self.unit)


def _family(name: str) -> Metric:
    return Metric(name, f"{name.title()} score", ("meanScoreByFamily", name), "score", "higher")


METRICS = {
    metric.key: metric
    for metric in (
        Metric("casePassRate", "Cases passed", ("casePassRate",), "percent", "higher", always=True),
        Metric("passRate", "Checks passed", ("passRate",), "percent", "higher", always=True),
        _family("deterministic"),
        _family("judge"),
        _family("benchmark"),
        Metric("cost", "Cost", ("cost", "totalUsd"), "usd", "lower", always=True),
        Metric("judgeCost", "Judge cost", ("judge", "totalUsd"), "usd", None),
        Metric("p50", "Latency p50", ("latency", "p50Ms"), "ms", "lower", always=True),
        Metric("p95", "Latency p95", ("latency", "p95Ms"), "ms", "lower", always=True),
        Metric("tokensIn", "Tokens in", ("tokens", "totalIn"), "count", None),
        Metric("tokensOut", "Tokens out", ("tokens", "totalOut"), "count", None),
        Metric("errors", "Errors", ("errorCount",), "count", "lower", always=True),
        Metric("checkErrors", "Check errors", ("checkErrorCount",), "count", "lower"),
        Metric("notRun", "Not run", ("notRunCount",), "count", None),
        Metric("flaky", "Flaky cases", ("flakyCount",), "count", "lower"),
    )
}


def format_value(value: float | None, unit: str) -> str:
    if value is None:
        return UNKNOWN
    scale = next((s for s in UNITS[unit] if abs(value) >= s.start), UNITS[unit][-1])
    # Half up on the exact binary value, as JavaScript's toFixed rounds.
    step = Decimal(1).scaleb(-scale.decimals)
    exact = Decimal(min(max(value * scale.factor, -1e15), 1e15))
    return scale.pattern.format(f"{exact.quantize(step, ROUND_HALF_UP):,}")


def tag_rates(summaries: Sequence[ProviderSummary]) -> dict[str, list[str]]:
    """For each tag, the share of its cases that passed in each column."""

    def rate(tally: Tally | None) -> str:
        share = tally["passed"] / tally["total"] if tally and tally["total"] else None
        return format_value(share, "percent")

    columns = [summary.get("casesByTag", {}) for summary in summaries]
    return {tag: [rate(one.get(tag)) for one in columns] for tags in columns for tag in tags}


def shown_metrics(summaries: Sequence[ProviderSummary]) -> list[Metric]:
    """The rows worth showing for these columns. A score of zero is news; a count is not."""
    return [
        metric
        for metric in METRICS.values()
        if metric.always
        or any(
            value or (value is not None and metric.unit == "score")
            for value in map(metric.value, summaries)
        )
    ]


def rank(metric: Metric, summaries: Sequence[ProviderSummary]) -> list[str | None]:
    """ "best", "worst" or None for each column. Figures that read the same rank the same."""
    known = [value for value in map(metric.value, summaries) if value is not None]
    if not known or metric.better is None:
        return [None] * len(summaries)
    low, high = (format_value(pick(known), metric.unit) for pick in (min, max))
    marks = (
        {high: "best", low: "worst"} if metric.better == "higher" else {low: "best", high: "worst"}
    )
    return [marks.get(metric.text(summary)) if low != high else None for summary in summaries]


def detail(metric: Metric, summary: ProviderSummary) -> str:
    """What qualifies a figure: the headline's interval, or how many checks gave a score."""
    if metric.key == "casePassRate" and "casePassRateInterval" in summary:
        interval = summary["casePassRateInterval"]
        return f"{interval['low'] * 100:.0f}–{interval['high'] * 100:.0f}%"
    coverage = summary.get("scoredByFamily", {}).get(metric.key)
    if coverage and coverage["scored"] < coverage["total"]:
        return f"{coverage['scored']}/{coverage['total']} scored"
    return ""
