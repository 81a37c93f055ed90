"""The cases of a comment, sorted by what a reviewer must do about them."""

import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from promptopus.core.samples import Cell
from promptopus.core.text import plural, shorten, to_json
from promptopus.render.inert import block, printable, span
from promptopus.render.markdown_layout import bullets, fitted
from promptopus.render.wording import failure_lines, most_telling
from promptopus.report.outcome import outcome, results_by_cell
from promptopus.report.shared import text_in
from promptopus.report.types import (
    BaselineAnswer,
    CaseChange,
    CaseRecord,
    Output,
    Report,
    Tally,
)
from promptopus.report.verdict import cells_of

_COLUMNS_SHOWN, _COLUMNS_NAMED, _REASONS_SHOWN = 2, 10, 4
_TEXT_CHARS, _TEXT_LINES, _WIDTH, _LABEL_WIDTH = 500, 8, 90, 8


class Entry(NamedTuple):
    """One case, and the columns in which it has a status."""

    case_id: str
    columns: list[str]


class Cases:
    def __init__(self, report: Report) -> None:
        gate = report.get("gate")
        self._report = report
        self._records = {case["id"]: case for case in report["cases"]}
        self._samples = results_by_cell(report["results"])
        self._has_columns = len(report["providers"]) > 1
        self._changes = {
            (c["caseId"], c["providerName"]): c for c in (gate["cases"] if gate else ())
        }
        self._before = {
            (a["caseId"], a["providerName"]): a for a in (gate["baselineAnswers"] if gate else ())
        }
        self._by_status: dict[str, dict[str, list[str]]] = {}
        for cell in cells_of(report):
            cases = self._by_status.setdefault(cell["status"], {})
            cases.setdefault(cell["caseId"], []).append(cell["providerName"])

    def having(self, status: str) -> list[Entry]:
        return [Entry(*item) for item in self._by_status.get(status, {}).items()]

    def record(self, entry: Entry) -> CaseRecord:
        return self._records[entry.case_id]

    def reasons(self, entry: Entry) -> list[str]:
        """Untrusted text."""
        return [
            f"{column}: {line}"
            for column in entry.columns
            for line in failure_lines(most_telling(self._samples[entry.case_id, column]))
        ]

    def in_full(self, entries: Sequence[Entry], room: int) -> str:
        return fitted(entries, self._in_full, room, gap="\n\n")

    def in_brief(self, entries: Sequence[Entry], room: int) -> str:
        return bullets(entries, self._title, room)

    def _title(self, entry: Entry) -> str:
        title = f"**{span(entry.case_id)}**"
        if self._has_columns:
            title += " in " + ", ".join(span(c, 40) for c in entry.columns[:_COLUMNS_NAMED])
            left = len(entry.columns) - _COLUMNS_NAMED
            title += f" and {left:,} more" if left > 0 else ""
        counts = self._counts((entry.case_id, entry.columns[0]))
        if counts and len(entry.columns) == 1:
            title += f" · {counts}"
        return title

    def _in_full(self, entry: Entry) -> str:
        lines = list(_labelled("Input", text_in(self._report, self.record(entry)["prompt"])))
        for column in entry.columns[:_COLUMNS_SHOWN]:
            cell = (entry.case_id, column)
            if len(entry.columns) > 1:
                name = " ".join(shorten(column, 60).split())
                lines += ["", " · ".join(filter(None, [f"── {name}", self._counts(cell)]))]
            lines += self._evidence(cell)
        if (left := len(entry.columns) - _COLUMNS_SHOWN) > 0:
            lines += ["", f"── and {plural(left, 'more column')}"]
        return self._title(entry) + "\n\n" + block("\n".join(lines))

    def _evidence(self, cell: Cell) -> Iterator[str]:
        result = most_telling(self._samples[cell])
        if before := self._before.get(cell):
            yield from _labelled("Before", _answer(self._report, before))
        if "output" in result:
            yield from _labelled(
                "After" if before else "Answer", _answer(self._report, result["output"])
            )
        reasons = failure_lines(result)
        for reason in reasons[:_REASONS_SHOWN]:
            yield from _labelled("Error" if "error" in result else "Check", reason, 300)
        if len(reasons) > _REASONS_SHOWN:
            yield from _labelled("", f"and {len(reasons) - _REASONS_SHOWN:,} more")

    def _counts(self, cell: Cell) -> str:
        if change := self._changes.get(cell):
            return _change_counts(change)
        outcomes = list(map(outcome, self._samples[cell]))
        return f"passed {outcomes.count('pass')}/{len(outcomes)}" if len(outcomes) > 1 else ""


def _change_counts(change: CaseChange) -> str:
    def ratio(*tallies: Tally | None) -> str:
        known = list(filter(None, tallies))
        return f"{sum(t['passed'] for t in known)}/{sum(t['total'] for t in known)}"

    before = ratio(change["before"], change.get("freshBefore"))
    return f"passed {before} before, {ratio(change['after'], change.get('freshAfter'))} now"


def _answer(report: Report, output: Output | BaselineAnswer) -> str:
    calls = [f"→ {c['name']}({to_json(c['arguments'])})" for c in output.get("toolCalls", ())]
    text = text_in(report, output["text"])
    # Calls come first, so that a long text does not push them out of sight.
    return "\n".join([*(shorten(call, 200) for call in calls), text]).strip() or "(empty)"


def _labelled(label: str, text: str, limit: int = _TEXT_CHARS) -> Iterator[str]:
    """Wrapped, since a code block scrolls sideways, and indented, so that no text fakes a label."""
    written = printable(shorten(text, limit)).split("\n")
    lines = [line for part in written for line in textwrap.wrap(part, _WIDTH)] or [""]
    if len(lines) > _TEXT_LINES:
        lines[_TEXT_LINES - 1 :] = [lines[_TEXT_LINES - 1] + " …"]
    for index, line in enumerate(lines):
        yield f"{'' if index else label:<{_LABEL_WIDTH}}{line}"
