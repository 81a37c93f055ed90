"""The cases of a comment, each with its input, its answers and why it failed."""

import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from promptopus.core.samples import Cell
from promptopus.core.text import plural, shorten, to_json
from promptopus.render.evidence import Evidence
from promptopus.render.inert import block, printable, span
from promptopus.render.markdown_layout import bullets, fitted, in_full_then_brief
from promptopus.render.metrics import format_value
from promptopus.report.shared import text_in
from promptopus.report.types import (
    BaselineAnswer,
    CaseRecord,
    Output,
    Report,
    RunResult,
    ScoreChange,
)

_COLUMNS_SHOWN, _COLUMNS_NAMED, _REASONS_SHOWN, _PASSAGES_SHOWN = 2, 10, 4, 2
_TEXT_CHARS, _REASON_CHARS, _PASSAGE_CHARS = 500, 300, 170
_TEXT_LINES, _WIDTH, _LABEL_WIDTH = 8, 90, 8


class Entry(NamedTuple):
    """One case, and the columns in which it has a status."""

    case_id: str
    columns: list[str]


class Cases:
    def __init__(self, report: Report) -> None:
        self._report = report
        self._records = {case["id"]: case for case in report["cases"]}
        self._evidence = Evidence(report)
        self._has_columns = len(report["providers"]) > 1
        self._by_status: dict[str, dict[str, list[str]]] = {}
        for (case_id, column), status in self._evidence.statuses.items():
            self._by_status.setdefault(status, {}).setdefault(case_id, []).append(column)

    def having(self, status: str) -> list[Entry]:
        """Those that fell the most come first."""
        return [Entry(*item) for item in self._by_status.get(status, {}).items()]

    def record(self, entry: Entry) -> CaseRecord:
        return self._records[entry.case_id]

    def reasons(self, entry: Entry) -> list[str]:
        """Untrusted text."""
        return [
            f"{column}: {line}"
            for column in entry.columns
            for line in self._evidence.reasons((entry.case_id, column))
        ]

    def in_full(self, entries: Sequence[Entry], room: int) -> str:
        return in_full_then_brief(entries, self._in_full, self._title, room)

    def in_brief(self, entries: Sequence[Entry], room: int) -> str:
        return bullets(entries, self._title, room)

    def scores_in_full(self, changes: Sequence[ScoreChange], room: int) -> str:
        return fitted(changes, self._score_in_full, room, gap="\n\n")

    def scores_in_brief(self, changes: Sequence[ScoreChange], room: int) -> str:
        return bullets(changes, self._score_title, room)

    def _name(self, entry: Entry) -> str:
        name = f"**{span(entry.case_id)}**"
        if self._has_columns:
            name += " in " + ", ".join(span(c, 40) for c in entry.columns[:_COLUMNS_NAMED])
            left = len(entry.columns) - _COLUMNS_NAMED
            name += f" and {left:,} more" if left > 0 else ""
        return name

    def _title(self, entry: Entry) -> str:
        cell = (entry.case_id, entry.columns[0])
        if len(entry.columns) > 1 or not (counts := self._evidence.counts(cell)):
            return self._name(entry)
        check = self._evidence.counted_check(cell)
        return f"{self._name(entry)} · {f'{span(check, 60)} ' if check else ''}{counts}"

    def _in_full(self, entry: Entry) -> str:
        lines = list(self._input(entry.case_id))
        for column in entry.columns[:_COLUMNS_SHOWN]:
            cell = (entry.case_id, column)
            if len(entry.columns) > 1:
                about = [column, self._evidence.counted_check(cell), self._evidence.counts(cell)]
                words = " · ".join(shorten(part, 80) for part in about if part).split()
                lines += ["", " ".join(["──", *words])]
            lines += self._failure(cell)
        if (left := len(entry.columns) - _COLUMNS_SHOWN) > 0:
            lines += ["", f"── and {plural(left, 'more column')}"]
        return self._title(entry) + "\n\n" + block("\n".join(lines))

    def _score_title(self, change: ScoreChange) -> str:
        name = self._name(Entry(change["caseId"], [change["providerName"]]))
        before, after = (format_value(v, "score") for v in (change["before"], change["after"]))
        return f"{name} · {span(change['check'], 60)} scored {before} before, {after} now"

    def _score_in_full(self, change: ScoreChange) -> str:
        if not (found := self._evidence.lowest_scored(change)):
            return self._score_title(change)
        result, check = found
        lines = [*self._input(change["caseId"]), *self._answers(result)]
        if check and check["detail"]:
            lines += _labelled("Check", check["detail"], _REASON_CHARS)
        return self._score_title(change) + "\n\n" + block("\n".join(lines))

    def _input(self, case_id: str) -> Iterator[str]:
        return _labelled("Input", text_in(self._report, self._records[case_id]["prompt"]))

    def _failure(self, cell: Cell) -> Iterator[str]:
        result, reasons = self._evidence.result(cell), self._evidence.reasons(cell)
        yield from self._answers(result)
        label = "Error" if "error" in result else "Check"
        yield from _first(label, reasons, _REASONS_SHOWN, _REASON_CHARS)

    def _answers(self, result: RunResult) -> Iterator[str]:
        baseline = self._evidence.before((result["caseId"], result["providerName"]))
        before = _answer(self._report, baseline) if baseline else None
        after = _answer(self._report, result["output"]) if "output" in result else None
        if before and before != after:
            yield from _labelled("Before", before)
        if after:
            yield from _labelled("After" if before and before != after else "Answer", after)
        lost, gained = self._evidence.context_change(result)
        if lost or gained:
            counts = f"lost {plural(len(lost), 'retrieved passage')}, gained {len(gained):,}"
            yield from _labelled("Context", counts)
            yield from _first("Lost", lost, _PASSAGES_SHOWN, _PASSAGE_CHARS)
            yield from _first("Gained", gained, _PASSAGES_SHOWN, _PASSAGE_CHARS)


def _answer(report: Report, output: Output | BaselineAnswer) -> str:
    calls = [f"→ {c['name']}({to_json(c['arguments'])})" for c in output.get("toolCalls", ())]
    text = text_in(report, output["text"])
    # Calls come first, so that a long text does not push them out of sight.
    return "\n".join([*(shorten(call, 200) for call in calls), text]).strip() or "(empty)"


def _first(label: str, texts: Sequence[str], count: int, limit: int) -> Iterator[str]:
    for text in texts[:count]:
        yield from _labelled(label, text, limit)
    if len(texts) > count:
        yield from _labelled("", f"and {len(texts) - count:,} more")


def _labelled(label: str, text: str, limit: int = _TEXT_CHARS) -> Iterator[str]:
    """Wrapped, since a code block scrolls sideways, and indented, so that no text fakes a label."""
    written = printable(shorten(text, limit)).split("\n")
    lines = [line for part in written for line in textwrap.wrap(part, _WIDTH)] or [""]
    if len(lines) > _TEXT_LINES:
        lines[_TEXT_LINES - 1 :] = [lines[_TEXT_LINES - 1] + " …"]
    for index, line in enumerate(lines):
        yield f"{'' if index else label:<{_LABEL_WIDTH}}{line}"
