"""The cases of a comment, sorted by what a reviewer must do about them."""

import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from promptopus.core.text import plural, shorten, to_json
from promptopus.render.inert import block, printable, span
from promptopus.render.markdown_layout import bullets, fitted
from promptopus.render.verdict import failure_lines
from promptopus.report.outcome import Cell, by_cell, is_flaky, outcome
from promptopus.report.types import (
    BaselineAnswer,
    CaseChange,
    CaseRecord,
    Output,
    Report,
    RunResult,
    Tally,
)

_COLUMNS_SHOWN, _COLUMNS_NAMED, _REASONS_SHOWN = 2, 10, 4
_TEXT_CHARS, _TEXT_LINES, _WIDTH, _LABEL_WIDTH = 500, 8, 90, 8


class Finding(NamedTuple):
    """One case, and the columns in which it has a status."""

    case_id: str
    columns: list[str]


class Cases:
    """Each cell has at most one status: the gate's, or else critical, error, flaky or fail."""

    def __init__(self, report: Report) -> None:
        gate = report.get("gate")
        self._records = {case["id"]: case for case in report["cases"]}
        self._samples = by_cell(report["results"])
        self._has_columns = len(report["providers"]) > 1
        self._changes = {
            (c["caseId"], c["providerName"]): c for c in (gate["cases"] if gate else ())
        }
        self._before = {
            (a["caseId"], a["providerName"]): a for a in (gate["baselineAnswers"] if gate else ())
        }
        self._critical = {
            (rule.get("caseId"), rule["providerName"])
            for rule in (gate["rules"] if gate else ())
            if rule["outcome"] == "failed"
        }
        self._ungated = (
            {c["providerName"] for c in gate["columns"] if not c["gated"]} if gate else ()
        )
        self._by_status: dict[str | None, dict[str, list[str]]] = {}
        for cell in self._samples:
            cases = self._by_status.setdefault(self._status(cell), {})
            cases.setdefault(cell[0], []).append(cell[1])

    def having(self, status: str) -> list[Finding]:
        return [Finding(*item) for item in self._by_status.get(status, {}).items()]

    def record(self, finding: Finding) -> CaseRecord:
        return self._records[finding.case_id]

    def reasons(self, finding: Finding) -> list[str]:
        """Untrusted text."""
        return [
            f"{column}: {line}"
            for column in finding.columns
            for line in failure_lines(_worst(self._samples[finding.case_id, column]))
        ]

    def in_full(self, findings: Sequence[Finding], room: int) -> str:
        return fitted(findings, self._entry, room, gap="\n\n")

    def in_brief(self, findings: Sequence[Finding], room: int) -> str:
        return bullets(findings, self._title, room)

    def _status(self, cell: Cell) -> str | None:
        change, samples = self._changes.get(cell), self._samples[cell]
        outcomes = set(map(outcome, samples))
        if change and change["status"] in ("broken", "unconfirmed"):
            return "unconfirmed" if cell[1] in self._ungated else change["status"]
        if cell in self._critical:
            return "critical"
        if "error" in outcomes:
            return "error"
        if change:
            return change["status"]
        return "flaky" if is_flaky(samples) else "fail" if "fail" in outcomes else None

    def _title(self, finding: Finding) -> str:
        title = f"**{span(finding.case_id)}**"
        if self._has_columns:
            title += " in " + ", ".join(span(c, 40) for c in finding.columns[:_COLUMNS_NAMED])
            left = len(finding.columns) - _COLUMNS_NAMED
            title += f" and {left:,} more" if left > 0 else ""
        counts = self._counts((finding.case_id, finding.columns[0]))
        if counts and len(finding.columns) == 1:
            title += f" · {counts}"
        return title

    def _entry(self, finding: Finding) -> str:
        lines = list(_labelled("Input", self.record(finding)["prompt"]))
        for column in finding.columns[:_COLUMNS_SHOWN]:
            cell = (finding.case_id, column)
            if len(finding.columns) > 1:
                name = " ".join(shorten(column, 60).split())
                lines += ["", " · ".join(filter(None, [f"── {name}", self._counts(cell)]))]
            lines += self._evidence(cell)
        if (left := len(finding.columns) - _COLUMNS_SHOWN) > 0:
            lines += ["", f"── and {plural(left, 'more column')}"]
        return self._title(finding) + "\n\n" + block("\n".join(lines))

    def _evidence(self, cell: Cell) -> Iterator[str]:
        result = _worst(self._samples[cell])
        if before := self._before.get(cell):
            yield from _labelled("Before", _answer(before))
        if "output" in result:
            yield from _labelled("After" if before else "Answer", _answer(result["output"]))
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


def _worst(samples: Sequence[RunResult]) -> RunResult:
    return min(samples, key=lambda r: ("error", "fail", "not-run", "pass").index(outcome(r)))


def _change_counts(change: CaseChange) -> str:
    def ratio(*tallies: Tally | None) -> str:
        known = list(filter(None, tallies))
        return f"{sum(t['passed'] for t in known)}/{sum(t['total'] for t in known)}"

    before = ratio(change["before"], change.get("freshBefore"))
    return f"passed {before} before, {ratio(change['after'], change.get('freshAfter'))} now"


def _answer(output: Output | BaselineAnswer) -> str:
    calls = [f"→ {c['name']}({to_json(c['arguments'])})" for c in output.get("toolCalls", ())]
    # Calls come first, so that a long text does not push them out of sight.
    return "\n".join([*(shorten(call, 200) for call in calls), output["text"]]).strip() or "(empty)"


def _labelled(label: str, text: str, limit: int = _TEXT_CHARS) -> Iterator[str]:
    """Wrapped, since a code block scrolls sideways, and indented, so that no text fakes a label."""
    written = printable(shorten(text, limit)).split("\n")
    lines = [line for part in written for line in textwrap.wrap(part, _WIDTH)] or [""]
    if len(lines) > _TEXT_LINES:
        lines[_TEXT_LINES - 1 :] = [lines[_TEXT_LINES - 1] + " …"]
    for index, line in enumerate(lines):
        yield f"{'' if index else label:<{_LABEL_WIDTH}}{line}"
