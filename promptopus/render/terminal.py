"""The summary table, and what failed, for a terminal or a log."""

from collections.abc import Iterator, Sequence

from tabulate import tabulate

from promptopus.core.text import log_line, plural
from promptopus.render.metrics import METRICS, detail, format_value, rank, shown_metrics
from promptopus.render.wording import failure_lines, most_telling, spend_line
from promptopus.report.outcome import exit_code, outcome, results_by_cell
from promptopus.report.types import ProviderSummary, Report
from promptopus.report.verdict import cells_of, verdict_of

_MARKS = {"best": ("▲", "32"), "worst": ("▼", "31")}
_TONES = {"pass": "1;32", "fail": "1;31", "error": "1;31", "warning": "1;33", "neutral": "1"}
_FAILURES_SHOWN = 20
_LABEL_WIDTH, _NAME_WIDTH = 22, 40


def render(report: Report, colour: bool = False, width: int = 160) -> str:
    def paint(text: str, code: str) -> str:
        return f"\x1b[{code}m{text}\x1b[0m" if colour else text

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
    rows += _tag_rows(summaries)
    for table in _tables(summaries, rows, width):
        lines += ["", table]
    if len(summaries) > 1:
        lines.append("▲ best  ▼ worst")
    if failures := list(_failures(report)):
        lines += ["", *failures]
    if "gate" in report or exit_code(report):
        verdict = verdict_of(report)
        lines += ["", paint(verdict["headline"], _TONES[verdict["tone"]])]
        explanation = (*verdict["reasons"], *_notes(report))
        lines += [f"  - {log_line(line, 600)}" for line in explanation]
    if spend := spend_line(report):
        lines += ["", spend]
    return "\n".join(lines) + "\n"


def _baseline_row(report: Report) -> list[list[str]]:
    columns = report["gate"]["columns"] if "gate" in report else []
    before = {
        c["providerName"]: METRICS["passRate"].text(c["before"])
        for c in columns
        if c["pairedCases"]
    }
    return (
        [["Baseline pass rate", *(before.get(s["providerName"], "") for s in report["providers"])]]
        if before
        else []
    )


def _tag_rows(summaries: Sequence[ProviderSummary]) -> Iterator[list[str]]:
    for tag in dict.fromkeys(tag for summary in summaries for tag in summary.get("byTag", ())):
        tallies = [summary.get("byTag", {}).get(tag) for summary in summaries]
        rates = [t["passed"] / t["total"] if t and t["total"] else None for t in tallies]
        yield [
            f"Tag {log_line(tag, _LABEL_WIDTH - 4)}",
            *(format_value(r, "percent") for r in rates),
        ]


def _tables(
    summaries: Sequence[ProviderSummary], rows: list[list[str]], width: int
) -> Iterator[str]:
    """As many columns to a table as fit the width."""
    names = [log_line(summary["providerName"], _NAME_WIDTH) for summary in summaries]
    fitting = max(1, (width - _LABEL_WIDTH) // (max(18, *map(len, names), 0) + 3))
    for first in range(0, len(names), fitting):
        part = [[row[0], *row[1 + first : 1 + first + fitting]] for row in rows]
        yield tabulate(part, ["Metric", *names[first : first + fitting]], disable_numparse=True)


def _failures(report: Report) -> Iterator[str]:
    cells = [cell for cell in cells_of(report) if {"fail", "error"} & {*cell["outcomes"]}]
    cells.sort(key=lambda cell: cell["status"] not in ("broken", "unconfirmed"))
    results = results_by_cell(report["results"]) if cells else {}
    for cell in cells[:_FAILURES_SHOWN]:
        shown = most_telling(results[cell["caseId"], cell["providerName"]])
        outcomes = cell["outcomes"]
        notes: list[str] = [] if cell["status"] == outcome(shown) else [cell["status"]]
        notes += [f"{outcomes.count('pass')}/{len(outcomes)} passed"] if len(outcomes) > 1 else []
        name = f"{log_line(cell['caseId'], 100)} / {log_line(cell['providerName'], 60)}"
        yield f"{outcome(shown).upper()} {name}" + (f" ({', '.join(notes)})" if notes else "")
        yield from (f"  - {log_line(line, 300)}" for line in failure_lines(shown))
    if len(cells) > _FAILURES_SHOWN:
        yield f"And {len(cells) - _FAILURES_SHOWN:,} more; `promptopus view` shows them all."


def _notes(report: Report) -> Iterator[str]:
    if "gate" in report:
        yield from report["gate"]["notes"]
        for change in report["gate"]["suiteChanges"][:_FAILURES_SHOWN]:
            yield f"Suite {'weakened' if change['weakens'] else 'changed'}. {change['detail']}"
