"""The comment's tables. Each column of the run is a row, so that ten fit as well as one."""

from promptopus.render.causes import moved_checks
from promptopus.render.inert import cell
from promptopus.render.markdown_layout import folded, paragraphs, table
from promptopus.render.metrics import (
    METRICS,
    Metric,
    detail,
    format_value,
    shown_metrics,
    tag_rates,
)
from promptopus.report.types import ColumnComparison, ProviderSummary, Report

_COMPARED = ("casePassRate", "passRate", "cost", "p50")
_WITH_CHANGE = ("casePassRate", "cost", "p50")
_ONLY_IF_ANY = ("errors", "checkErrors", "notRun", "flaky")
_SIDE_BY_SIDE = 10


def summary_table(report: Report, room: int) -> str:
    summaries = report["providers"]
    columns = report["gate"]["columns"] if "gate" in report else []
    changes = {column["providerName"]: column for column in columns}
    metrics = [METRICS[key] for key in _COMPARED]
    metrics += [METRICS[key] for key in _ONLY_IF_ANY if any(map(METRICS[key].value, summaries))]
    rows = []
    for summary in summaries:
        change = changes.get(summary["providerName"])
        name = cell(summary["providerName"])
        name += " (not gated)" if change and not change["gated"] else ""
        rows.append([name, *(_figure(metric, summary, change) for metric in metrics)])
        if interval := detail(metrics[0], summary):
            rows[-1][1] += f" <sub>{interval}</sub>"
    unpaired = any(0 < c["pairedCases"] < report["meta"]["caseCount"] for c in columns)
    return paragraphs(
        table(["Provider", *(metric.label for metric in metrics)], rows, room),
        "<sub>Changes cover only the cases that both runs have.</sub>" if unpaired else "",
        "<sub>Changes are against the baseline's answers under this run's checks.</sub>"
        if any(column.get("isRegraded") for column in columns)
        else "",
    )


def metrics_table(report: Report, room: int) -> str:
    summaries = report["providers"]
    metrics = shown_metrics(summaries)
    rows = [
        [cell(summary["providerName"]), *(_qualified(metric, summary) for metric in metrics)]
        for summary in summaries
    ]
    headers = ["Provider", *(metric.label for metric in metrics)]
    return folded("All figures", table(headers, rows, room))


def tag_table(report: Report, room: int) -> str:
    summaries = report["providers"][:_SIDE_BY_SIDE]
    rows = [[cell(tag), *rates] for tag, rates in tag_rates(summaries).items()]
    headers = ["Tag", *(cell(summary["providerName"], 30) for summary in summaries)]
    return folded("Cases passed by tag", table(headers, rows, room)) if rows else ""


def checks_table(report: Report, room: int) -> str:
    moved = moved_checks(report)
    has_scores = any("scoreAfter" in check for _, check in moved)
    rows = []
    for column, check in moved:
        name = cell(check["check"])
        name += f" in {cell(column, 30)}" if len(report["providers"]) > 1 else ""
        name += " **fell**" if check["worse"] else ""
        rate, score = _movement(check["passRateBefore"], check["passRateAfter"], "percent"), ""
        if "scoreBefore" in check and "scoreAfter" in check:
            score = _movement(check["scoreBefore"], check["scoreAfter"], "score")
        rows.append([name, f"{check['cases']:,}", rate, *([score] if has_scores else [])])
    headers = ["Check", "Cases", "Passed", *(["Mean score"] if has_scores else [])]
    return table(headers, rows, room) if rows else ""


def _movement(before: float, after: float, unit: str) -> str:
    return " → ".join(dict.fromkeys(format_value(value, unit) for value in (before, after)))


def _figure(metric: Metric, summary: ProviderSummary, change: ColumnComparison | None) -> str:
    text = metric.text(summary)
    if not (change and change["pairedCases"] and metric.key in _WITH_CHANGE):
        return text
    before, after = metric.value(change["before"]), metric.value(change["after"])
    if metric.key == "cost":  # Totals would differ with the number of samples alone.
        before, after = change["before"]["cost"]["meanUsd"], change["after"]["cost"]["meanUsd"]
    if before is None or after is None or before == after:
        return text
    arrow = "▲" if after > before else "▼"
    if metric.unit == "percent":
        points = abs(after - before) * 100
        moved = f"{arrow} {points:.{0 if points >= 1 else 1}f} pts"
        if change["change"] == "worse" and after > before:  # Only a new check makes it look so.
            return text
        is_confirmed = change["change"] == ("better" if after > before else "worse")
        return f"**{text} ({moved})**" if is_confirmed else f"{text} ({moved})"
    if not before:
        return f"{text} ({arrow} from 0)"
    growth = abs(after / before - 1)
    return f"{text} ({arrow} {min(growth, 1e6):.0%})" if growth >= 0.01 else text


def _qualified(metric: Metric, summary: ProviderSummary) -> str:
    note = detail(metric, summary)
    return metric.text(summary) + (f" ({note})" if note else "")
