"""The summary table, and what failed, for a terminal or a log."""

from collections.abc import Iterator, Sequence

from tabulate import tabulate

from promptopus.core.text import log_line, plural
from promptopus.render.metrics import METRICS, detail, rank, shown_metrics, tag_rates
from promptopus.render.terminal_findings import failures, gate_findings
from promptopus.render.wording import spend_line
from promptopus.report.outcome import exit_code
from promptopus.report.summary import with_case_rates
from promptopus.report.types import ProviderSummary, Report
from promptopus.report.verdict import verdict_of

_MARKS = {"best": ("▲", "32"), "worst": ("▼", "31")}
_TONES = {"pass": "1;32", "fail": "1;31", "error": "1;31", "warning": "1;33", "neutral": "1"}
_LABEL_WIDTH, _NAME_WIDTH = 22, 40


def render(report: Report, colour: bool = False, width: int = 160) -> str:
    def paint(text: str, code: str) -> str:
        return f"\x1b[{code}m{text}\x1b[0m" if colour else text

    report = with_case_rates(report)
    meta, summaries = report["meta"], report["providers"]
    size = f"{plural(meta['caseCount'], 'case')} × {plural(len(summaries), 'column')}"
    size += f" × {meta['repeat']} samples" if meta.get("repeat", 1) > 1 else ""
    size += f", shard {meta['shard']['index']}/{meta['shard']['count']}" if "shard" in meta else ""
    lines = [paint(log_line(report["suiteName"]), "1") + f" ({size})"]
    rows = []
    for metric in shown_metrics(summaries):
        cells = []
        for summary, place in zip(summaries, rank(metric, summaries), strict=True):
            text = metric.text(summary) + (
                f" ({note})" if (note := detail(metric, summary)) else ""
            )
            cells.append(paint(f"{text} {_MARKS[place][0]}", _MARKS[place][1]) if place else text)
        rows.append([metric.label, *cells])
    rows[1:1] = _baseline_row(report)
    for tag, rates in tag_rates(summaries).items():
        rows.append([f"Tag {log_line(tag, _LABEL_WIDTH - 4)}", *rates])
    for table in _tables(summaries, rows, width):
        lines += ["", table]
    if len(summaries) > 1:
        lines.append("▲ best  ▼ worst")
    if failed := list(failures(report)):
        lines += ["", *failed]
    verdict = verdict_of(report)
    if "gate" in report or exit_code(report):
        lines += ["", paint(verdict["headline"], _TONES[verdict["tone"]])]
        lines += [f"  {sentence}" for sentence in verdict["summary"]]
        lines += [f"  - {log_line(reason, 600)}" for reason in verdict["reasons"]]
        lines += gate_findings(report)
    elif verdict["summary"]:
        lines += ["", *verdict["summary"]]
    if spend := spend_line(report):
        lines += ["", spend]
    return "\n".join(lines) + "\n"


def _baseline_row(report: Report) -> list[list[str]]:
    columns = report["gate"]["columns"] if "gate" in report else []
    before = {
        c["providerName"]: METRICS["casePassRate"].text(c["before"])
        for c in columns
        if c["pairedCases"] and "casePassRate" in c["before"]
    }
    rates = [before.get(summary["providerName"], "") for summary in report["providers"]]
    return [["On the baseline", *rates]] if before else []


def _tables(
    summaries: Sequence[ProviderSummary], rows: list[list[str]], width: int
) -> Iterator[str]:
    """As many columns to a table as fit the width."""
    names = [log_line(summary["providerName"], _NAME_WIDTH) for summary in summaries]
    fitting = max(1, (width - _LABEL_WIDTH) // (max(18, *map(len, names), 0) + 3))
    for first in range(0, len(names), fitting):
        part = [[row[0], *row[1 + first : 1 + first + fitting]] for row in rows]
        yield tabulate(part, ["Metric", *names[first : first + fitting]], disable_numparse=True)
